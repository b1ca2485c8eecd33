"""Reads saved blobs, and writes those that have changed.

No checkpoint writes a hash table whole, which would stall scoring. A delta holds the slots touched since the
last one, and the next stripe of the others. Once the stripes have gone round, the oldest delta can go.
"""

import json
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from streamdet._engine.checkpoint import version_1
from streamdet._engine.checkpoint.arrays import packed, packed_matrix, unpacked
from streamdet.counting._slots import kernel
from streamdet.counting._table import KEY, TOUCHED, Saved, Table

_VERSION = "version"
_MAX_DELTAS = 256
_MAX_SAMPLE_PARTS = 64


@dataclass
class Checkpoint:
    """The changes since the last checkpoint that was committed."""

    put: dict[str, bytes] = field(default_factory=dict)
    delete: list[str] = field(default_factory=list)
    notes: list[Callable[[], None]] = field(default_factory=list, repr=False)

    def committed(self) -> None:
        """Say that it is safely stored. Until then, later checkpoints repeat its changes."""
        for note in self.notes:
            note()


@dataclass(frozen=True)
class _Stored:
    """What the store holds of one table."""

    newest: float = -np.inf
    ends: tuple[int, ...] = ()
    """Where each delta's stripe ends, which is also the delta's number."""


@dataclass(frozen=True)
class _StoredSample:
    indices: np.ndarray | None = None
    """None if it must be saved whole."""
    parts: tuple[int, ...] = ()
    rows: int = 0


