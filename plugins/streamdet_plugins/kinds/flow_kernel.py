"""Counts flows in bounded tables. A count fades by 1/e in its time, so at a steady rate it is exact."""

import math
from typing import Any

import numpy as np

import streamdet
from streamdet.counting import FIRST_COLUMN, add_to_burst, follow_rhythm, kernel, mix, peek, touch

_RECENT_S = 600.0
_SLOW_S = 6 * 3600.0
_FAMILIAR_S = 7 * 86400.0
_DAY_S = 86400.0
_AFTERGLOW_S = 60.0
_FORGOTTEN = 80.0  # in so many memories, nothing is left of any count
_FETCHED_ROWS = 32
_VISITS = FIRST_COLUMN - 1  # its whole part is how often a key has come back
_TOTALS = 1  # the key in the table of ports that counts over all of them
_UPLOAD_UNIT = 1e7  # as the table holds it

# Each result, with the time in which it fades. The first ten also have exact totals.
_RESULTS = {
    "failures": _RECENT_S,
    "dead_ends": _SLOW_S,
    "new_hosts_on_port": _RECENT_S,
    "inside_hosts_on_port": _RECENT_S,
    "failures_on_port": _RECENT_S,
    "dead_hosts_on_port": _SLOW_S,
    "ports_on_host": _RECENT_S,
    "closed_ports_on_host": _SLOW_S,
    "upload_to_host": _RECENT_S,
    "login_attempts": _RECENT_S,
    **dict.fromkeys(("repeats", "flows", "new_hosts"), _RECENT_S),
    **dict.fromkeys(("port_rarity", "source_rarity", "host_rarity", "host_callers"), 0.0),
    **dict.fromkeys(("regular_calls", "period", "failed_percent_on_port"), 0.0),
}
_FAILURES, _DEAD_ENDS, _NEW_HOSTS_ON_PORT, _INSIDE_HOSTS_ON_PORT, _FAILURES_ON_PORT = range(5)
_DEAD_HOSTS_ON_PORT, _PORTS_ON_HOST, _CLOSED_PORTS_ON_HOST, _UPLOAD_TO_HOST, _LOGIN_ATTEMPTS = range(5, 10)
_EXACT = 10
_REPEATS, _FLOWS, _NEW_HOSTS, _PORT_RARITY, _SOURCE_RARITY, _HOST_RARITY, _HOST_CALLERS = range(10, 17)
_REGULAR_CALLS, _PERIOD, _FAILED_PERCENT_ON_PORT = range(17, 20)


def _columns(number: int) -> range:
    return range(FIRST_COLUMN, FIRST_COLUMN + number)


_SRC_FLOWS, _SRC_NEW_HOSTS, _SRC_FAILURES, _SRC_DEAD_ENDS, _SRC_DAY_FLOWS, _SRC_FAILED_AT = _columns(6)
_SVC_NEW_HOSTS, _SVC_FAILURES, _SVC_DEAD_HOSTS, _SVC_FLOWS, _SVC_VOTES_AT, _SVC_INSIDE_HOSTS = _columns(6)
_PAIR_PORTS, _PAIR_UPLOAD, _PAIR_CLOSED_PORTS = _columns(3)
_CHANNEL_FLOWS, _CHANNEL_RHYTHM = _columns(2)
_PORT_VOTES, _PORT_FLOWS = _columns(2)
_HOST_SOURCES, _HOST_FLOWS = _columns(2)


def count(tables: tuple[np.ndarray, ...], flows: tuple[np.ndarray, ...]) -> dict[str, streamdet.Count]:
    size = len(flows[0])
    out, exact = np.empty((size, len(_RESULTS)), np.float32), np.zeros((size, _EXACT, 2))
    _count(tables, flows, out, exact)
    return {
        name: streamdet.Count(values, memory_s, *(exact[:, at].T if at < _EXACT else ()))
        for at, ((name, memory_s), values) in enumerate(zip(_RESULTS.items(), out.T, strict=True))
    }


@kernel
def _add(table: np.ndarray, slot: int, column: int, fade: float, amount: float) -> float:
    table[slot, column] = max(table[slot, column] * fade + amount, 0.0)
    return float(table[slot, column])


