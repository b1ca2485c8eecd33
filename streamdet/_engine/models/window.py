"""The sliding window, held as two bounded random samples: one to fit on, one to rank against.

Each row draws a lottery number from the seed and its place in the stream, and a sample is the rows in
the window with the lowest numbers. So a sample never depends on how the stream was cut into batches.
"""

from collections import deque
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from streamdet._engine.features.rows import Rows
from streamdet._engine.settings import Span
from streamdet.counting._slots import kernel, mix

_FIT_ROWS = 1024
_REFERENCE_ROWS = 4096
_SLICES = 8
# For the fit, a row's chance falls with its entity's activity to this power, so that quiet hosts are seen.
_FIT_FAIRNESS = 0.5
_PACE_S = 600.0
_LEAST_CROWD = 100.0
_LEAST_OTHERS = 3.0


@dataclass(frozen=True)
class Draw:
    """The window at one moment. `fit` and `reference` share no row, and both are oldest first."""

    fit: np.ndarray
    fit_indices: np.ndarray
    reference: np.ndarray


class Window:
    def __init__(self, span: Span, columns: int, least_rows: int, seed: int) -> None:
        self._by_records = span.unit == "records"
        self._seed = seed
        self._now = 0.0
        self.pace = np.zeros(3)
        row_type = np.dtype(
            [("number", "f8"), ("index", "i8"), ("position", "f8"), ("row", "f4", (columns,))]
        )
        self._fit = Sample(_FIT_ROWS, span.amount, least_rows, row_type)
        self._reference = Sample(_REFERENCE_ROWS, span.amount, least_rows, row_type)
        self.samples = {"fit": self._fit, "reference": self._reference}

    def add(self, rows: Rows, first_index: int, welcome: np.ndarray) -> None:
        indices = np.arange(first_index, first_index + len(welcome))
        positions = indices.astype(np.float64) if self._by_records else rows.clock
        self._now = positions[-1]
        numbers, for_fit = lottery(self._seed, first_index, len(welcome))
        # Thinned as well as weighted, since weights do nothing until a sample is full.
        crowding = np.empty(len(welcome))
        _measure_crowding(self.pace, rows.clock, rows.activity, rows.concern < 1, crowding)
        welcome = welcome & (-np.expm1(-numbers) * crowding <= 1)
        numbers *= crowding
        numbers[for_fit] *= rows.activity[for_fit] ** _FIT_FAIRNESS
        for sample, side in ((self._fit, for_fit), (self._reference, ~for_fit)):
            chosen = np.flatnonzero(side & welcome)
            sample.add(numbers[chosen], indices[chosen], positions[chosen], rows.matrix, chosen)

    def draw(self) -> Draw:
        fit, reference = self._fit.draw(self._now), self._reference.draw(self._now)
        return Draw(np.ascontiguousarray(fit["row"]), fit["index"], np.ascontiguousarray(reference["row"]))

    def held(self) -> dict[str, np.ndarray]:
        """The present samples, for `refill`."""
        return {side: sample.draw(self._now) for side, sample in self.samples.items()}

    def refill(self, held: dict[str, np.ndarray], columns: list[int], seen: int, now: float) -> None:
        """`columns` says where each of the present features is in the held rows. One at -1 is zero."""
        self._now = seen if self._by_records else now
        for sample, rows in ((self._fit, held["fit"]), (self._reference, held["reference"])):
            # The window may have been counted in the other unit when these were saved.
            positions = (
                rows["index"].astype(np.float64) if self._by_records else rows["position"].clip(0, now)
            )
            matrix = np.pad(rows["row"], ((0, 0), (0, 1)))[:, columns]
            sample.add(rows["number"], rows["index"], positions, matrix, np.arange(len(rows)))

    def fill(self, columns: list[int], values: np.ndarray) -> None:
        """Gives every row, in these columns, one of the rows of `values`."""
        for sample in self.samples.values():
            for part in sample.parts():
                part["row"][:, columns] = values[part["index"] % len(values)]


@dataclass
class _Slice:
    number: float
    parts: list[np.ndarray] = field(default_factory=list)
    held: int = 0
    offered: int = 0
    cutoff: float = np.inf


