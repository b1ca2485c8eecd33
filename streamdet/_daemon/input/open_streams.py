"""Keeps a decoder for each open stream, and turns chunks into batches."""

from __future__ import annotations

import logging
import time
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from streamdet._api.errors import UsageError
from streamdet._api.format import Batch, Parsed
from streamdet._api.source import Chunk
from streamdet._daemon.input.decoder import Decoder
from streamdet._daemon.input.framing import in_portions
from streamdet._daemon.input.headers import HEAD_BYTES, Headers, count_records, with_inherited_header
from streamdet._daemon.input.line_counts import LineCounts
from streamdet._daemon.input.piece import Piece, StreamKey
from streamdet._daemon.input.stream_state import Stream, header_in
from streamdet._daemon.input.understanding import ENOUGH_LINES
from streamdet._daemon.input.updates import Updates, reading_of
from streamdet._state.checkpoints import Bookmark

log = logging.getLogger("streamdet")

_SETTLE_S = 0.2
_MAX_AWAKE = 1000
_MAX_WAITING_BYTES = 32 << 20  # of all clients together; 600 of them can each have a line of 50 KiB
_MAX_NOT_UNDERSTOOD = 20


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
        self._open: OrderedDict[StreamKey, Stream] = OrderedDict()
        self._frozen: dict[tuple[str, int], str] = {}
        self._headers = Headers()
        self._updates: Updates | None = None
        self.merging: set[StreamKey] = set()
        """These are settled only by `caught_up`, so that no timer has a say in the merged order."""
        self.formats: list[str] = []
        self.not_understood: dict[str, str] = {}
        """What has been said of streams, by their names."""
        self._is_trial = False

    @property
    def is_settled(self) -> bool:
        return all(stream.fed_at is None for stream in self._open.values())

    def give_updates(self, sources: Sequence[str], bookmarks: Sequence[Bookmark]) -> None:
        """From now on, and going on from these bookmarks. `sources` has the class name of each source."""
        self._updates = Updates(sources, bookmarks, self._line_counts)
        for one in bookmarks:
            if one.parser:
                self._frozen[one.stream, one.serial] = one.parser
                if (header := header_in(one.parser)) is not None:
                    self._headers.pass_on(one.stream, header)

    def feed(self, source: int, chunk: Chunk) -> Iterator[Piece]:
        key = source, chunk.stream, chunk.serial
        self._line_counts.add_losses(chunk.losses)
        if (stream := self._find(key, chunk)) is None:
            if self._updates and (chunk.position is not None or chunk.last or chunk.losses):
                yield Piece([], updates=(self._updates.without_lines(key, chunk),))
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

    def preview(self, key: StreamKey, chunks: Iterable[Chunk]) -> Iterator[Piece]:
        """What feeding these would give. Nothing is counted, and the stream stays where it is."""
        trial = OpenStreams(self._new_decoder, LineCounts())
        trial._headers, trial._is_trial = self._headers, True
        if frozen := self._frozen.get(key[1:]):
            trial._frozen[key[1:]] = frozen
        else:
            self._headers.reserve(key)
        for chunk in chunks:
            yield from trial.feed(key[0], chunk)
        yield from trial.settle(everything=True)

    def bookmark(self, key: StreamKey, position: Any) -> Bookmark | None:
        """For a stream that stands at this position, if positions are kept."""
        if not self._updates or position is None:
            return None
        chunk = Chunk(key[1], b"", serial=key[2], position=position)
        parser = self._open[key].freeze() if key in self._open else self._frozen.get(key[1:])
        return self._updates.bookmark(key, chunk, parser or self._new_stream(key, chunk).freeze())

    def caught_up(self, key: StreamKey, *, for_now: bool) -> Iterator[Piece]:
        """A file's backlog has been read. `for_now` says that the rest is left to a later run."""
        self._headers.release(key)
        if key in self._open and for_now:
            yield from self._pause(key)
            self._frozen[key[1:]] = self._open.pop(key).freeze()
        elif key in self._open:
            yield from self._deliver(key, self._decode(self._open[key], Decoder.settle))

    def settle(self, *, everything: bool = False) -> Iterator[Piece]:
        """Have streams give up lines that they have held a while. Call after each round of feeding."""
        cutoff = self._clock() - _SETTLE_S
        for key, stream in self._not_merging():
            # A backlog is judged on a full sample, as in replay. A live trickle cannot wait for one.
            is_busy, stream.just_fed = stream.just_fed and stream.latest.backlog, False
            if stream.fed_at is not None and (everything or (stream.fed_at <= cutoff and not is_busy)):
                stream.fed_at = None
                yield from self._deliver(key, self._decode(stream, Decoder.settle))
                if stream.decoder is None and stream.latest.if_unusable == "retry":
                    del self._open[key]

    def pause(self) -> Iterator[Piece]:
        """The files have been read as far as they go. Account for every whole line, and keep any half."""
        for key, _ in self._not_merging():
            yield from self._pause(key)

    def rest(self, *, is_live: bool) -> Iterator[Piece]:
        """Put away the files that have been quiet longest, if too many are open."""
        yield from self._relieve()
        if len(self._open) > _MAX_AWAKE:
            files = [key for key, stream in self._not_merging() if stream.latest.position is not None]
            for key in files[:-_MAX_AWAKE]:
                stream = self._open[key]
                yield from (
                    self._deliver(key, self._decode(stream, Decoder.settle)) if is_live else self._pause(key)
                )
                self._frozen[key[1:]] = self._open.pop(key).freeze()

    def _relieve(self) -> Iterator[Piece]:
        """If clients that stall hold too much between them, those that hold the most let go of it."""
        waiting = {
            key: stream.decoder.waiting_bytes
            for key, stream in self._not_merging()
            if stream.decoder and stream.latest.position is None
        }
        while sum(waiting.values()) > _MAX_WAITING_BYTES:
            del waiting[key := max(waiting, key=waiting.__getitem__)]
            yield from self._deliver(key, self._decode(self._open[key], Decoder.stop_waiting))

    def _not_merging(self) -> list[tuple[StreamKey, Stream]]:
        return [(key, stream) for key, stream in self._open.items() if key not in self.merging]

    def _pause(self, key: StreamKey) -> Iterator[Piece]:
        stream = self._open[key]
        if stream.decoder is None:
            return
        # A new decoder that is restored has no unfinished line, so finishing it leaves that line alone.
        state, name = stream.decoder.state(), stream.latest.stream
        trial = self._new_decoder(name)
        trial.restore(state)
        if state["format"] is None and not stream.must_be_usable and not count_records(trial, b""):
            return  # it may be a header whose rows are still to come
        stream.decoder = self._new_decoder(name)
        stream.decoder.restore(state)
        batches = self._decode(stream, Decoder.finish)
        if stream.decoder and state["pending_bytes"]:
            log.info("%s: the last line has no newline yet, and waits for the next run", name)
            stream.decoder.feed(stream.last_line[-state["pending_bytes"] :])
        yield from self._deliver(key, batches)

    def _find(self, key: StreamKey, chunk: Chunk) -> Stream | None:
        if key in self._open:
            self._open.move_to_end(key)
        elif chunk.last and chunk.position is None and not chunk.data:
            self._frozen.pop(key[1:], None)
        elif frozen := self._frozen.get(key[1:]):
            self._open[key] = Stream.thaw(frozen, chunk, self._new_decoder)
            self._open[key].fed_at = self._clock()
        elif chunk.data:
            self._open[key] = self._new_stream(key, chunk)
        return self._open.get(key)

    def _new_stream(self, key: StreamKey, chunk: Chunk) -> Stream:
        return Stream(replace(chunk, data=b""), self._new_decoder(chunk.stream), self._headers.inherited(key))

    def _end(self, key: StreamKey) -> Iterator[Piece]:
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
        self, key: StreamKey, batches: list[Batch], frozen: str | None = None, *, ends: bool = False
    ) -> Iterator[Piece]:
        stream = self._open[key]
        updates = (self._updates.of(key, stream, frozen, ends=ends),) if self._updates else ()
        if batches or updates:
            batches = [replace(batch, stream_of=lambda _: key[1]) for batch in batches]
            yield Piece(batches, stream.latest.history, stream.latest.backlog, updates=updates)

    def _take(self, stream: Stream, data: bytes) -> list[Batch]:
        stream.just_fed = True
        if stream.fed_at is None or stream.latest.backlog:
            stream.fed_at = self._clock()
        if stream.inherited_header:
            data = with_inherited_header(stream, data, self._new_decoder)
            self._line_counts.skipped -= stream.borrowed_lines
        if stream.head is not None and data:
            stream.head += data[: HEAD_BYTES - len(stream.head)]
        if stream.latest.position is not None:
            stream.note_fed(data)
        batches = []
        for portion in in_portions(data):
            batches += self._decode(stream, partial(Decoder.feed, data=portion))
            if stream.decoder is None:
                self._line_counts.add_unusable(portion.count(b"\n"))
        return batches

    def _decode(self, stream: Stream, step: Callable[[Decoder], Parsed]) -> list[Batch]:
        if (decoder := stream.decoder) is None:
            return []
        try:
            parsed = step(decoder)
        except UsageError as error:
            if stream.must_be_usable:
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
        if batches := [batch for batch in parsed.batches if len(batch)]:
            self._note_first_record(stream, batches)
        parsed.batches = stream.unscored(batches)
        self._line_counts.add(parsed, stream.place)
        stream.understanding.add(parsed)
        if stream.understanding.lines >= ENOUGH_LINES or step in (Decoder.settle, Decoder.finish):
            self._judge(stream, decoder.format_name)
        return parsed.batches

    def _judge(self, stream: Stream, format_name: str | None) -> None:
        name, said = stream.latest.stream, self.not_understood
        problem = stream.understanding.problem(name, format_name)
        if problem and not self._is_trial and name not in said and len(said) < _MAX_NOT_UNDERSTOOD:
            said[name] = problem
            log.warning("%s", problem)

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
        if self._updates and (chunk.position is not None or chunk.backlog):
            stream.reading = reading_of(chunk.stream, first.record(0))
        if chunk.serial:  # only a followed file can have a successor
            stream.header = b"".join(line + b"\n" for line in lines)
            self._headers.pass_on(chunk.stream, stream.header)
