"""Reads and parses on threads of their own, a bounded way ahead of the scoring.

    readers -> Inbox -> parser -> queue of pieces -> whoever iterates

While files are being merged, the parser's thread reads them itself, as only it knows which is behind.
"""

from __future__ import annotations

import queue
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from streamdet._api.errors import UsageError
from streamdet._api.source import Chunk, Source
from streamdet._daemon.config.schema import Config
from streamdet._daemon.config.secrets import with_secrets
from streamdet._daemon.hangs.watchdog import watchdog
from streamdet._daemon.input.catch_up import CatchUp
from streamdet._daemon.input.decoder_setup import new_decoder
from streamdet._daemon.input.gathering import gathered
from streamdet._daemon.input.line_counts import LineCounts
from streamdet._daemon.input.open_streams import OpenStreams
from streamdet._daemon.input.piece import Piece, StreamUpdate
from streamdet._daemon.input.readers import Readers, open_all
from streamdet._daemon.plugins.registry import Registry, accepting
from streamdet._daemon.process import Failure
from streamdet._state.checkpoints import Bookmark
from streamdet._text.amounts import counted

_TICK_S = 0.1
_IDLE_TICK_S = 0.25  # waking up is most of what an idle daemon costs
_IDLE_PARSER_S = 1.0
_QUEUED_PIECES = 1


