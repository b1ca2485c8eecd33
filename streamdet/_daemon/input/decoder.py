"""One stream's way from bytes to batches: frame lines, recognise the format, parse."""

# The format is judged on prefixes of fixed lengths, never on whatever has arrived so far;
# otherwise the size of a read could change the verdict.

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import asdict
from types import MappingProxyType
from typing import Any, TypeVar

from streamdet._api.errors import UsageError
from streamdet._api.format import Format, Parsed, Rejection, Roles
from streamdet._api.options import Options
from streamdet._daemon.hangs.watchdog import Hung
from streamdet._daemon.input import unreadable
from streamdet._daemon.input.framing import Block, Framer
from streamdet._daemon.input.wrapping import Wrapping
from streamdet._text.suggest import suggest
from streamdet.parsing._from_records import with_fields_from_records
from streamdet.parsing._json_objects import leaves, load

_Result = TypeVar("_Result")

_PREFIXES = (1, 2, 4, 8, 16, 32, 64)
_MAX_HELD_CHARS = 4 << 20
_CERTAIN = 0.9
_LIKELY = 0.5
_ENOUGH_TO_REFUSE = 16


class Decoder:
    """Takes bytes cut anywhere. Raises only `UsageError`, and after one it raises it again."""

    def __init__(
        self,
        formats: Mapping[str, type[Format]],
        *,
        stream: str,
        roles: Roles,
        forced: str | None = None,
        options: Mapping[str, Options] = MappingProxyType({}),
    ) -> None:
        self.format_name: str | None = None
        self._formats = formats
        self._stream = stream
        self._roles = roles
        self._options = options
        self._framer = Framer()
        self._format: Format | None = None
        self._failure: str | None = None
        self._head = b""
        self._held: list[Block] = []
        self._held_chars = 0
        self._sample: list[str] = []
        self._lines_in_format = self._chars_in_format = 0
        self._wrapping: Wrapping | None = None
        self._has_begun = False
        self._forced = forced
        if forced is not None:
            if forced not in formats:
                raise UsageError(f'there is no format "{forced}". {suggest(forced, formats)}')
            self._choose(forced)

    def feed(self, data: bytes) -> Parsed:
        """What the lines completed by `data` held. A few first lines may be kept back as a sample."""
        if len(self._head) < unreadable.HEAD_BYTES:
            self._head += (data if self._head else data.lstrip(b"\0"))[
                : unreadable.HEAD_BYTES - len(self._head)
            ]
            self._refuse(unreadable.by_signature(self._stream, self._head))
        return self._take(self._framer.feed(data))

    def settle(self) -> Parsed:
        """The stream is idle: decide from the lines held, if they are enough to go by."""
        parsed = self._take([])
        if self._format is None and self._sample:
            name, confidence = self._best()
            if confidence >= _LIKELY or len(self._sample) >= _ENOUGH_TO_REFUSE:
                self._decide(name, confidence)
        if self._format is not None:
            parsed.extend(self._release(self._format))
            parsed.extend(self._read(self._format.settle))
        return parsed

    def finish(self) -> Parsed:
        """The true end of input: every line is now accounted for."""
        return self._finish(self._take(self._framer.finish()))

    @property
    def waiting_bytes(self) -> int:
        """Of an unfinished line, of a sample, and of lines that the format holds back."""
        return self._framer.pending_bytes + (self._held_chars if self._sample else self._chars_in_format)

    def stop_waiting(self) -> Parsed:
        """Frees all that `waiting_bytes` counts."""
        self._framer.give_up_line("unfinished while too many clients' lines were")
        parsed = self._finish(self._take([]))
        self._lines_in_format = self._chars_in_format = 0
        return parsed

    def state(self) -> dict[str, Any]:
        """A checkpoint that JSON can hold. Whole lines that are held back as a sample travel in it.

        The last `pending_bytes` fed, an unfinished line, do not: feed them again after `restore`.
        """
        pending, head = self._framer.pending_bytes, self._head
        if len(head) < unreadable.HEAD_BYTES:
            head = head[: max(len(head) - pending, 0)]
        return {
            "pending_bytes": pending,
            "framer": self._framer.state(),
            "head": head.hex(),
            "failure": self._failure,
            "held": [[block.text, block.first_line] for block in self._held],
            "wrapping": asdict(self._wrapping) if self._wrapping else None,
            "has_begun": self._has_begun,
            "format": self.format_name,
            "forced": self._forced is not None,
            "parser": self._format.state() if self._format else None,
        }

    def fits(self, state: Mapping[str, Any]) -> bool:
        """Whether `restore` will do: `--format` has not been changed, added or dropped to any effect."""
        return state["format"] in (None, self._forced) or not (self._forced or state.get("forced"))

    def start_over(self, header: bytes, state: Mapping[str, Any] | None) -> None:
        """On a new decoder, in the middle of a stream. Only the count of lines is taken from `state`."""
        self.feed(header)
        if state:
            self._framer = Framer(**state["framer"])

    def restore(self, state: Mapping[str, Any]) -> None:
        """On a new decoder. The stream keeps the format that it had."""
        self._framer = Framer(**state["framer"])
        self._head, self._failure = bytes.fromhex(state["head"]), state["failure"]
        self._wrapping = Wrapping(**state["wrapping"]) if state.get("wrapping") else None
        self._has_begun = state.get("has_begun", state["format"] is not None or bool(state["held"]))
        if (name := state["format"]) is not None:
            if name not in self._formats:
                raise UsageError(f'{self._stream} was being read as "{name}", which is no longer installed.')
            self._run(self._choose(name).restore, state["parser"])
        self._held = [Block(text, first, text.count("\n")) for text, first in state["held"]]
        for block in self._held:
            if self._format is None:
                self._examine(block.text)

    def _finish(self, parsed: Parsed) -> Parsed:
        if self._format is None and self._sample:
            self._decide(*self._best())
        if self._format is not None:
            parsed.extend(self._release(self._format))
            parsed.extend(self._read(self._format.finish))
        return parsed

    def _take(self, pieces: list[Block | Rejection]) -> Parsed:
        self._refuse(None)
        parsed = Parsed()
        for piece in pieces:
            if isinstance(piece, Rejection):
                parsed.rejections.append(piece)
                if self._format is None and piece.line == 1:
                    self._refuse(unreadable.by_content(self._stream, self._head))
            elif self._format is None and not self._sample and piece.text.isspace():
                parsed.skipped += piece.lines
            else:
                self._held.append(piece)
                if not self._has_begun and not piece.text.isspace():
                    self._begin(piece.text.lstrip().partition("\n")[0])
                if self._format is None:
                    self._examine(piece.text)
                if self._format is not None:
                    parsed.extend(self._release(self._format))
        parsed.rejections.sort(key=lambda rejection: rejection.line)
        return parsed

    def _begin(self, line: str) -> None:
        self._has_begun = True
        self._wrapping = Wrapping.of(line, lambda one: self._best_for([one])[1] >= _CERTAIN)
        # Who names the wrapper's format, or one of its columns, wants the wrapper read.
        if self._wrapping and self._wrapping.name == "shipper":
            named = {self._roles.entity, self._roles.time, self._roles.label}
            columns = {".".join(path) for path, _ in leaves(load(line) or {})}
            if named & columns or (self._format and self._format.recognise([line]) >= _LIKELY):
                self._wrapping = None

    def _examine(self, text: str) -> None:
        start = 0
        while self._format is None and start < len(text):
            end = text.index("\n", start) + 1
            line, start = text[start : end - 1], end
            if not self._sample:
                self._refuse(unreadable.by_first_line(self._stream, line))
            if line.strip():
                self._sample.append(line)
                # The first line may have been torn.
                if len(self._sample) == 2 and not self._wrapping and load(self._sample[0]) is None:
                    self._begin(line)
            if self._sample:
                # Even a blank line costs memory to hold.
                self._held_chars += max(len(line), 256)
            if len(self._sample) == _PREFIXES[-1] or self._held_chars > _MAX_HELD_CHARS:
                self._decide(*self._best())
            elif line.strip() and len(self._sample) in _PREFIXES:
                name, confidence = self._best()
                if confidence >= _CERTAIN:
                    self._choose(name)

    def _best(self) -> tuple[str, float]:
        return self._best_for(self._wrapping.sample(self._sample) if self._wrapping else self._sample)

    def _best_for(self, sample: list[str]) -> tuple[str, float]:
        for name, options in self._options.items():
            with suppress(Hung):
                if name in self._formats and self._formats[name](options, roles=self._roles).claims(sample):
                    return name, 1.0
        scores = []
        for name, format_ in self._formats.items():
            with suppress(Hung):
                scores.append((name, format_.recognise(sample)))
        return max(scores, key=lambda score: score[1], default=("", 0.0))

    def _decide(self, name: str, confidence: float) -> None:
        if confidence < _LIKELY and self._wrapping:
            self._wrapping.stamps = True
            name, confidence = self._best()
        if confidence < _LIKELY:
            self._refuse(unreadable.by_content(self._stream, self._head))
        if not confidence > 0:
            self._refuse(
                f"{self._stream} is in no format that streamdet recognises (it begins "
                f"{self._sample[0][:40]!r}); if it is one of {', '.join(self._formats)}, "
                "say so with --format. For any other, docs/parsers.md shows how to write a parser."
            )
        self._choose(name)

    def _refuse(self, problem: str | None) -> None:
        """Raises this problem, or else an earlier one, if there is either."""
        self._failure = problem or self._failure
        if self._failure:
            self._held, self._sample = [], []
            raise UsageError(self._failure)

    def _choose(self, name: str) -> Format:
        self._format = self._formats[name](self._options.get(name), roles=self._roles)
        self.format_name = name
        self._sample = []
        return self._format

    def _release(self, format_: Format) -> Parsed:
        parsed = Parsed()
        held, self._held = self._held, []
        for text, first_line, lines in held:
            inner = self._wrapping.unwrap(text) if self._wrapping else text
            self._lines_in_format += lines
            parsed.extend(self._read(format_.parse, inner, first_line))
            if self._lines_in_format:
                before, *last = text.rsplit("\n", self._lines_in_format + 1)
                is_all_here = len(last) > self._lines_in_format
                self._chars_in_format = len(text) + (-len(before) if is_all_here else self._chars_in_format)
        return parsed

    def _read(self, step: Callable[..., Parsed], *arguments: object) -> Parsed:
        parsed = self._run(step, *arguments)
        accounted = sum(map(len, parsed.batches)) + parsed.skipped + len(parsed.rejections)
        self._lines_in_format = max(self._lines_in_format - accounted, 0)
        if not self._lines_in_format:
            self._chars_in_format = 0
        parsed.batches = [with_fields_from_records(batch, self._roles) for batch in parsed.batches]
        return parsed

    def _run(self, step: Callable[..., _Result], *arguments: object) -> _Result:
        """Formats do not know their stream's name, so their complaints get it here."""
        try:
            return step(*arguments)
        except UsageError as error:
            self._failure = unreadable.by_content(self._stream, self._head) or f"{self._stream}: {error}"
            raise UsageError(self._failure) from None