class Sample:
    """The lowest-numbered rows of each eighth of the window, so that old ones can expire."""

    def __init__(self, size: int, length: float, least_rows: int, row_type: np.dtype) -> None:
        self._size, self._length, self._least_rows, self._row_type = size, length, least_rows, row_type
        self._slices: deque[_Slice] = deque()

    def add(
        self,
        numbers: np.ndarray,
        indices: np.ndarray,
        positions: np.ndarray,
        matrix: np.ndarray,
        at: np.ndarray,
    ) -> None:
        slice_numbers = positions // (self._length / _SLICES)
        start = 0
        while start < len(numbers):
            end = int(np.searchsorted(slice_numbers, slice_numbers[start], "right"))
            current = self._slice(slice_numbers[start])
            current.offered += end - start
            kept = start + np.flatnonzero(numbers[start:end] < current.cutoff)
            part = np.empty(len(kept), self._row_type)
            part["number"], part["index"], part["position"] = numbers[kept], indices[kept], positions[kept]
            part["row"] = matrix[at[kept]]
            self._keep(current, part)
            start = end

    def draw(self, now: float) -> np.ndarray:
        for piece in self._slices:
            self._compact(piece)
        held = self._joined([piece.parts[0] for piece in self._slices])
        expired = int(np.searchsorted(held["position"], now - self._length, "right"))
        # After a long silence, stale rows are better than none.
        return _lowest(held[min(expired, max(len(held) - self._least_rows, 0)) :], self._size)

    def parts(self) -> list[np.ndarray]:
        return [part for piece in self._slices for part in piece.parts]

    def whole(self) -> tuple[list[Any], np.ndarray]:
        """Every slice and every row, drawn or not, for `restore_whole`."""
        slices = [(one.number, one.held, one.offered, one.cutoff) for one in self._slices]
        return slices, self._joined(self.parts())

    def restore_whole(self, slices: list[Any], rows: np.ndarray) -> None:
        self._slices.clear()
        for number, held, offered, cutoff in slices:
            self._slices.append(_Slice(number, [rows[:held]], held, offered, cutoff))
            rows = rows[held:]

    def _slice(self, number: float) -> _Slice:
        slices = self._slices
        if not slices or slices[-1].number != number:
            while (
                slices
                and slices[0].number < number - _SLICES
                and sum(piece.offered for piece in slices) - slices[0].offered >= self._least_rows
            ):
                slices.popleft()
            slices.append(_Slice(number))
        return slices[-1]

    def _keep(self, piece: _Slice, part: np.ndarray) -> None:
        if len(part):
            piece.parts.append(part)
            piece.held += len(part)
        if piece.held > 2 * self._size:
            self._compact(piece)

    def _compact(self, piece: _Slice) -> None:
        if len(piece.parts) != 1 or piece.held > self._size:
            piece.parts = [_lowest(self._joined(piece.parts), self._size)]
            piece.held = len(piece.parts[0])
            if piece.held == self._size:
                piece.cutoff = piece.parts[0]["number"].max()

    def _joined(self, parts: list[np.ndarray]) -> np.ndarray:
        # As plain bytes: numpy joins structured arrays field by field, several times slower.
        return np.concatenate([np.empty(0, np.uint8), *(part.view(np.uint8) for part in parts)]).view(
            self._row_type
        )


def _lowest(held: np.ndarray, size: int) -> np.ndarray:
    if len(held) <= size:
        return held
    return held.take(np.sort(np.argpartition(held["number"], size)[:size]))


@kernel
def _measure_crowding(
    pace: np.ndarray, clock: np.ndarray, activity: np.ndarray, is_noise: np.ndarray, crowding: np.ndarray
) -> None:
    """By how much each row's entity, or the Internet's noise as a whole, outnumbers everyone else.

    Dividing a row's chance by this leaves no such crowd more than half of a sample. `pace` holds the last
    clock reading, and fading counts of all rows and of noise.
    """
    for row in range(len(clock)):
        fade = np.exp((pace[0] - clock[row]) / _PACE_S)
        pace[0], pace[1], pace[2] = clock[row], pace[1] * fade + 1, pace[2] * fade + is_noise[row]
        crowd = pace[2] if is_noise[row] else activity[row]
        others = pace[1] - crowd
        crowding[row] = max(crowd / max(others, _LEAST_CROWD), 1.0) if others > _LEAST_OTHERS else 1.0


def lottery(seed: int, first_index: int, size: int) -> tuple[np.ndarray, np.ndarray]:
    """For each place in the stream, an exponential number and a coin that comes up once in each pair."""
    numbers, coins = np.empty(size), np.empty(size, np.bool_)
    _draw_lots(seed, first_index, numbers, coins)
    return numbers, coins


@kernel
def _draw_lots(seed: int, first_index: int, numbers: np.ndarray, coins: np.ndarray) -> None:
    stream = mix(seed, 1)
    for row in range(len(numbers)):
        index = first_index + row
        numbers[row] = -np.log(mix(stream, index) / 2.0**52)
        coins[row] = ((mix(stream + 1, index >> 1) >> 1) ^ index) & 1 == 1
