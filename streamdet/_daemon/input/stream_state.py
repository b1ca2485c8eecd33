"""All that is remembered of one stream, and how it is put away as JSON."""

from __future__ import annotations

import json
import logging
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from streamdet._api.errors import UsageError
from streamdet._api.format import Batch
from streamdet._api.source import Chunk
from streamdet._daemon.input.batches import sliced
from streamdet._daemon.input.decoder import Decoder
from streamdet._daemon.input.framing import MAX_LINE_BYTES
from streamdet._daemon.input.understanding import Understanding

log = logging.getLogger("streamdet")

_BYTES = ("inherited_header", "header", "head")
_PLAIN = ("borrowed_lines", "has_gap", "reading")


@dataclass
class Stream:
    latest: Chunk
    """Without its data."""
    decoder: Decoder | None
    """None once the stream has been given up."""
    inherited_header: bytes = b""
    head: bytes | None = b""
    """The first bytes, kept until the first record shows how many of them are a header."""
    header: bytes | None = None
    last_line: bytes = b""
    """What the decoder has been fed since a newline."""
    reading: str = ""
    borrowed_lines: int = 0
    has_gap: bool = False
    scored_through: int = 0
    """An earlier run has scored the records up to this line, though they lie after its position."""
    was_given_up: bool = False
    announced: bool = False
    just_fed: bool = False
    fed_at: float | None = None
    """None while the decoder is settled."""
    understanding: Understanding = field(default_factory=Understanding)

    @property
    def must_be_usable(self) -> bool:
        """A file that an earlier run left out must not keep this one from starting."""
        return self.latest.if_unusable == "fail" and not self.was_given_up

    def place(self, line: int) -> str:
        note = " (not counting the older lines passed over)" if self.has_gap else ""
        return f"{self.latest.stream}:{line - self.borrowed_lines}{note}"

    def note_fed(self, data: bytes) -> None:
        end = data.rfind(b"\n") + 1
        self.last_line = (data[end:] if end else self.last_line + data)[-MAX_LINE_BYTES:]

    def unscored(self, batches: list[Batch]) -> list[Batch]:
        if not self.scored_through:
            return batches
        rests = [sliced(one, int(one.lines.searchsorted(self.scored_through, "right"))) for one in batches]
        if rests := [one for one in rests if len(one)]:
            self.scored_through = 0
        return rests

    def freeze(self) -> str:
        """An unfinished line is kept too, so the source can go on from its very last byte."""
        state = self.decoder.state() if self.decoder else None
        unfinished = self.last_line[len(self.last_line) - state["pending_bytes"] :] if state else b""
        values: dict[str, object] = {name: _text(getattr(self, name)) for name in _BYTES}
        values |= {name: getattr(self, name) for name in _PLAIN}
        if self.scored_through and state:
            values |= {"scored_through": self.scored_through}
        return json.dumps(
            values | {"decoder": state, "unfinished": _text(unfinished), "history": self.latest.history}
        )

    @classmethod
    def thaw(cls, frozen: str, chunk: Chunk, new_decoder: Callable[[str], Decoder]) -> Stream:
        """The settings may have changed. So a stream that had been given up gets another try."""
        values, decoder = json.loads(frozen), new_decoder(chunk.stream)
        stream = cls(replace(chunk, data=b"", history=values["history"]), decoder)
        vars(stream).update({name: values[name] for name in _PLAIN})
        vars(stream).update({name: _bytes(values[name]) for name in _BYTES})
        if state := values["decoder"]:
            stream.scored_through = values.get("scored_through", 0)
            stream.last_line = values["unfinished"].encode("latin-1")
        stream.was_given_up = not state
        try:
            if state and decoder.fits(state):
                decoder.restore(state)
            else:
                if stream.head and (header := _header_of(stream.head, new_decoder(chunk.stream))):
                    stream.header, stream.head = header, None
                decoder.start_over(stream.header or b"", state)
            decoder.feed(stream.last_line)
        except UsageError as error:
            if stream.must_be_usable:
                raise
            log.warning("%s Leaving it out.", error)
            stream.decoder = None
        return stream


def _header_of(head: bytes, decoder: Decoder) -> bytes:
    """The lines before the first record, if there is one."""
    try:
        results = [decoder.feed(head), decoder.finish()]
    except UsageError:
        return b""
    first = min((int(one.lines[0]) for parsed in results for one in parsed.batches if len(one)), default=1)
    return b"".join(line + b"\n" for line in head.split(b"\n", first - 1)[:-1])


def with_scored_through(frozen: str, line: int) -> str:
    return json.dumps(json.loads(frozen) | {"scored_through": line})


def header_in(frozen: str) -> bytes | None:
    return _bytes(json.loads(frozen)["header"])


def _text(data: bytes | None) -> str | None:
    return None if data is None else data.decode("latin-1")


def _bytes(text: str | None) -> bytes | None:
    return None if text is None else text.encode("latin-1")