class Intake:
    """Followed sources are read side by side. Finished ones are read in order, so that replay repeats.

    With `merge`, what the files hold at the start comes first, in the order of event time.
    """

    def __init__(
        self,
        specs: Sequence[str],
        config: Config,
        registry: Registry,
        *,
        follow: bool = False,
        from_start: bool = True,
        merge: bool = False,
    ) -> None:
        def new_source(spec: str) -> Source:
            cls = accepting(registry.sources, spec)
            options = with_secrets(config.sources.get(cls.name), f"sources.{cls.name}")
            return cls(spec, options, follow=follow, from_start=from_start)

        self._sources = [new_source(spec) for spec in (dict.fromkeys(specs) if follow else specs)]
        self.follows = follow
        self.acknowledging = [one for one in self._sources if type(one).acknowledge is not Source.acknowledge]
        self._merges = merge
        self._readers = Readers(self._sources, self._fail, side_by_side=follow)
        self._updates: list[StreamUpdate] = []
        self._is_resumable = self._has_resumed = False
        self._pieces: queue.Queue[Piece | None] = queue.Queue(_QUEUED_PIECES)
        self._abandoned, self._was_taken = threading.Event(), threading.Event()
        self._has_backlog = False
        self._error: Exception | None = None
        self.line_counts = LineCounts()
        self.streams = OpenStreams(
            partial(new_decoder, config=config, registry=registry, roles=config.roles()), self.line_counts
        )

    def give_updates(self, bookmarks: Sequence[Bookmark] | None) -> None:
        """Call before entering. With bookmarks, even none, sources keep positions and go on from these."""
        self.streams.give_updates([source.name for source in self._sources], bookmarks or ())
        if bookmarks is not None:
            self._is_resumable, self._has_resumed = True, any(one.parser for one in bookmarks)
            for source in self._sources:
                source.resume([one.position for one in bookmarks if one.source == source.name])

    def keep_positions_in_memory(self) -> None:
        """In place of `give_updates`, for a `watch` without a state directory."""
        if self.acknowledging:
            self.give_updates(None)
        for source in self.acknowledging:
            source.resume([])

    def __enter__(self) -> Intake:
        self._opened = open_all(self._sources)
        files = [source.backlog_files() if self._merges else () for source in self._sources]
        self._catch_up = None
        if sum(map(len, files)) > 1:
            for_now = self._is_resumable and not self.follows
            self._catch_up = CatchUp(self._sources, files, self.streams, for_now=for_now)
        self._opened.enter_context(watchdog)
        self._parser = threading.Thread(target=self._parse, name="parser", daemon=True)
        self._parser.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._abandoned.set()
        self.stop()
        deadline = time.monotonic() + 1
        if self._catch_up:  # the parser may be reading
            self._parser.join(1)
        self._readers.join(deadline)
        self._opened.close()

    def __iter__(self) -> Iterator[Piece]:
        """Yields an empty piece several times a second while nothing comes."""
        wait_s = _TICK_S
        while True:
            try:
                piece, wait_s = self._pieces.get(timeout=wait_s), _TICK_S
                self._was_taken.set()
            except queue.Empty:
                if watchdog.deadlock and not self.follows:
                    raise Failure(f"{watchdog.deadlock}.") from None
                piece, wait_s = Piece([], backlog=self._has_backlog), _IDLE_TICK_S
            if piece is None:
                break
            yield piece
        self.line_counts.report()
        if self._error:
            raise self._error

    def stop(self) -> None:
        """Read no more. Iteration ends after what has already been read."""
        self._readers.stop()

    def unread_bytes(self) -> int | None:
        known = [size for source in self._sources if (size := source.unread_bytes()) is not None]
        return sum(known) if known else None

    def _progress(self) -> float | None:
        known = [share for source in self._sources if (share := source.progress()) is not None]
        return sum(known) / len(known) if known else None

    def require_records(self) -> None:
        if not self.line_counts.good and not self._has_resumed:
            names = ", ".join("stdin" if source.spec == "-" else source.spec for source in self._sources[:3])
            lines = (
                f"{counted(self.line_counts.rejected, 'line')} rejected, {self.line_counts.skipped:,} skipped"
            )
            raise UsageError(f"found no records in {names} ({lines}).")

    def _parse(self) -> None:
        wait_s = _TICK_S
        try:
            if self._catch_up:
                self._merge(self._catch_up)
            self._readers.start()
            while not self._abandoned.is_set() and (taken := self._readers.inbox.take(wait_s)) is not None:
                self._has_backlog = any(chunk.backlog for _, chunk in taken)
                self._feed(taken)
                if self.follows and not self._has_backlog:
                    self._await_scoring()
                wait_s = _TICK_S if taken or not self.streams.is_settled else _IDLE_PARSER_S
            has_ended = self._is_resumable and not self._readers.is_stopping
            self._deliver(self.streams.pause() if has_ended else self.streams.settle(everything=True))
            self._hand_in_updates()
        except Exception as error:
            self._fail(error, "parsing")
        finally:
            self._put(None)

    def _await_scoring(self) -> None:
        """A live piece parsed further ahead only waits longer, and leaves out what comes meanwhile."""
        while not self._pieces.empty() and not self._abandoned.is_set():
            self._was_taken.wait(_TICK_S)
            self._was_taken.clear()

    def _merge(self, catch_up: CatchUp) -> None:
        """A stop drops what has been read ahead. No position covers it, so the next run reads it again."""
        self._has_backlog = True
        if self.follows:
            self._readers.start(but=catch_up.sources)
        for pieces in catch_up.steps():
            self._deliver(pieces)
            self._feed(self._readers.inbox.take(0) or [])
            if self._readers.is_stopping:
                return
        self._catch_up = None

    def _feed(self, chunks: list[tuple[int, Chunk]]) -> None:
        self._deliver(gathered(piece for item in chunks for piece in self.streams.feed(*item)))
        if self.follows:
            self._deliver(self.streams.settle())
        self._deliver(self.streams.rest(is_live=self.follows))
        self._hand_in_updates()
        self.line_counts.report_if_due()

    def _deliver(self, pieces: Iterable[Piece]) -> None:
        for piece in pieces:
            self._updates += piece.updates
            if piece.batches:
                updates, self._updates = tuple(self._updates), []
                self._put(replace(piece, progress=self._progress(), updates=updates))

    def _hand_in_updates(self) -> None:
        if self._updates:
            updates, self._updates = tuple(self._updates), []
            self._put(Piece([], backlog=self._has_backlog, updates=updates))

    def _put(self, piece: Piece | None) -> None:
        while not self._abandoned.is_set():
            try:
                return self._pieces.put(piece, timeout=_TICK_S)
            except queue.Full:
                continue
        return None

    def _fail(self, error: Exception, what: str) -> None:
        self._error = self._error or (
            error if isinstance(error, UsageError | Failure) else Failure(f"{what} failed: {error!r}")
        )
        self.stop()
