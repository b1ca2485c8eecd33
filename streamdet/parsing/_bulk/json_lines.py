"""The values at some paths in lines of JSON.

Only what is plain is read: strict JSON, whose wanted values have the expected shape and no escapes.
Any other line is left to the caller, which alone decides what it means.
"""

from collections.abc import Mapping
from enum import IntEnum
from itertools import compress

import numpy as np
import polars as pl

from streamdet.counting._slots import kernel
from streamdet.parsing._bulk.columns import ABSENT, LineBytes, columns_of
from streamdet.parsing._json_objects import FIRST, Path


class Spelling(IntEnum):
    """What may be taken as it is written, besides strings, whole numbers and truth."""

    NOTHING_ELSE = 0
    FRACTIONS = 1
    LISTS = 2


# A node is a key on the way to a wanted value. Node 0 stands for all other keys, and node 1 for the line.
_UNWANTED, _LINE = 0, 1
_PARENT, _KEY_START, _KEY_END, _NEXT, _FIRST_ITEM, _COLUMN, _SPELLING, _MET_IN_ROW = range(8)
_BUCKETS = 1024
_MAX_DEPTH = 32
_MAX_NUMBER_CHARACTERS = 18  # a longer integer may not fit 64 bits
_FRACTIONS, _LISTS = int(Spelling.FRACTIONS), int(Spelling.LISTS)

_QUOTE, _BACKSLASH, _SPACE, _COMMA, _COLON, _ZERO, _POINT, _MINUS, _PLUS = b'"\\ ,:0.-+'
_OBJECT, _LIST, _E, _U, _D = b"{[eud"
_TO_CLOSE, _TO_LOWER = 2, 0x20
_TRUE, _FALSE, _NULL = (int.from_bytes(word) for word in (b"true", b"false", b"null"))
_IS_ESCAPE, _IS_HEX = (
    np.isin(np.arange(256), list(characters)) for characters in (b'"\\/bfnrt', b"0123456789abcdefABCDEF")
)
_FAILED = -1


class JsonScanner:
    def __init__(self, spellings: Mapping[Path, Spelling]) -> None:
        """A path that leads on to another is taken to hold no value of its own."""
        paths = [(), *dict.fromkeys(path[: end + 1] for path in spellings for end in range(len(path)))]
        numbers = {path: number for number, path in enumerate(paths, _LINE)}
        parents = {path[:-1] for path in paths[1:]}
        self._paths = [path for path in spellings if path not in parents]
        self._nodes = nodes = np.zeros((len(paths) + 1, 8), np.int64)
        self._buckets, keys = np.zeros(_BUCKETS, np.int64), bytearray()
        nodes[:, _COLUMN] = -1
        for path in paths[1:]:
            node, parent, key = numbers[path], numbers[path[:-1]], path[-1].encode()
            if path[-1] == FIRST:
                nodes[parent, _FIRST_ITEM] = node
                continue
            bucket = _bucket(np.frombuffer(b'"' + key + b'"', np.uint8), 1, 1 + len(key), parent)
            nodes[node, :_FIRST_ITEM] = parent, len(keys), len(keys) + len(key), self._buckets[bucket]
            self._buckets[bucket] = node
            keys += key
        for column, path in enumerate(self._paths):
            nodes[numbers[path], _COLUMN:_MET_IN_ROW] = column, spellings[path]
        self._keys = np.frombuffer(bytes(keys), np.uint8)

    def read(self, lines: LineBytes, numeric: set[Path]) -> tuple[dict[Path, pl.Series], np.ndarray]:
        """The columns that hold any value, and which lines are plain. The others' cells are null.

        If all lines are plain, the `numeric` columns come as numbers where their values allow it.
        """
        data, size = lines.data, len(lines.spans)
        spans = np.full((len(self._paths), size, 2), ABSENT, np.int32)
        is_plain, is_used = np.empty(size, np.bool_), np.zeros(len(self._paths), np.bool_)
        self._nodes[:, _MET_IN_ROW] = -1
        tree, stack = (self._nodes, self._buckets, self._keys), np.empty((_MAX_DEPTH, 3), np.int64)
        _scan(data, lines.spans, tree, stack, spans, is_used, is_plain)
        if not is_plain.all():
            spans[:, ~is_plain], numeric = ABSENT, set()
        paths = list(compress(self._paths, is_used))
        columns = columns_of(data, spans[is_used], [path in numeric for path in paths])
        return dict(zip(paths, columns, strict=True)), is_plain


