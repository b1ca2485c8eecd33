"""The loop of `Channels`."""

import math
from typing import Any

import numpy as np

from streamdet.counting import FIRST_COLUMN, follow_rhythm, kernel, mix, touch
from streamdet_plugins.kinds.flow_kernel import caller_vote

_DAY_S = 86400.0
_WEEK_S = 7 * _DAY_S
_DAYS_TO_KNOW_THE_SITE = 3

(
    _BEGAN,
    _CALLS,
    _FAILURES,
    _MINUTES,
    _SENT,
    _RECEIVED,
    _ALIKE,
    _LEAD,
    _COMMONEST,
    _MINUTE,
    _PORT,
    _RHYTHM,
) = range(FIRST_COLUMN, FIRST_COLUMN + 12)
_CALLERS, _MET_AT = FIRST_COLUMN, FIRST_COLUMN + 1


@kernel
def follow(channels: np.ndarray, peers: np.ndarray, is_on: np.ndarray, columns: Any, out: np.ndarray) -> None:
    """Writes one line for each field of `Channel`, from `calls` on."""
    clock, times, hosts, keys, ports, failed, likeness, sent, received, is_call = columns
    for row in range(len(clock)):
        if not is_on[row]:
            continue
        now = clock[row]
        slot, idle = touch(channels, mix(hosts[row], keys[row]), now)
        own = channels[slot]
        if idle == np.inf or now - own[_BEGAN] > _DAY_S:
            own[_BEGAN], own[_CALLS:_PORT] = now, 0.0
        own[_SENT] += sent[row]
        own[_RECEIVED] += received[row]
        # A client takes a new port for each connection, unless it is a peer-to-peer program back for more.
        is_back = idle > 60 and (likeness[row] != 0 or failed[row] != 0)
        if is_call[row] and (not ports[row] or ports[row] != own[_PORT] or is_back):
            own[_CALLS] += 1
            own[_FAILURES] += failed[row]
            own[_MINUTES] += now // 60 + 1 != own[_MINUTE]
            own[_MINUTE], own[_PORT] = now // 60 + 1, ports[row]
            out[3, row] = _vote(own, likeness[row])
            out[7, row], out[8, row] = follow_rhythm(channels, slot, _RHYTHM, times[row])
        out[0, row], out[1, row], out[2, row] = own[_CALLS], own[_FAILURES], own[_MINUTES]
        out[4, row], out[5, row], out[6, row] = own[_SENT], own[_RECEIVED], now - own[_BEGAN]

        slot, peer_idle = touch(peers, keys[row], now)
        if peer_idle > _WEEK_S:
            peers[slot, _MET_AT] = now
        peers[slot, _CALLERS] = peers[slot, _CALLERS] * math.exp(-peer_idle / _WEEK_S) + caller_vote(
            now, idle
        )
        out[9, row] = max(peers[slot, _CALLERS], 1.0)
        out[10, row] = peers[slot, _MET_AT] > max(now - _DAY_S, _DAYS_TO_KNOW_THE_SITE * _DAY_S)


@kernel
def _vote(own: np.ndarray, value: float) -> float:
    """Boyer and Moore's vote for the majority. Returns the calls with this value since it took the lead."""
    if value <= 0:
        return 0.0
    if own[_LEAD] <= 0 and value != own[_COMMONEST]:
        own[_COMMONEST], own[_ALIKE], own[_LEAD] = value, 0.0, 0.0
    if value != own[_COMMONEST]:
        own[_LEAD] -= 1
        return 0.0
    own[_LEAD] += 1
    own[_ALIKE] += 1
    return float(own[_ALIKE])
