"""Surprise summed over time, per entity and theme.

In each five minutes an entity gains once, by how far its records' mean of 1/p passes a floor. Taking the
mean over all its records is what corrects for being busy: among 1,000 records, one with p = 0.001 is
expected. The gain is multiplied up when many records agree. Gains add as a root sum of squares, so that
persistence counts without letting a mild habit outgrow a flagrant attack, and they fade over two hours.

A run of evidence is an episode.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from streamdet._engine.features.rows import Rows
from streamdet._engine.models.ensemble import Surprises
from streamdet.counting._slots import kernel, mix, touch
from streamdet.counting._table import FIRST_COLUMN, Saved, Table

CALM_S = 4 * 3600.0
"""An episode ends after this long with nothing to report."""

_NOTABLE = 1.0
_STRANGE = 2.0
_FLOOR = 2.5
_SETTLING_S = 900.0
_BUCKET_S = 300.0
_FADE_S = 2 * 3600.0
_TIE_BREAK = 0.01
_REPORT_GROWTH = 1.15

_SUSPECT = 2.5
_FLOOD_ROWS = 500
# Even a harmless burst, once it fills the window's tail, would make every later attack look tame.
_SWAMPING_SHARE = 0.005
_LEAST_SWAMPING_ROWS = 10
_STREAM_MEMORY_S = 7 * 86400.0
_CLEARED = 1.0
_OUTBREAK_SUSPECTS = 4.0
_MAX_HELD_OUT_S = 6 * 3600.0

_EVIDENCE_PER_SURPRISE = 3.0
_SPECIALIST_GROWTH = 1.03
SPECIALIST_MEMORY_S = 7 * 86400.0

(
    _EPISODE,
    _COUNT,
    _REPORTED,
    _REPORTED_AT,
    _SUSPECT_SINCE,
    _CARRIED,
    _PEAK,
    _BUCKET_START,
    _GAIN,
    _ODDS,
    _STRANGE_ROWS,
    _COLUMNS,
) = range(FIRST_COLUMN, FIRST_COLUMN + 12)


class Least(NamedTuple):
    """What a row needs before it can alert."""

    evidence: float
    surprise: float


class Weights(NamedTuple):
    """Per row; all zero for a row that is not notable."""

    evidence: np.ndarray
    episode: np.ndarray
    records: np.ndarray
    """Strange records in the episode so far."""
    report: np.ndarray
    """Worth a look: it could alert, and is news since the episode's last such row."""
    ongoing: np.ndarray
    """A strange record of an episode that has had such a row."""
    suspect: np.ndarray
    """To be kept out of the window."""


class Evidence(Saved):
    def __init__(self, least: Least) -> None:
        self._least = least
        self._table = Table(1 << 16, _COLUMNS - FIRST_COLUMN)

    def parts(self) -> dict[str, Saved]:
        return {"table": self._table}

    def weigh(
        self,
        rows: Rows,
        first_index: int,
        surprises: Surprises,
        themes_of: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]],
    ) -> Weights:
        surprise = surprises.general
        notable = np.flatnonzero(surprise >= min(_NOTABLE, self._least.surprise or _NOTABLE))
        themes, concerns = themes_of(notable)
        keys, concern = rows.entities[notable] + themes, rows.concern[notable] * concerns
        # A young window has not met most of what is normal, and counts over ten minutes are still rising.
        trust = np.minimum(rows.clock[notable] / _SETTLING_S, 1) ** 3
        concern *= np.maximum(trust, surprises.calibrated[notable] / surprise[notable])
        weights = _blank(len(surprise))
        context = (notable, keys, themes, concern, rows.clock, rows.activity)
        _accumulate(self._table.rows, first_index, *context, surprise, self._least, weights)
        return weights


class SpecialistEvidence(Saved):
    """A cumulative detector's surprise already sums up a history, so it is not summed again.

    Its episodes are per destination and last while the behaviour recurs within a week: a poll that
    starts every morning is one incident, not one a day.
    """

    def __init__(self, least: Least) -> None:
        self._least = least
        self._table = Table(1 << 14, _COLUMNS - FIRST_COLUMN)

    def parts(self) -> dict[str, Saved]:
        return {"table": self._table}

    def weigh(self, rows: Rows, first_index: int, surprise: np.ndarray) -> Weights:
        weights = _blank(len(surprise))
        context = (rows.entities, rows.subjects, rows.clock)
        _follow(
            self._table.rows, first_index, *context, surprise, evidence_of(surprise), self._least, weights
        )
        return weights


def evidence_of(surprise: np.ndarray | float) -> np.ndarray:
    """What one surprise is worth when it stands alone."""
    return np.asarray(_EVIDENCE_PER_SURPRISE * np.maximum(surprise - _STRANGE, 0))


def _blank(size: int) -> Weights:
    return Weights(*(np.zeros(size, dtype) for dtype in (float, np.int64, np.int64, bool, bool, bool)))


@kernel
def _begin_episode(table: np.ndarray, slot: int, index: int) -> None:
    for column in range(FIRST_COLUMN, _COLUMNS):
        table[slot, column] = 0.0
    table[slot, _EPISODE] = index + 1


@kernel
def _begin_bucket(table: np.ndarray, slot: int, index: int, now: float) -> None:
    age = now - table[slot, _BUCKET_START]
    table[slot, _PEAK] -= age / _BUCKET_S
    fade = math.exp(-age / _FADE_S)
    carried = math.hypot(table[slot, _CARRIED], table[slot, _GAIN]) * fade
    if table[slot, _REPORTED] == 0:
        if carried < _CLEARED:
            _begin_episode(table, slot, index)
    elif now - table[slot, _REPORTED_AT] > CALM_S:
        _begin_episode(table, slot, index)
        carried = min(carried, _CLEARED)
    for column in range(_GAIN, _COLUMNS):
        table[slot, column] = 0.0
    table[slot, _BUCKET_START], table[slot, _CARRIED] = now, carried