class Store:
    """Knows what is already stored, and so what a checkpoint can leave out."""

    def __init__(self) -> None:
        self._saved: dict[str, bytes] = {}
        self._sums: dict[str, int] = {}
        self._tables: dict[str, _Stored] = {}
        self._samples: dict[str, _StoredSample] = {}
        self._upgrade: Checkpoint | None = None
        self.open({})

    def open(self, saved: Mapping[str, bytes]) -> None:
        """Blobs of an older version are upgraded, and stored so with the next checkpoint."""
        self._saved, self._upgrade = dict(saved), None
        if _VERSION not in saved:
            self._saved = version_1.upgraded(saved) | {_VERSION: b"2"}
            put = {name: blob for name, blob in self._saved.items() if saved.get(name) != blob}
            self._upgrade = Checkpoint(put, [name for name in saved if name not in self._saved])
        del self._saved[_VERSION]

    def finish(self, out: Checkpoint) -> Checkpoint:
        """Call last, for each checkpoint."""
        if not (upgrade := self._upgrade):
            return out
        deleted = set(out.delete)
        put = {name: blob for name, blob in upgrade.put.items() if name not in deleted} | out.put
        delete = [*upgrade.delete, *(name for name in out.delete if name not in upgrade.put)]
        return Checkpoint(put, delete, [*out.notes, partial(setattr, self, "_upgrade", None)])

    def save_json(self, out: Checkpoint, name: str, value: Any) -> None:
        self._save(out, name, json.dumps(value).encode())

    def load_json(self, name: str) -> Any:
        return json.loads(self._saved.pop(name, b"null"))

    def load_each(self, prefix: str) -> list[Any]:
        """The JSON of all whose names begin so."""
        return [self.load_json(name) for name in sorted(self._saved) if name.startswith(prefix)]

    def save_array(self, out: Checkpoint, name: str, array: np.ndarray) -> None:
        self._save(out, name, packed(array))

    def load_array(self, name: str) -> np.ndarray | None:
        return unpacked(self._saved.pop(name)) if name in self._saved else None

    def save_sample(self, out: Checkpoint, name: str, rows: np.ndarray) -> None:
        """For rows that come and go, but never change. Each has an `index` of its own, and they ascend."""
        stored, indices = self._samples.get(name, _StoredSample()), rows["index"].copy()
        number, kept, count = max(stored.parts, default=0) + 1, stored.parts, stored.rows
        if stored.indices is None or len(kept) >= _MAX_SAMPLE_PARTS or count > 2 * len(rows):
            out.delete += [_part_name(name, old) for old in kept]
            kept, count = (), 0
        elif np.array_equal(indices, stored.indices):
            return
        else:
            rows = rows[~np.isin(indices, stored.indices, assume_unique=True)]
        out.put[name], out.put[_part_name(name, number)] = packed(indices), packed(rows)
        now_stored = _StoredSample(indices, (*kept, number), count + len(rows))
        out.notes.append(partial(self._samples.__setitem__, name, now_stored))

    def rewrite_sample(self, name: str) -> None:
        """Its rows have changed after all, so it is saved whole next time."""
        self._samples[name] = _StoredSample(parts=self._samples.get(name, _StoredSample()).parts)

    def load_sample(self, name: str) -> np.ndarray | None:
        indices, parts = self.load_array(name), self._take_parts(name)
        self._samples[name] = _StoredSample(parts=tuple(parts))
        if indices is None or not parts:
            return None
        rows = np.concatenate([unpacked(blob) for blob in parts.values()])
        rows = rows[np.unique(rows["index"], return_index=True)[1]]
        return rows[np.isin(rows["index"], indices)]

    def save(self, out: Checkpoint, name: str, part: Saved | np.ndarray) -> None:
        if isinstance(part, np.ndarray):
            self.save_array(out, name, part)
        elif isinstance(part, Table):
            if part.is_used:
                self._save_table(out, name, part.rows)
        else:
            if (state := part.state()) is not None:
                self.save_json(out, name, state)
            for inner, one in part.parts().items():
                self.save(out, f"{name}/{inner}", one)

    def save_tables(self, out: Checkpoint, name: str, part: Saved | np.ndarray) -> None:
        """Only the hash tables in it. These blobs have new names, so they replace nothing."""
        if isinstance(part, Table):
            self.save(out, name, part)
        elif isinstance(part, Saved):
            for inner, one in part.parts().items():
                self.save_tables(out, f"{name}/{inner}", one)

    def load(self, name: str, part: Saved | np.ndarray) -> None:
        """In place. A part that was not saved, or has changed shape, starts empty."""
        if isinstance(part, np.ndarray):
            if (array := self.load_array(name)) is not None and array.shape == part.shape:
                part[...] = array
        elif isinstance(part, Table):
            self._load_table(name, part)
        else:
            if (state := self.load_json(name)) is not None:
                part.restore(state)
            for inner, one in part.parts().items():
                self.load(f"{name}/{inner}", one)

    def _save(self, out: Checkpoint, name: str, blob: bytes) -> None:
        checksum = zlib.crc32(blob)
        if self._sums.get(name) != checksum:
            # Forgotten at once: if this checkpoint fails, what the store holds is anyone's guess.
            self._sums.pop(name, None)
            out.put[name] = blob
            out.notes.append(lambda: self._sums.update({name: checksum}))

    def _save_table(self, out: Checkpoint, name: str, table: np.ndarray) -> None:
        stored, size = self._tables.get(name, _Stored()), len(table)
        touched = _touched_since(table, stored.newest)
        if not len(touched):
            return
        # As wide as the changes, so that the deltas of one turn hold at most twice the table.
        start = stored.ends[-1] if stored.ends else 0
        end = start + max(len(touched), -(-size // _MAX_DELTAS))
        slots = _with_stripe(table, touched, start, end)
        rows = np.empty((len(slots), 1 + table.shape[1]))
        newest = _copy_slots(table, slots, rows)
        out.put[_part_name(name, end)] = packed_matrix(rows)
        out.delete += [_part_name(name, old) for old in stored.ends if old <= end - size]
        kept = (*(old for old in stored.ends if old > end - size), end)
        out.notes.append(partial(self._tables.__setitem__, name, _Stored(newest, kept)))

    def _load_table(self, name: str, part: Table) -> None:
        if not (deltas := self._take_parts(name)):
            return
        table = part.rows
        for array in map(unpacked, deltas.values()):
            if array.shape[1] == table.shape[1] + 1 and array[:, 0].max() < len(table):
                table[array[:, 0].astype(np.int64)] = array[:, 1:]
        self._tables[name] = _Stored(table[:, TOUCHED].max(), tuple(deltas))

    def _take_parts(self, name: str) -> dict[int, bytes]:
        """By number, in order."""
        names = sorted(one for one in self._saved if one.startswith(f"{name}@"))
        return {int(one.rpartition("@")[2]): self._saved.pop(one) for one in names}


def _touched_since(table: np.ndarray, since: float) -> np.ndarray:
    slots = np.empty(len(table), np.int64)
    return slots[: _list_touched(table, since, slots)]


@kernel
def _list_touched(table: np.ndarray, since: float, slots: np.ndarray) -> int:
    count = 0
    for slot in range(len(table)):
        slots[count] = slot
        count += (table[slot, KEY] != 0) & (table[slot, TOUCHED] >= since)
    return count


@kernel
def _copy_slots(table: np.ndarray, slots: np.ndarray, rows: np.ndarray) -> float:
    """Each after its number. Returns when the latest was touched."""
    newest = -np.inf
    for row in range(len(slots)):
        rows[row, 0], newest = slots[row], max(newest, table[slots[row], TOUCHED])
        for column in range(table.shape[1]):
            rows[row, 1 + column] = table[slots[row], column]
    return newest


def _with_stripe(table: np.ndarray, slots: np.ndarray, start: int, end: int) -> np.ndarray:
    """These slots, and those in use from `start` to `end`, which count round and round the table."""
    stripe = np.arange(start, end) % len(table)
    is_wanted = np.zeros(len(table), bool)
    is_wanted[stripe] = table[stripe, KEY] != 0
    is_wanted[slots] = True
    return np.flatnonzero(is_wanted)


def _part_name(name: str, number: int) -> str:
    return f"{name}@{number:016}"


def as_key(plain: Any) -> Any:
    """JSON turned a tuple into a list; this turns it back."""
    return tuple(map(as_key, plain)) if isinstance(plain, list) else plain
