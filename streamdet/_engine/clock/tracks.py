"""Tells senders' clocks apart by their times alone, as most logs do not say who wrote a row.

Times within half an hour of each other make a track. One track leads, and only its steps forward pass time.
Each track has an offset from the clock, so that a change of lead passes none. A track that stands still, as
a stuck clock's does, loses the lead or never gets it.

Rows that are all far ahead are taken for the end of a lull. If the track that they left then runs on, they
were another sender's after all: the lull is taken back, and their track is known from then on.
"""

from typing import Any

import numpy as np

from streamdet.counting._slots import kernel

MAX_TRACKS = 16
AGREEING_ROWS = 4
PROVING_STEPS = 256  # more than the late rows of a sound log make in a row
NEAR_S = 1800.0
FAR_S = 2 * 86400.0  # past any time zone or daily delivery. Also the most that a lull counts for
NO_LOG_SPANS_S = 20 * 365 * 86400.0

# Counters stand still for a late chunk of up to this much, as the hour has passed for them. A log that lags
# for longer goes on at its own pace, or all of it would look like one burst.
_CHUNK_S = 4500.0
_FORGET_S = 3 * FAR_S
_MONTH_S, _YEAR_S = 30 * 86400.0, 365 * 86400.0
_RESET_BEFORE_S = 11 * _YEAR_S  # clocks start again from 1970 or 1980

STATE = np.dtype(
    [
        ("shared", "f8"),
        ("paced", "f8"),
        ("lead", "i8"),
        ("led_from", "f8"),  # the leader's time when it took over
        ("main", "i8"),  # the track that has run most, by which others are said to be off
        ("made", "i8"),  # tracks so far
        ("turn", "i8"),  # steps of whichever track led
        ("main_turn", "i8"),
        ("away", "i8"),  # new times on other tracks since the leader's last step
        ("ahead", "i8"),  # rows in a row that may end a lull
        ("earliest", "f8"),  # of those
        ("is_moving", "?"),  # they differ in time
    ],
    align=True,
)
TRACK = np.dtype(
    [
        ("number", "i8"),
        ("latest", "f8"),
        ("offset", "f8"),  # its time, less the shared clock's
        ("pace_offset", "f8"),
        ("lulls_s", "f8"),  # how much of its reading of the shared clock is lulls
        ("steps", "i8"),
        ("steps_before", "i8"),  # those that it took over across a lull
        ("born_turn", "i8"),
        ("heard_turn", "i8"),
        ("heard_at", "f8"),
        ("visits", "i8"),  # runs of its rows, with steps of the leader between them
        ("visit_steps", "i8"),
        ("ahead_s", "f8"),  # of the main track
        ("strayed_turn", "i8"),
        ("has_led", "?"),
        ("is_known", "?"),  # to be another clock than the leader's
    ],
    align=True,
)


@kernel
def follow(
    states: np.ndarray,
    tracks: np.ndarray,
    times: np.ndarray,
    paced: np.ndarray,
    burst: np.ndarray,
    shared: np.ndarray,
    ahead_s: np.ndarray,
    numbers: np.ndarray,
) -> None:
    state = states[0]
    for row in range(len(times)):
        time, at, early_s, doubted_s = times[row], state.lead, 0.0, 0.0
        if not np.isfinite(time):
            if not state.made:  # in a log without times, each record takes a second
                state.shared += 1
                state.paced += 1
        else:
            step = time - tracks[at].latest
            is_usual = state.made and -NEAR_S <= step <= 1 and at == state.main
            if not is_usual:
                at = _track_of(state, tracks, time)
            own = tracks[at]
            if at == state.lead:
                state.ahead = 0
                if time > own.latest:
                    _step(state, own, time, at == state.main)
            else:
                early_s, doubted_s = _visit(state, tracks, at, time)
            if at != state.main:
                _compare_with_main(state, tracks, at, time)
                ahead_s[row] = own.ahead_s
            if at == state.lead:
                early_s += max(own.latest - own.pace_offset - state.paced, 0.0)
            numbers[row] = own.number
        paced[row], burst[row], shared[row] = state.paced, state.paced + early_s, state.shared - doubted_s


@kernel
def _step(state: Any, leader: Any, time: float, is_main: bool) -> None:
    leader.latest = time
    leader.steps += 1
    state.shared = max(state.shared, time - leader.offset)
    if time - state.led_from > _CHUNK_S:
        leader.pace_offset = min(leader.pace_offset, time - state.paced)
    state.paced = max(state.paced, time - leader.pace_offset)
    state.turn += 1
    state.main_turn += is_main
    state.away = 0


