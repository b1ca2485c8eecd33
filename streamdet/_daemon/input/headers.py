"""A writer whose file is rotated under it writes no new header. Then the old one still holds."""

from __future__ import annotations

import re
from collections import OrderedDict
from collections.abc import Callable

from streamdet._api.errors import UsageError
from streamdet._daemon.input.decoder import Decoder
from streamdet._daemon.input.piece import StreamKey
from streamdet._daemon.input.stream_state import Stream

HEAD_BYTES = 64 << 10

_MAX_NAMES = 256
_BARE_NUMBER = re.compile(rb"\b\d")  # records have one, and column names do not


class Headers:
    """The latest header under each stream name."""

    def __init__(self) -> None:
        self._by_name: OrderedDict[str, bytes] = OrderedDict()
        self._reserved: dict[StreamKey, bytes] = {}

    def pass_on(self, name: str, header: bytes) -> None:
        self._by_name[name] = header
        self._by_name.move_to_end(name)
        if len(self._by_name) > _MAX_NAMES:
            self._by_name.popitem(last=False)

    def inherited(self, key: StreamKey) -> bytes:
        return self._reserved.get(key, self._by_name.get(key[1], b""))

    def reserve(self, key: StreamKey) -> None:
        """This stream gets its predecessor's header, even if a merge opens its successor first."""
        self._reserved[key] = self.inherited(key)

    def release(self, key: StreamKey) -> None:
        self._reserved.pop(key, None)


def with_inherited_header(stream: Stream, data: bytes, new_decoder: Callable[[str], Decoder]) -> bytes:
    """The stream's first bytes, after the old header if they need it. Nothing until a line is whole."""
    data = ((stream.head or b"") + data).lstrip(b"\0")
    first_line, newline, _ = data[:HEAD_BYTES].partition(b"\n")
    if not newline and len(data) < HEAD_BYTES:
        stream.head = data
        return b""
    header, stream.inherited_header, stream.head = stream.inherited_header, b"", b""
    trial = header + first_line + newline
    if not _BARE_NUMBER.search(first_line) or count_records(new_decoder(stream.latest.stream), trial) != 1:
        return data
    stream.borrowed_lines = header.count(b"\n")
    return header + data


def count_records(decoder: Decoder, data: bytes) -> int:
    try:
        results = [decoder.feed(data), decoder.finish()]
    except UsageError:
        return 0
    return sum(len(batch) for parsed in results for batch in parsed.batches)