@kernel
def _left(idle: float, memory_s: float) -> float:
    """The share of a count. Most keys are new or were just seen, and then it needs no exponential."""
    return 1.0 if idle == 0 else 0.0 if idle > _FORGOTTEN * memory_s else math.exp(-idle / memory_s)


@kernel
def caller_vote(now: float, idle: float) -> float:
    """What keeps a caller at 1 in a sum that fades in a week: all at first, and then each day's loss."""
    if idle > _FAMILIAR_S:
        return 1.0
    return 1 - _left((np.floor(now / _DAY_S) - np.floor((now - idle) / _DAY_S)) * _DAY_S, _FAMILIAR_S)


@kernel
def _fetch(tables: Any, src: np.ndarray, dst: np.ndarray, port: np.ndarray) -> float:
    """Brings the slots that these flows will need into the processor's cache."""
    sources, services, pairs, channels, _, _, _ = tables
    total = 0.0
    for row in range(len(src)):
        pair_key = mix(src[row], dst[row])
        total += peek(sources, src[row]) + peek(services, mix(src[row], port[row]))
        total += peek(pairs, pair_key) + peek(channels, mix(pair_key, port[row]))
    return total


@kernel
def _count(tables: Any, flows: Any, out: np.ndarray, exact: np.ndarray) -> None:
    """Counts each flow, and writes the counts as they then stand. No later flow affects a row."""
    sources, services, pairs, channels, ports, hosts, bursts = tables
    clock, times, src, dst, port, failed, sent, uploaded, dst_inside, is_login, is_call, turns = flows
    for row in range(len(clock)):
        if row % _FETCHED_ROWS == 0:  # the sum is stored, and soon overwritten, only so that it is worked out
            end = row + _FETCHED_ROWS
            out[row, _REPEATS] = _fetch(tables, src[row:end], dst[row:end], port[row:end])
        now, call, turn = clock[row], is_call[row], turns[row]
        # A later row of a connection counts only if it overturns what the first one seemed to show.
        failure = failed[row] * call + turn
        pair_key, service_key = mix(src[row], dst[row]), mix(src[row], port[row])
        channel_key = mix(pair_key, port[row])

        channel, idle = touch(channels, channel_key, now)
        new_channel = 1.0 * (idle > _FAMILIAR_S)
        # Scanners mostly miss and other programs mostly hit, so an answer cancels a miss.
        miss = 2 * failure - call
        is_first = 1.0 * (int(channels[channel, _VISITS]) == 1) if turn else new_channel
        # Over all ports it cancels two, as peer-to-peer programs miss about half of the time.
        dead_end = is_first * (3 * failure - 2 * call)
        out[row, _REPEATS] = _add(channels, channel, _CHANNEL_FLOWS, _left(idle, _RECENT_S), call)
        out[row, _LOGIN_ATTEMPTS] = out[row, _REPEATS] * is_login[row]
        out[row, _REGULAR_CALLS], out[row, _PERIOD] = (
            follow_rhythm(channels, channel, _CHANNEL_RHYTHM, times[row]) if call else (0.0, 0.0)
        )

        pair, idle = touch(pairs, pair_key, now)
        new_pair, fade, slow = (
            1.0 * (idle > _FAMILIAR_S),
            _left(idle, _RECENT_S),
            _left(idle, _SLOW_S),
        )
        caller = caller_vote(now, idle)
        out[row, _PORTS_ON_HOST] = _add(pairs, pair, _PAIR_PORTS, fade, new_channel)
        out[row, _UPLOAD_TO_HOST] = _UPLOAD_UNIT * _add(
            pairs, pair, _PAIR_UPLOAD, fade, uploaded[row] / _UPLOAD_UNIT
        )
        out[row, _CLOSED_PORTS_ON_HOST] = _add(pairs, pair, _PAIR_CLOSED_PORTS, slow, is_first * miss)

        source, idle = touch(sources, src[row], now)
        fade = _left(idle, _RECENT_S)
        out[row, _FLOWS] = max(_add(sources, source, _SRC_FLOWS, fade, call), 1.0)
        out[row, _NEW_HOSTS] = _add(sources, source, _SRC_NEW_HOSTS, fade, new_pair)
        out[row, _FAILURES] = _add(sources, source, _SRC_FAILURES, fade, miss)
        out[row, _DEAD_ENDS] = _add(sources, source, _SRC_DEAD_ENDS, _left(idle, _SLOW_S), dead_end)
        source_flows = _add(sources, source, _SRC_DAY_FLOWS, _left(idle, _DAY_S), 1.0)

        service, idle = touch(services, service_key, now)
        fade, slow = _left(idle, _RECENT_S), _left(idle, _SLOW_S)
        reached = is_first * dst_inside[row] * (call - failure)
        out[row, _NEW_HOSTS_ON_PORT] = _add(services, service, _SVC_NEW_HOSTS, fade, new_channel)
        out[row, _INSIDE_HOSTS_ON_PORT] = _add(services, service, _SVC_INSIDE_HOSTS, fade, reached)
        out[row, _FAILURES_ON_PORT] = _add(services, service, _SVC_FAILURES, fade, failure)
        out[row, _DEAD_HOSTS_ON_PORT] = _add(services, service, _SVC_DEAD_HOSTS, slow, is_first * miss)
        tries = _add(services, service, _SVC_FLOWS, fade, call)
        out[row, _FAILED_PERCENT_ON_PORT] = 100 * min(services[service, _SVC_FAILURES] / max(tries, 1.0), 1.0)

        first_miss, upload = is_first * failure, sent[row] * (uploaded[row] > 0)
        for result, key, amount in (
            (_FAILURES, src[row], failure),
            (_DEAD_ENDS, src[row], first_miss),
            (_NEW_HOSTS_ON_PORT, service_key, new_channel),
            (_INSIDE_HOSTS_ON_PORT, service_key, reached),
            (_FAILURES_ON_PORT, service_key, failure),
            (_DEAD_HOSTS_ON_PORT, service_key, first_miss),
            (_PORTS_ON_HOST, pair_key, new_channel),
            (_CLOSED_PORTS_ON_HOST, pair_key, first_miss),
            (_UPLOAD_TO_HOST, pair_key, upload),
            (_LOGIN_ATTEMPTS, channel_key, call * is_login[row]),
        ):
            # A flow that adds nothing is told by the fading count, which saves a look. Not so a scan's retry.
            if amount > 0 or (failure and result in (_DEAD_ENDS, _DEAD_HOSTS_ON_PORT, _CLOSED_PORTS_ON_HOST)):
                total, span_s = add_to_burst(bursts, mix(key, result), now, amount, out[row, result])
                exact[row, result, 0], exact[row, result, 1] = total, span_s

        # Misses are remembered for hours, but they cast no suspicion on a source that has stopped missing.
        sources[source, _SRC_FAILED_AT] = now if failure > 0 else sources[source, _SRC_FAILED_AT]
        afterglow = _left(now - sources[source, _SRC_FAILED_AT], _AFTERGLOW_S)
        for result in (_DEAD_ENDS, _DEAD_HOSTS_ON_PORT, _CLOSED_PORTS_ON_HOST):
            out[row, result] *= afterglow

        # A source votes for a port at most once in ten minutes, so it cannot make its own port common.
        vote = 1.0 * (now >= services[service, _SVC_VOTES_AT])
        if vote:
            services[service, _SVC_VOTES_AT] = now + _RECENT_S
        slot, idle = touch(ports, mix(port[row], 1), now)
        votes = _add(ports, slot, _PORT_VOTES, _left(idle, _DAY_S), vote)
        slot, idle = touch(ports, _TOTALS, now)
        fade = _left(idle, _DAY_S)
        out[row, _PORT_RARITY] = _add(ports, slot, _PORT_VOTES, fade, vote) / max(votes, 1.0)
        all_flows = _add(ports, slot, _PORT_FLOWS, fade, 1.0)
        out[row, _SOURCE_RARITY] = all_flows / source_flows

        host, idle = touch(hosts, dst[row], now)
        callers = _add(hosts, host, _HOST_SOURCES, _left(idle, _FAMILIAR_S), caller)
        out[row, _HOST_CALLERS] = max(callers, 1.0)
        out[row, _HOST_RARITY] = all_flows / _add(hosts, host, _HOST_FLOWS, _left(idle, _DAY_S), 1.0)