@kernel
def _is_news(
    table: np.ndarray, slot: int, now: float, evidence: float, growth: float, pause_s: float
) -> bool:
    """Whether an episode has grown or paused enough since its last report. If so, notes a new one."""
    reported = table[slot, _REPORTED]
    if reported and evidence <= growth * reported and now - table[slot, _REPORTED_AT] < pause_s:
        return False
    table[slot, _REPORTED], table[slot, _REPORTED_AT] = max(evidence, _CLEARED), now
    return True


@kernel
def _is_outbreak(table: np.ndarray, theme: int, now: float, is_new_suspect: bool) -> bool:
    """Each host's first rows come before it is a suspect. With many hosts, they would become the usual."""
    slot, idle = touch(table, mix(theme, 1), now)
    suspects = table[slot, _COUNT] = table[slot, _COUNT] * math.exp(-idle / _FADE_S) + is_new_suspect
    if suspects < _CLEARED:
        table[slot, _SUSPECT_SINCE] = 0.0
    elif suspects >= _OUTBREAK_SUSPECTS and table[slot, _SUSPECT_SINCE] == 0:
        table[slot, _SUSPECT_SINCE] = now + 1
    since = table[slot, _SUSPECT_SINCE]
    return bool(since > 0 and now - since < _MAX_HELD_OUT_S)


@kernel
def _accumulate(
    table: np.ndarray,
    first_index: int,
    notable: np.ndarray,
    keys: np.ndarray,
    themes: np.ndarray,
    concerns: np.ndarray,
    clock: np.ndarray,
    activity: np.ndarray,
    surprise: np.ndarray,
    least: Least,
    out: Weights,
) -> None:
    strange = min(_STRANGE, least.surprise) if least.surprise else _STRANGE
    for place in range(len(notable)):
        row, concern = notable[place], concerns[place]
        now = clock[row]
        slot, idle = touch(table, mix(keys[place], 0), now)
        if idle == np.inf or now - table[slot, _BUCKET_START] >= _BUCKET_S:
            _begin_bucket(table, slot, first_index + row, now)

        gain = 0.0
        if surprise[row] >= strange:
            table[slot, _COUNT] += 1
            table[slot, _STRANGE_ROWS] += 1
            table[slot, _ODDS] += 10 ** surprise[row]
            records = max(activity[row], table[slot, _STRANGE_ROWS])
            excess = math.log10(table[slot, _ODDS] / records) - _FLOOR
            gain = concern * excess * (1 + math.log10(table[slot, _STRANGE_ROWS]))
        table[slot, _GAIN] = max(table[slot, _GAIN], gain)
        table[slot, _PEAK] = max(table[slot, _PEAK], surprise[row])
        evidence = math.hypot(table[slot, _CARRIED], table[slot, _GAIN])

        stream_rows = (first_index + row) * min(_STREAM_MEMORY_S / (now + 1), 1.0)
        swamps = table[slot, _COUNT] >= max(_SWAMPING_SHARE * stream_rows, _LEAST_SWAMPING_ROWS)
        floods = swamps or (gain > 0 and table[slot, _STRANGE_ROWS] >= _FLOOD_ROWS)
        is_new_suspect = (evidence >= _SUSPECT or floods) and table[slot, _SUSPECT_SINCE] == 0
        if is_new_suspect:
            table[slot, _SUSPECT_SINCE] = now + 1
        since = table[slot, _SUSPECT_SINCE]
        out.suspect[row] = since > 0 and now - since < _MAX_HELD_OUT_S and surprise[row] >= _STRANGE

        # Only a row that made the evidence can stand for it in an alert.
        telling = gain > 0 and surprise[row] >= max(_FLOOR, table[slot, _PEAK] - 1)
        out.evidence[row] = evidence * telling + _TIE_BREAK * surprise[row] * concern
        if surprise[row] >= least.surprise and out.evidence[row] >= least.evidence:
            out.report[row] = _is_news(table, slot, now, out.evidence[row], _REPORT_GROWTH, _BUCKET_S)
        out.episode[row], out.records[row] = table[slot, _EPISODE], max(table[slot, _COUNT], 1)
        out.ongoing[row] = table[slot, _REPORTED] > 0 and surprise[row] >= strange
        out.suspect[row] |= _is_outbreak(table, themes[place], now, is_new_suspect and concern >= 1)


@kernel
def _follow(
    table: np.ndarray,
    first_index: int,
    entities: np.ndarray,
    subjects: np.ndarray,
    clock: np.ndarray,
    surprise: np.ndarray,
    evidence: np.ndarray,
    least: Least,
    out: Weights,
) -> None:
    for row in range(len(surprise)):
        if surprise[row] > 0:
            slot, idle = touch(table, mix(entities[row], subjects[row]), clock[row])
            if idle > SPECIALIST_MEMORY_S:
                _begin_episode(table, slot, first_index + row)
            table[slot, _COUNT] += 1
            out.evidence[row] = evidence[row]
            if surprise[row] >= least.surprise and evidence[row] >= least.evidence:
                out.report[row] = _is_news(table, slot, clock[row], evidence[row], _SPECIALIST_GROWTH, CALM_S)
            out.episode[row], out.records[row] = table[slot, _EPISODE], table[slot, _COUNT]
            out.ongoing[row] = table[slot, _REPORTED] > 0
