"""The loop that joins rows into connections. It takes them in order, wherever batches are cut."""

import math
from typing import Any

import numpy as np

from streamdet.counting import FIRST_COLUMN, kernel, mix, touch

_START, _END, _FLAGS, _FAILED, _CALLER, _HELD_WAY, _HELD_BYTES, _HELD_PACKETS, _REACH = range(
    FIRST_COLUMN, FIRST_COLUMN + 9
)
_CALLS, _ANSWERS = FIRST_COLUMN, FIRST_COLUMN + 1
# The two directions are told apart by which end has the lower key.
_ONE_WAY, _OTHER_WAY, _BOTH_WAYS, _CLOSED = 1, 2, 3, 4

_KEEPALIVE_S = 7500.0  # TCP's own probes come every two hours
_PARTNER_S = 120.0
_SAME_PACKET_S = 0.5
_LEAST_REPORT_S, _LEAST_REPORT_PACKETS = 4.0, 3  # Argus reports every five seconds
_SERVICE_MEMORY_S = 6 * 3600.0
_UNANSWERED_CALLS = 8
_PAIRING_FADE = 1 - 1 / 2000
_BULK_BYTES, _BULK_PACKET = 1e7, 1000


@kernel
def join(tables: Any, ends: Any, rows: Any, fields: Any, out: Any) -> None:
    """Corrects `fields` in place, and fills `out`, for the rows that are parts."""
    connections, services, pairing = tables
    src, dst, src_port, dst_port, proto = ends
    clock, times, durations, tcp, opens, closes, ways = rows
    failed, sent, received, packets = fields
    is_call, turn, age_s = out
    for row in range(len(clock)):
        if math.isnan(opens[row]):
            continue
        near, far = mix(src[row], src_port[row]), mix(dst[row], dst_port[row])
        slot, idle = touch(connections, mix(mix(min(near, far), max(near, far)), proto[row]), clock[row])
        known, start = connections[slot], times[row] or clock[row]
        way = _BOTH_WAYS
        if not math.isnan(ways[row]):
            way = _ONE_WAY if (near < far) != (ways[row] > 0) else _OTHER_WAY
        seen, failure = int(known[_FLAGS]), 1.0 * (failed[row] > 0)
        is_partner = way != _BOTH_WAYS and not seen & way
        is_echo = abs(start - known[_START]) <= _SAME_PACKET_S
        is_new = math.isinf(idle) or not (
            is_echo or _goes_on(known, start, tcp[row], opens[row] > 0, is_partner, failure)
        )
        # Where hardly any row has a partner, the lack of one says nothing.
        can_pair = way != _BOTH_WAYS and 4 * pairing[1] > pairing[0]
        is_datagram_call = ways[row] == 0 and not tcp[row]
        if is_new:
            known[FIRST_COLUMN:] = 0.0
            known[_START], known[_END], seen = start, start, 0
            if is_datagram_call:
                known[_CALLER] = mix(mix(src[row], dst_port[row]), proto[row])
                is_hopeless = _count(services, int(known[_CALLER]), clock[row], 1.0, 0.0)
                failure = max(failure, 1.0 * (is_hopeless and can_pair))
            elif way != _BOTH_WAYS and tcp[row] and not failure:
                pairing[0], pairing[1] = pairing[0] * _PAIRING_FADE + 1, pairing[1] * _PAIRING_FADE
        else:
            if is_partner and known[_CALLER]:
                _count(services, int(known[_CALLER]), clock[row], 0.0, 1.0)
            pairing[1] += is_partner and tcp[row] and not known[_FAILED]
            if can_pair and is_datagram_call and seen | way == way and not is_echo:
                failure = 1.0  # a second report, and still nothing back
            elif way != _BOTH_WAYS or (tcp[row] and not is_echo):
                failure *= known[_FAILED]  # a late reset does not undo a conversation
            is_call[row], turn[row] = 0.0, failure - known[_FAILED]
        if failure or failed[row] > 0:
            failed[row] = failure
        known[_FAILED], known[_FLAGS] = failure, seen | way | (_CLOSED * (closes[row] > 0))
        _extend(known, start, durations[row], packets[row])
        age_s[row] = max(known[_END] - known[_START], durations[row])
        if way != _BOTH_WAYS:
            own, other = (received, sent) if ways[row] > 0 else (sent, received)
            # One end's bulk is plain from its own row, so an upload does not hang on its partner.
            is_bulk = tcp[row] and own[row] > max(_BULK_BYTES, _BULK_PACKET * packets[row])
            _pair_sizes(known, way, own, other, packets, row, can_pair and not (failure or is_bulk))


@kernel
def _goes_on(
    known: np.ndarray, start: float, is_tcp: bool, opens: bool, is_partner: bool, failure: float
) -> bool:
    """Whether a row belongs to the connection that last had its addresses and ports."""
    gap, is_closed = start - known[_END], int(known[_FLAGS]) & _CLOSED
    if is_partner and known[_START] - _PARTNER_S <= start <= known[_END] + _PARTNER_S:
        return True
    if not is_closed and start <= known[_REACH]:
        return True
    if not is_tcp or opens or (failure and known[_FAILED]):
        return False
    return bool(gap <= (_SAME_PACKET_S if is_closed else _KEEPALIVE_S))


@kernel
def _extend(known: np.ndarray, start: float, duration: float, packets: float) -> None:
    """A row that was busy for a while may have been cut off by the sensor's timer, and so go on."""
    known[_END] = max(known[_END], start + duration)
    if duration >= _LEAST_REPORT_S and packets >= _LEAST_REPORT_PACKETS:
        known[_REACH] = known[_END] + duration / 2


@kernel
def _count(services: np.ndarray, key: int, now: float, calls: float, answers: float) -> bool:
    """Whether most of a source's earlier calls to this port have had no row back."""
    slot, idle = touch(services, key, now)
    fade = math.exp(-idle / _SERVICE_MEMORY_S)
    made, answered = services[slot, _CALLS] * fade, services[slot, _ANSWERS] * fade
    services[slot, _CALLS], services[slot, _ANSWERS] = made + calls, answered + answers
    return bool(made - answered >= max(_UNANSWERED_CALLS, 2 * answered))


@kernel
def _pair_sizes(
    known: np.ndarray, way: int, own: np.ndarray, other: np.ndarray, packets: np.ndarray, row: int, hold: bool
) -> None:
    """A row's sizes count with the connection's next row, which is mostly the other direction's."""
    held, size, count = known[_HELD_WAY], known[_HELD_BYTES], known[_HELD_PACKETS]
    known[_HELD_WAY] = 0.0
    if held == way:
        own[row], packets[row] = own[row] + size, packets[row] + count
    elif held:
        other[row], packets[row] = size, packets[row] + count
    elif hold and not math.isnan(own[row]):
        known[_HELD_WAY], known[_HELD_BYTES], known[_HELD_PACKETS] = way, own[row], packets[row]
        own[row] = other[row] = packets[row] = math.nan