@kernel
def _track_of(state: Any, tracks: np.ndarray, time: float) -> int:
    """The leader if it will do, unless this is the very time at which another track is stuck."""
    leader = tracks[state.lead]
    fits_leader = state.made > 0 and abs(time - leader.latest) <= NEAR_S
    best, least = -1, NEAR_S
    for at in range(min(state.made, len(tracks))):
        one = tracks[at]
        if at == state.lead or state.shared - one.heard_at > _FORGET_S:
            continue
        distance = abs(time - one.latest)
        if fits_leader:
            if distance == 0 and one.steps == 0 and one.is_known and time > leader.latest:
                return at
            continue
        if one.is_known and one.steps:  # it has run on while it was silent
            distance = min(distance, abs(time - one.offset - state.shared))
        if distance <= least:
            best, least = at, distance
    if fits_leader:
        return int(state.lead)
    return best if best >= 0 else _new_track(state, tracks, time)


@kernel
def _new_track(state: Any, tracks: np.ndarray, time: float) -> int:
    at = state.made
    if at >= len(tracks):
        least = np.inf
        for other in range(len(tracks)):
            # Those that have come back are kept longer, so that random times push out only each other.
            worth = tracks[other].heard_at + _FORGET_S * (tracks[other].is_known or tracks[other].has_led)
            if worth < least and other != state.lead and other != state.main:
                at, least = other, worth
    one, leader = tracks[at], tracks[state.lead]
    state.made += 1
    one.number, one.latest, one.lulls_s = state.made, time, leader.lulls_s
    one.offset, one.pace_offset = time - state.shared, time - state.paced
    one.steps = one.steps_before = one.visit_steps = one.visits = one.strayed_turn = 0
    one.born_turn, one.heard_turn, one.heard_at, one.ahead_s = state.turn, -1, state.shared, 0.0
    one.has_led, one.is_known = state.made == 1, False
    # A log that is only late tells of hours that have been counted.
    if state.turn >= PROVING_STEPS and 0 < state.shared - (time - leader.offset) < FAR_S:
        one.offset = leader.offset
    return int(at)


@kernel
def _visit(state: Any, tracks: np.ndarray, at: int, time: float) -> tuple[float, float]:
    """A row that is not the leader's. Returns the lull that it may end, and the lulls that it belies."""
    own, leader = tracks[at], tracks[state.lead]
    if own.heard_turn != state.turn:
        has_come_back = own.visits > 1 or own.steps > 0 or own.has_led
        own.is_known |= has_come_back and state.turn - own.born_turn >= AGREEING_ROWS
        own.visits, own.visit_steps = own.visits + 1, 0
        # What it gained on the leader in earlier visits is not for the clock.
        own.offset = max(own.offset, own.latest - state.shared)
        own.pace_offset = max(own.pace_offset, own.latest - state.paced)
    own.heard_turn, own.heard_at = state.turn, state.shared
    step = time - own.latest
    if step > NEAR_S:  # it has had the same lulls
        own.lulls_s = leader.lulls_s
    elif own.steps < min(leader.steps - leader.steps_before, PROVING_STEPS):
        # It is the lesser of the two, so its reading moves and the leader's stands.
        own.offset -= leader.lulls_s - own.lulls_s
        own.lulls_s = leader.lulls_s
    if step > 0:
        own.latest, own.steps, own.visit_steps = time, own.steps + 1, own.visit_steps + 1
        state.main_turn += at == state.main
    if time > leader.latest and not own.is_known:
        return _maybe_end_lull(state, tracks, at, time), 0.0

    state.away += step != 0 or own.visits == 1
    needed = max(min(leader.steps, PROVING_STEPS), AGREEING_ROWS)
    is_proven = own.has_led or own.steps >= needed
    is_alone = (
        state.away >= needed and (step > 0 or own.number == state.made) and own.lulls_s >= leader.lulls_s
    )
    if (is_proven and own.visit_steps >= AGREEING_ROWS) or is_alone:
        _take_lead(state, tracks, at)
    elif step >= 0 and (own.steps or own.has_led):
        return 0.0, max(leader.lulls_s - own.lulls_s, 0.0)
    return 0.0, 0.0


