"""The engine's memory as named blobs of plain data: JSON and raw arrays, never pickles or models.

Blobs are part of the state directory's format, and their names come from attribute names. Renaming an
attribute that holds state needs a migration; the test that opens a version 1 directory will say so.

No checkpoint writes a hash table whole, which would stall scoring. A delta holds the slots touched since the
last one, and the next stripe of the others. Once the stripes have gone round, the oldest delta can go.
"""

import io
import json
import zlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from streamdet.counting._table import KEY, TOUCHED, is_table, kernel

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


class Ledger:
    """Knows what is already stored, and so what a checkpoint can leave out."""

    def __init__(self) -> None:
        self._saved: dict[str, bytes] = {}
        self._sums: dict[str, int] = {}
        self._tables: dict[str, _Stored] = {}
        self._samples: dict[str, _StoredSample] = {}

    def open(self, saved: Mapping[str, bytes]) -> None:
        self._saved = dict(saved)

    def save_json(self, out: Checkpoint, name: str, value: Any) -> None:
        self._save(out, name, json.dumps(value).encode())

    def load_json(self, name: str) -> Any:
        return json.loads(self._saved.pop(name, b"null"))

    def save_array(self, out: Checkpoint, name: str, array: np.ndarray) -> None:
        self._save(out, name, _packed(array))

    def load_array(self, name: str) -> np.ndarray | None:
        return _unpacked(self._saved.pop(name)) if name in self._saved else None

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
        out.put[name], out.put[_part_name(name, number)] = _packed(indices), _packed(rows)
        now_stored = _StoredSample(indices, (*kept, number), count + len(rows))
        out.notes.append(partial(self._samples.__setitem__, name, now_stored))

    def load_sample(self, name: str) -> np.ndarray | None:
        indices, parts = self.load_array(name), self._take_parts(name)
        self._samples[name] = _StoredSample(parts=tuple(parts))
        if indices is None or not parts:
            return None
        rows = np.concatenate([_unpacked(blob) for blob in parts.values()])
        rows = rows[np.unique(rows["index"], return_index=True)[1]]
        return rows[np.isin(rows["index"], indices)]

    def save_object(self, out: Checkpoint, name: str, owner: object) -> None:
        """Saves the float64 arrays that it holds at any depth, and what has `state` and `restore` methods."""
        for path, part in _parts(name, owner):
            if not isinstance(part, np.ndarray):
                self.save_json(out, path, part.state())
            elif is_table(part):
                self._save_table(out, path, part)
            else:
                self.save_array(out, path, part)

    def load_object(self, name: str, owner: object) -> None:
        """In place. A part that was not saved, or has changed shape, starts empty."""
        for path, part in _parts(name, owner):
            if not isinstance(part, np.ndarray):
                if (state := self.load_json(path)) is not None:
                    part.restore(state)
            elif is_table(part):
                self._load_table(path, part)
            elif (array := self.load_array(path)) is not None and array.shape == part.shape:
                part[...] = array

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
        rows[:, 0], rows[:, 1:] = slots, table[slots]
        out.put[_part_name(name, end)] = _packed(rows)
        out.delete += [_part_name(name, old) for old in stored.ends if old <= end - size]
        kept = (*(old for old in stored.ends if old > end - size), end)
        out.notes.append(partial(self._tables.__setitem__, name, _Stored(rows[:, 1 + TOUCHED].max(), kept)))

    def _load_table(self, name: str, table: np.ndarray) -> None:
        deltas = self._take_parts(name)
        for array in map(_unpacked, deltas.values()):
            if array.shape[1] == table.shape[1] + 1 and array[:, 0].max() < len(table):
                table[array[:, 0].astype(np.int64)] = array[:, 1:]
        self._tables[name] = _Stored(table[:, TOUCHED].max(), tuple(deltas))

    def _take_parts(self, name: str) -> dict[int, bytes]:
        """By number, in order."""
        names = sorted(one for one in self._saved if one.startswith(f"{name}@"))
        return {int(one.rpartition("@")[2]): self._saved.pop(one) for one in names}


@kernel
def _touched_since(table: np.ndarray, since: float) -> np.ndarray:
    slots, count = np.empty(len(table), np.int64), 0
    for slot in range(len(table)):
        slots[count] = slot
        count += (table[slot, KEY] != 0) & (table[slot, TOUCHED] >= since)
    return slots[:count]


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


def _parts(path: str, value: object) -> Iterator[tuple[str, Any]]:
    if isinstance(value, np.ndarray):
        if value.dtype == np.float64:
            yield path, value
        return
    if hasattr(value, "state") and hasattr(value, "restore"):
        yield path, value
    children: Mapping[Any, Any] = {}
    if hasattr(value, "_asdict"):
        children = value._asdict()
    elif isinstance(value, list | tuple):
        children = dict(enumerate(value))
    elif isinstance(value, dict):
        children = value
    elif type(value).__module__.startswith("streamdet._engine."):
        children = vars(value)
    for name, child in children.items():
        yield from _parts(f"{path}/{str(name).lstrip('_')}", child)


def _packed(array: np.ndarray) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()


def _unpacked(blob: bytes) -> np.ndarray:
    array: np.ndarray = np.load(io.BytesIO(blob), allow_pickle=False)
    return array
