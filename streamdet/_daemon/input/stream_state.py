"""All that is remembered of one stream, and how it is put away as JSON."""

from __future__ import annotations

import json
import logging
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
    announced: bool = False
    just_fed: bool = False
    fed_at: float | None = None
    """None while the decoder is settled."""
    understanding: Understanding = field(default_factory=Understanding)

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
    def thaw(cls, frozen: str, chunk: Chunk, decoder: Decoder) -> Stream:
        """A stream that had been given up gets another try, as the settings may have changed."""
        values = json.loads(frozen)
        stream = cls(replace(chunk, data=b"", history=values["history"]), decoder)
        vars(stream).update({name: values[name] for name in _PLAIN})
        vars(stream).update({name: _bytes(values[name]) for name in _BYTES})
        if values["decoder"]:
            stream.scored_through = values.get("scored_through", 0)
            stream.last_line = values["unfinished"].encode("latin-1")
            try:
                decoder.restore(values["decoder"])
                decoder.feed(stream.last_line)
            except UsageError as error:
                log.warning("%s Leaving it out.", error)
                stream.decoder = None
        return stream


def with_scored_through(frozen: str, line: int) -> str:
    return json.dumps(json.loads(frozen) | {"scored_through": line})


def header_in(frozen: str) -> bytes | None:
    return _bytes(json.loads(frozen)["header"])


def _text(data: bytes | None) -> str | None:
    return None if data is None else data.decode("latin-1")


def _bytes(text: str | None) -> bytes | None:
    return None if text is None else text.encode("latin-1")