@kernel
def _maybe_end_lull(state: Any, tracks: np.ndarray, at: int, time: float) -> float:
    """It ends at the earliest of the rows that agree, in case one of them is wrong by itself."""
    state.is_moving = state.ahead > 0 and (state.is_moving or time != state.earliest)
    state.earliest = min(state.earliest, time) if state.ahead else time
    state.ahead += 1
    own, left = tracks[at], tracks[state.lead]
    if state.ahead < AGREEING_ROWS:
        return float(min(time - left.latest, FAR_S))

    gap_s = state.earliest - left.latest
    for other in range(len(tracks)):
        if tracks[other].heard_turn == state.turn and not tracks[other].is_known:
            tracks[other].ahead_s = 0.0  # a sparse log's rows have a track each
    own.latest, own.offset = state.earliest, left.offset + max(gap_s - FAR_S, 0.0)
    lull_s = max(own.latest - own.offset - state.shared, 0.0)
    own.lulls_s = left.lulls_s + lull_s
    state.shared += lull_s
    # Counters cannot take a lull back, so they get none that is likelier a wrong clock.
    if gap_s > (_YEAR_S if state.turn >= AGREEING_ROWS else FAR_S):
        own.pace_offset = own.latest - state.paced
    else:
        own.pace_offset = left.pace_offset + max(gap_s - FAR_S, 0.0)
        state.paced = max(state.paced, (own.latest - own.pace_offset) * state.is_moving)
        state.paced = max(state.paced, left.latest - left.pace_offset)
    if gap_s < NO_LOG_SPANS_S:
        own.steps_before = left.steps + AGREEING_ROWS * state.is_moving
        own.steps += own.steps_before
        if state.main == state.lead:
            _make_main(state, tracks, at)
    _hand_over(state, tracks, at)
    return float(min(time - own.latest, FAR_S))


@kernel
def _take_lead(state: Any, tracks: np.ndarray, at: int) -> None:
    own, leader = tracks[at], tracks[state.lead]
    leader.is_known = True
    state.shared -= max(leader.lulls_s - own.lulls_s, 0.0)
    for other in range(len(tracks)):
        one = tracks[other]
        if one.lulls_s > own.lulls_s:
            one.offset += one.lulls_s - own.lulls_s
            one.lulls_s, one.is_known = own.lulls_s, one.is_known or one.has_led
            one.steps, one.steps_before = one.steps - one.steps_before, 0
            if other == state.main:
                _make_main(state, tracks, at)
                one.ahead_s, one.strayed_turn = one.latest - own.latest, state.main_turn
    if state.shared - (own.latest - own.offset) > FAR_S:
        own.offset = own.latest - state.shared
    if state.paced - (own.latest - own.pace_offset) > FAR_S:
        own.pace_offset = own.latest - state.paced
    state.shared = max(state.shared, own.latest - own.offset)
    state.paced = max(state.paced, own.latest - own.pace_offset)
    _hand_over(state, tracks, at)


@kernel
def _hand_over(state: Any, tracks: np.ndarray, at: int) -> None:
    tracks[state.lead].heard_at, tracks[at].has_led = state.shared, True
    state.lead, state.led_from, state.ahead, state.away = at, tracks[at].latest, 0, 0
    state.turn += AGREEING_ROWS


@kernel
def _compare_with_main(state: Any, tracks: np.ndarray, at: int, time: float) -> None:
    own, main = tracks[at], tracks[state.main]
    is_reset, main_is_reset = own.latest < _RESET_BEFORE_S, main.latest < _RESET_BEFORE_S
    # Twice as many, so that senders that take turns do not take turns at being right.
    has_run_more = own.steps > 2 * main.steps if is_reset == main_is_reset else main_is_reset
    agrees = abs(time - main.latest) <= NEAR_S
    if (has_run_more and own.steps >= AGREEING_ROWS) or (agrees and at == state.lead):
        _make_main(state, tracks, at)
    elif not agrees:
        own.strayed_turn = own.strayed_turn if own.ahead_s else state.main_turn
        own.ahead_s = time - main.latest


@kernel
def _make_main(state: Any, tracks: np.ndarray, at: int) -> None:
    """A sender that was the main one only for coming first is off, even if it says no more."""
    own, former = tracks[at], tracks[state.main]
    ahead_s = former.latest - own.latest
    if abs(ahead_s) > (
        _MONTH_S if former.steps < AGREEING_ROWS**2 and former.number == 1 else NO_LOG_SPANS_S
    ):
        former.ahead_s, former.strayed_turn = ahead_s, state.main_turn
    state.main, own.ahead_s = at, 0.0