@kernel
def _scan(  # noqa: C901 - one state machine, as Numba passes state between functions slowly
    data: np.ndarray,
    lines: np.ndarray,
    tree: tuple[np.ndarray, np.ndarray, np.ndarray],
    stack: np.ndarray,
    spans: np.ndarray,
    is_used: np.ndarray,
    is_plain: np.ndarray,
) -> None:
    """Each line ends in LF, which nothing takes, so no loop needs to look for the end.

    For each object or list that is open, `stack` has its closing byte, its node and its start.
    """
    nodes = tree[0]
    for row in range(len(lines)):
        at, node, depth, last_escape = lines[row, 0], _LINE, 0, -1
        is_good, wants_key, is_plain[row] = data[at] == _OBJECT, False, False
        while is_good:
            if wants_key:
                start = at + 1
                at, escape = _past_string(data, at)
                if at == _FAILED or escape >= 0 or data[np.uint64(at)] != _COLON:
                    break
                node, at = _child(data, start, at - 1, stack[depth - 1, 1], tree), at + 1
                at += data[np.uint64(at)] == _SPACE
            if node != _UNWANTED:
                if nodes[node, _MET_IN_ROW] == row:
                    break
                nodes[node, _MET_IN_ROW] = row
            start, byte, column = at, data[np.uint64(at)], nodes[node, _COLUMN]
            if byte in (_OBJECT, _LIST):
                takes_list = nodes[node, _SPELLING] == _LISTS or nodes[node, _FIRST_ITEM] != _UNWANTED
                is_good = node == _UNWANTED or (
                    takes_list if byte == _LIST else column < 0 and not takes_list
                )
                if not is_good or depth == _MAX_DEPTH:
                    break
                stack[depth, 0], stack[depth, 1], stack[depth, 2] = byte + _TO_CLOSE, node, at
                depth, at = depth + 1, at + 1
                if data[np.uint64(at)] != byte + _TO_CLOSE:
                    wants_key, node = byte == _OBJECT, nodes[node, _FIRST_ITEM]
                    continue
            else:
                is_null = False
                if byte == _QUOTE:
                    at, escape = _past_string(data, at)
                    last_escape, start, end = max(last_escape, escape), start + 1, at - 1
                    is_as_written = escape < 0
                else:
                    at, is_whole, is_null = _past_word(data, at)
                    end, is_as_written = at, is_whole or nodes[node, _SPELLING] == _FRACTIONS
                if at == _FAILED:
                    break
                if node != _UNWANTED and not is_null:
                    if column < 0 or not is_as_written:
                        break
                    spans[column, row, 0], spans[column, row, 1], is_used[column] = start, end, True
            while depth and data[np.uint64(at)] == stack[depth - 1, 0]:
                depth, at = depth - 1, at + 1
                column, start = nodes[stack[depth, 1], _COLUMN], stack[depth, 2]
                if column >= 0:
                    is_good = is_good and last_escape < start
                    spans[column, row, 0], spans[column, row, 1], is_used[column] = start, at, True
            if not depth or data[np.uint64(at)] != _COMMA:
                is_plain[row] = is_good and not depth and at == lines[row, 1]
                break
            at += 1 + (data[np.uint64(at + 1)] == _SPACE)
            wants_key, node = stack[depth - 1, 0] == _OBJECT + _TO_CLOSE, _UNWANTED


@kernel
def _past_string(data: np.ndarray, at: int) -> tuple[int, int]:
    """And the place of its last escape, or -1. Half a surrogate pair is a fault, so all fail here."""
    escape = -1
    if data[np.uint64(at)] != _QUOTE:
        return _FAILED, escape
    while True:
        at += 1
        byte = data[np.uint64(at)]
        if byte == _QUOTE:
            return at + 1, escape
        if byte < _SPACE:
            return _FAILED, escape
        if byte == _BACKSLASH:
            escape, at = at, at + 1
            if data[at] == _U and data[at + 1] | _TO_LOWER != _D:
                for _ in range(4):
                    at += 1
                    if not _IS_HEX[data[at]]:
                        return _FAILED, escape
            elif not _IS_ESCAPE[data[at]]:
                return _FAILED, escape


@kernel
def _past_word(data: np.ndarray, at: int) -> tuple[int, bool, bool]:
    """For a number, truth or null: its end, whether it has only one spelling, and whether it is null."""
    start, word = at, 0
    while ord("a") <= data[np.uint64(at)] <= ord("z") and at < start + 5:
        word, at = word << 8 | data[np.uint64(at)], at + 1
    if word:
        return at if word in (_TRUE, _FALSE, _NULL) else _FAILED, True, word == _NULL
    first = at = at + (data[np.uint64(at)] == _MINUS)
    whole_end = at = _past_digits(data, at)
    is_good = at > first and (data[np.uint64(first)] != _ZERO or at == first + 1)
    if data[np.uint64(at)] == _POINT:
        at = _past_digits(data, at + 1)
        is_good = is_good and at > whole_end + 1
    if is_good and data[np.uint64(at)] | _TO_LOWER == _E:
        first = at + 1 + (data[at + 1] in (_PLUS, _MINUS))
        at = _past_digits(data, first)
        is_good = first < at <= first + 2  # with more, it may be infinite
    is_whole = at == whole_end and first == start and at - start <= _MAX_NUMBER_CHARACTERS
    return at if is_good and at - start < 100 else _FAILED, is_whole, False


@kernel
def _past_digits(data: np.ndarray, at: int) -> int:
    while _ZERO <= data[np.uint64(at)] <= _ZERO + 9:
        at += 1
    return at


@kernel
def _child(data: np.ndarray, start: int, end: int, parent: int, tree: tuple[np.ndarray, ...]) -> int:
    nodes, buckets, keys = tree
    node = buckets[_bucket(data, start, end, parent)]
    while node != _UNWANTED:
        own = nodes[node, _KEY_START]
        if nodes[node, _PARENT] == parent and nodes[node, _KEY_END] - own == end - start:
            at = start
            while at < end and data[np.uint64(at)] == keys[np.uint64(own + at - start)]:
                at += 1
            if at == end:
                break
        node = nodes[node, _NEXT]
    return int(node)


@kernel
def _bucket(data: np.ndarray, start: int, end: int, parent: int) -> int:
    """Of a key that lies between quotes."""
    first, middle, last = (
        data[np.uint64(start)],
        data[np.uint64((start + end) >> 1)],
        data[np.uint64(end - 1)],
    )
    return int((parent * 131 + (end - start) * 61 + first * 31 + middle * 7 + last) & (_BUCKETS - 1))
