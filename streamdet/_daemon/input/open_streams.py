"""Keeps a decoder for each open stream, and turns chunks into batches."""

from __future__ import annotations

import hashlib
import logging
import re
import time
from collections import Counter, OrderedDict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from streamdet._api.errors import UsageError
from streamdet._api.format import Batch, Parsed
from streamdet._api.source import Chunk
from streamdet._daemon.input.decoder import Decoder
from streamdet._daemon.input.line_counts import LineCounts
from streamdet._daemon.input.piece import Piece, Receipt
from streamdet._daemon.input.stream_state import Stream, header_in
from streamdet._state.checkpoints import Bookmark
from streamdet._state.database import to_json

log = logging.getLogger("streamdet")

_SETTLE_S = 0.2
_HEAD_BYTES = 64 << 10
_MAX_HEADERS = 256
_MAX_AWAKE = 1000
_BARE_NUMBER = re.compile(rb"\b\d")  # records have one, and column names do not

_Key = tuple[int, str, int]


class OpenStreams:
    """A stream that has a position is put away as JSON when it ends or is crowded out, as it may go on."""

    def __init__(
        self,
        new_decoder: Callable[[str], Decoder],
        line_counts: LineCounts,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._new_decoder = new_decoder
        self._line_counts = line_counts
        self._clock = clock
        self._open: OrderedDict[_Key, Stream] = OrderedDict()
        self._frozen: dict[tuple[str, int], str] = {}
        self._headers: OrderedDict[str, bytes] = OrderedDict()
        self._sources: Sequence[str] = ()
        self._have_positions: set[str] = set()
        self._receipted = 0, 0, Counter[str]()
        self.formats: list[str] = []

    @property
    def is_settled(self) -> bool:
        return all(stream.fed_at is None for stream in self._open.values())

    def give_receipts(self, sources: Sequence[str], bookmarks: Iterable[Bookmark]) -> None:
        """From now on, and going on from these bookmarks. `sources` has the class name of each source."""
        self._sources = sources
        for one in bookmarks:
            self._have_positions.add(one.source)
            if one.parser:
                self._frozen[one.stream, one.serial] = one.parser
                if (header := header_in(one.parser)) is not None:
                    self._pass_on(one.stream, header)

    def feed(self, source: int, chunk: Chunk) -> Iterator[Piece]:
        key = source, chunk.stream, chunk.serial
        self._line_counts.add_losses(chunk.losses)
        if (stream := self._find(key, chunk)) is None:
            if self._sources and (chunk.position is not None or chunk.last or chunk.losses):
                yield Piece([], receipts=(Receipt(self._bookmark(key, chunk), losses=chunk.losses),))
            return
        if chunk.data:
            if stream.latest.history and not chunk.history:
                yield from self._deliver(key, self._decode(stream, Decoder.settle))  # held lines are history
            stream.latest = replace(chunk, data=b"", last=False)
            stream.has_gap |= chunk.after_gap
            yield from self._deliver(key, self._take(stream, chunk.data))
        else:
            stream.latest = replace(stream.latest, position=chunk.position, losses=chunk.losses)
            yield from () if chunk.last else self._deliver(key, [])
        if chunk.last:
            yield from self._end(key)
        elif stream.decoder is None and chunk.if_unusable == "retry":
            del self._open[key]

    def settle(self, *, everything: bool = False) -> Iterator[Piece]:
        """Have streams give up lines that they have held a while. Call after each round of feeding."""
        cutoff = self._clock() - _SETTLE_S
        for key, stream in list(self._open.items()):
            # A backlog is judged on a full sample, as in replay. A live trickle cannot wait for one.
            is_busy, stream.just_fed = stream.just_fed and stream.latest.backlog, False
            if stream.fed_at is not None and (everything or (stream.fed_at <= cutoff and not is_busy)):
                stream.fed_at = None
                yield from self._deliver(key, self._decode(stream, Decoder.settle))
                if stream.decoder is None and stream.latest.if_unusable == "retry":
                    del self._open[key]

    def pause(self) -> Iterator[Piece]:
        """The files have been read as far as they go. Account for every whole line, and keep any half."""
        for key in list(self._open):
            yield from self._pause(key)

    def rest(self, *, is_live: bool) -> Iterator[Piece]:
        """Put away the files that have been quiet longest, if too many are open."""
        if len(self._open) > _MAX_AWAKE:
            files = [key for key, stream in self._open.items() if stream.latest.position is not None]
            for key in files[:-_MAX_AWAKE]:
                stream = self._open[key]
                yield from (
                    self._deliver(key, self._decode(stream, Decoder.settle)) if is_live else self._pause(key)
                )
                self._frozen[key[1:]] = self._open.pop(key).freeze()

    def _pause(self, key: _Key) -> Iterator[Piece]:
        stream = self._open[key]
        if stream.decoder is None:
            return
        # A new decoder that is restored has no unfinished line, so finishing it leaves that line alone.
        state, name = stream.decoder.state(), stream.latest.stream
        trial = self._new_decoder(name)
        trial.restore(state)
        if state["format"] is None and stream.latest.if_unusable != "fail" and not _count_records(trial, b""):
            return  # it may be a header whose rows are still to come
        stream.decoder = self._new_decoder(name)
        stream.decoder.restore(state)
        batches = self._decode(stream, Decoder.finish)
        if stream.decoder and state["pending_bytes"]:
            log.info("%s: the last line has no newline yet, and waits for the next run", name)
            stream.decoder.feed(stream.last_line[-state["pending_bytes"] :])
        yield from self._deliver(key, batches)

    def _find(self, key: _Key, chunk: Chunk) -> Stream | None:
        if key in self._open:
            self._open.move_to_end(key)
        elif chunk.last and chunk.position is None and not chunk.data:
            self._frozen.pop(key[1:], None)
        elif frozen := self._frozen.get(key[1:]):
            self._open[key] = Stream.thaw(frozen, chunk, self._new_decoder(chunk.stream))
            self._open[key].fed_at = self._clock()
        elif chunk.data:
            header = self._headers.get(chunk.stream, b"")
            self._open[key] = Stream(replace(chunk, data=b""), self._new_decoder(chunk.stream), header)
        return self._open.get(key)

    def _end(self, key: _Key) -> Iterator[Piece]:
        stream = self._open[key]
        may_go_on = stream.latest.position is not None
        before = stream.freeze() if may_go_on else None
        batches = self._decode(stream, Decoder.finish)
        # A header alone may not be recognised. Should rows follow after all, it must still be there.
        frozen = stream.freeze() if may_go_on and stream.head is None else before
        yield from self._deliver(key, batches, frozen, ends=True)
        del self._open[key]
        if frozen:
            self._frozen[key[1:]] = frozen
        else:
            self._frozen.pop(key[1:], None)

    def _deliver(
        self, key: _Key, batches: list[Batch], frozen: str | None = None, *, ends: bool = False
    ) -> Iterator[Piece]:
        stream = self._open[key]
        receipts = (self._receipt(key, frozen, ends),) if self._sources else ()
        if batches or receipts:
            yield Piece(batches, stream.latest.history, stream.latest.backlog, receipts=receipts)

    def _receipt(self, key: _Key, frozen: str | None, ends: bool) -> Receipt:
        stream, line_counts = self._open[key], self._line_counts
        chunk, stream.latest = stream.latest, replace(stream.latest, losses={})
        good, skipped, rejected = self._receipted
        self._receipted = line_counts.good, line_counts.skipped, line_counts.reasons.copy()
        has_position = chunk.position is not None
        return Receipt(
            self._bookmark(
                key, replace(chunk, last=ends), (frozen or stream.freeze()) if has_position else None
            ),
            reading=stream.reading or (_reading(chunk.stream, None) if has_position or chunk.backlog else ""),
            is_replay=chunk.backlog and not has_position,
            ends=ends,
            good=line_counts.good - good,
            skipped=line_counts.skipped - skipped,
            rejected=line_counts.reasons - rejected,
            losses=chunk.losses,
        )

    def _bookmark(self, key: _Key, chunk: Chunk, parser: str | None = None) -> Bookmark | None:
        if chunk.position is None and not (chunk.last and self._sources[key[0]] in self._have_positions):
            return None
        self._have_positions.add(self._sources[key[0]])
        return Bookmark(self._sources[key[0]], chunk.stream, chunk.serial, chunk.position, parser)

    def _take(self, stream: Stream, data: bytes) -> list[Batch]:
        stream.just_fed = True
        if stream.fed_at is None or stream.latest.backlog:
            stream.fed_at = self._clock()
        if stream.inherited_header:
            data = self._with_inherited_header(stream, data)
        if stream.head is not None and data:
            stream.head += data[: _HEAD_BYTES - len(stream.head)]
        if stream.latest.position is not None:
            stream.note_fed(data)
        batches = self._decode(stream, lambda decoder: decoder.feed(data))
        if stream.decoder is None:
            self._line_counts.add_unusable(data.count(b"\n"))
        return batches

    def _with_inherited_header(self, stream: Stream, data: bytes) -> bytes:
        """A writer whose file is rotated under it writes no new header. Then the old one still holds."""
        data = ((stream.head or b"") + data).lstrip(b"\0")
        first_line, newline, _ = data[:_HEAD_BYTES].partition(b"\n")
        if not newline and len(data) < _HEAD_BYTES:
            stream.head = data
            return b""
        header, stream.inherited_header, stream.head = stream.inherited_header, b"", b""
        trial = header + first_line + newline
        if (
            not _BARE_NUMBER.search(first_line)
            or _count_records(self._new_decoder(stream.latest.stream), trial) != 1
        ):
            return data
        stream.borrowed_lines = header.count(b"\n")
        self._line_counts.skipped -= stream.borrowed_lines
        return header + data

    def _decode(self, stream: Stream, step: Callable[[Decoder], Parsed]) -> list[Batch]:
        if (decoder := stream.decoder) is None:
            return []
        try:
            parsed = step(decoder)
        except UsageError as error:
            if stream.latest.if_unusable == "fail":
                raise
            log.warning("%s Leaving it out.", error)
            stream.decoder = None
            return []
        except Exception as error:
            # One client's bytes must not stop the others, whatever they set off in a format plugin.
            # A followed file is not given up: its position stands, and a later run can read on from there.
            if stream.latest.if_unusable == "fail" or stream.latest.position is not None:
                raise
            log.warning("parsing %s failed: %r. Leaving it out.", stream.latest.stream, error)
            stream.decoder = None
            return []
        if decoder.format_name and not stream.announced:
            stream.announced = True
            self._announce(stream.latest, decoder.format_name)
        self._line_counts.add(parsed, stream.place)
        if batches := [batch for batch in parsed.batches if len(batch)]:
            self._note_first_record(stream, batches)
        return batches

    def _announce(self, chunk: Chunk, format_name: str) -> None:
        if format_name not in self.formats:
            self.formats.append(format_name)
            log.info("%s: the format is %s", chunk.stream, format_name)

    def _note_first_record(self, stream: Stream, batches: list[Batch]) -> None:
        if stream.head is None:
            return
        chunk, first = stream.latest, min(batches, key=lambda batch: batch.lines[0])
        *lines, _ = stream.head.split(b"\n", int(first.lines[0]) - 1)
        stream.head = None
        if self._sources and (chunk.position is not None or chunk.backlog):
            stream.reading = _reading(chunk.stream, first.record(0))
        if chunk.serial:  # only a followed file can have a successor
            stream.header = b"".join(line + b"\n" for line in lines)
            self._pass_on(chunk.stream, stream.header)

    def _pass_on(self, name: str, header: bytes) -> None:
        self._headers[name] = header
        self._headers.move_to_end(name)
        if len(self._headers) > _MAX_HEADERS:
            self._headers.popitem(last=False)


def _count_records(decoder: Decoder, data: bytes) -> int:
    try:
        results = [decoder.feed(data), decoder.finish()]
    except UsageError:
        return 0
    return sum(len(batch) for parsed in results for batch in parsed.batches)


def _reading(name: str, first_record: object) -> str:
    """Files in one folder, with names alike up to the first dot and the same first record, are one input."""
    path = Path(name).absolute()
    marks = [str(path.parent), path.name.partition(".")[0], first_record]
    return hashlib.blake2b(to_json(marks).encode(), digest_size=16).hexdigest()
