"""What each source has been doing, kept in bounded tables of counts that fade.

A count fades by 1/e in its time constant, so for steady traffic it equals the count over that time.
"""

import math
from typing import NamedTuple

import numpy as np

from streamdet._engine.features import rhythm
from streamdet._engine.features.rhythm import follow_rhythm
from streamdet.counting._table import FIRST_COLUMN, kernel, mix, new_table, touch

RECENT_S = 600.0
SLOW_S = 6 * 3600.0
_FAMILIAR_S = 7 * 86400.0
_DAY_S = 86400.0
_AFTERGLOW_S = 60.0
_TOTALS = 1  # the key in the table of ports that counts over all of them

# The columns that the kernel writes.
(
    FLOWS,
    NEW_HOSTS,
    FAILURES,
    DEAD_ENDS,
    NEW_HOSTS_ON_PORT,
    FAILURES_ON_PORT,
    DEAD_HOSTS_ON_PORT,
    PORTS_ON_HOST,
    SENT_TO_HOST,
    REPEATS,
    PORT_RARITY,
    REGULAR_CALLS,
    PERIOD,
    HOST_CALLERS,
    FAILED_SHARE_ON_PORT,
    CLOSED_PORTS_ON_HOST,
    SOURCE_RARITY,
    HOST_RARITY,
    INSIDE_HOSTS_ON_PORT,
    COLUMNS,
) = range(20)

_A, _B, _C, _D, _E, _F = range(FIRST_COLUMN, FIRST_COLUMN + 6)


class Tables(NamedTuple):
    sources: np.ndarray
    services: np.ndarray
    """By source and destination port."""
    pairs: np.ndarray
    channels: np.ndarray
    """By source, destination and port."""
    ports: np.ndarray
    hosts: np.ndarray


def new_tables() -> Tables:
    return Tables(
        sources=new_table(1 << 17, FIRST_COLUMN + 6),
        services=new_table(1 << 17, FIRST_COLUMN + 6),
        pairs=new_table(1 << 18, FIRST_COLUMN + 3),
        channels=new_table(1 << 18, FIRST_COLUMN + 1 + rhythm.COLUMNS),
        ports=new_table(1 << 16, FIRST_COLUMN + 2),
        hosts=new_table(1 << 17, FIRST_COLUMN + 2),
    )


@kernel
def _add(table: np.ndarray, slot: int, column: int, fade: float, amount: float) -> float:
    table[slot, column] = max(table[slot, column] * fade + amount, 0.0)
    return float(table[slot, column])


@kernel
def describe(
    tables: Tables,
    clock: np.ndarray,
    times: np.ndarray,
    src: np.ndarray,
    dst: np.ndarray,
    port: np.ndarray,
    failed: np.ndarray,
    sent: np.ndarray,
    dst_inside: np.ndarray,
    out: np.ndarray,
) -> None:
    """Count each flow, and write the counts as they then stand. No later flow affects a row."""
    sources, services, pairs, channels, ports, hosts = tables
    for row in range(len(clock)):
        now, failure = clock[row], failed[row]
        pair_key = mix(src[row], dst[row])

        channel, idle = touch(channels, mix(pair_key, port[row]), now)
        new_channel = 1.0 * (idle > _FAMILIAR_S)
        # Scanners mostly miss and other programs mostly hit, so an answer cancels a miss.
        miss = 2 * failure - 1
        # Over all ports it cancels two, as peer-to-peer programs miss about half of the time.
        dead_end = new_channel * (3 * failure - 2)
        out[row, REPEATS] = _add(channels, channel, _A, math.exp(-idle / RECENT_S), 1.0)
        out[row, REGULAR_CALLS], out[row, PERIOD] = follow_rhythm(channels, channel, _B, times[row])

        pair, idle = touch(pairs, pair_key, now)
        new_pair, fade = 1.0 * (idle > _FAMILIAR_S), math.exp(-idle / RECENT_S)
        out[row, PORTS_ON_HOST] = _add(pairs, pair, _A, fade, new_channel)
        out[row, SENT_TO_HOST] = _add(pairs, pair, _B, fade, sent[row])
        out[row, CLOSED_PORTS_ON_HOST] = _add(pairs, pair, _C, math.exp(-idle / SLOW_S), new_channel * miss)

        source, idle = touch(sources, src[row], now)
        fade = math.exp(-idle / RECENT_S)
        out[row, FLOWS] = _add(sources, source, _A, fade, 1.0)
        out[row, NEW_HOSTS] = _add(sources, source, _B, fade, new_pair)
        out[row, FAILURES] = _add(sources, source, _C, fade, miss)
        out[row, DEAD_ENDS] = _add(sources, source, _D, math.exp(-idle / SLOW_S), dead_end)
        source_flows = _add(sources, source, _E, math.exp(-idle / _DAY_S), 1.0)

        service, idle = touch(services, mix(src[row], port[row]), now)
        fade = math.exp(-idle / RECENT_S)
        out[row, NEW_HOSTS_ON_PORT] = _add(services, service, _A, fade, new_channel)
        reached = new_channel * dst_inside[row] * (1 - failure)
        out[row, INSIDE_HOSTS_ON_PORT] = _add(services, service, _F, fade, reached)
        out[row, FAILURES_ON_PORT] = _add(services, service, _B, fade, failure)
        out[row, DEAD_HOSTS_ON_PORT] = _add(
            services, service, _C, math.exp(-idle / SLOW_S), new_channel * miss
        )
        out[row, FAILED_SHARE_ON_PORT] = services[service, _B] / _add(services, service, _D, fade, 1.0)

        # Misses are remembered for hours, but they cast no suspicion on a source that has stopped missing.
        sources[source, _F] = now if failure else sources[source, _F]
        afterglow = math.exp((sources[source, _F] - now) / _AFTERGLOW_S)
        for column in (DEAD_ENDS, DEAD_HOSTS_ON_PORT, CLOSED_PORTS_ON_HOST):
            out[row, column] *= afterglow

        # A source votes for a port at most once in ten minutes, so it cannot make its own port common.
        vote = 1.0 * (now >= services[service, _E])
        if vote:
            services[service, _E] = now + RECENT_S
        slot, idle = touch(ports, mix(port[row], 1), now)
        votes = _add(ports, slot, _A, math.exp(-idle / _DAY_S), vote)
        slot, idle = touch(ports, _TOTALS, now)
        fade = math.exp(-idle / _DAY_S)
        out[row, PORT_RARITY] = _add(ports, slot, _A, fade, vote) / max(votes, 1.0)
        all_flows = _add(ports, slot, _B, fade, 1.0)
        out[row, SOURCE_RARITY] = all_flows / source_flows

        host, idle = touch(hosts, dst[row], now)
        out[row, HOST_CALLERS] = max(_add(hosts, host, _A, math.exp(-idle / _FAMILIAR_S), new_pair), 1.0)
        out[row, HOST_RARITY] = all_flows / _add(hosts, host, _B, math.exp(-idle / _DAY_S), 1.0)
