"""The contract of a format."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from streamdet._api.format import FIELD_TYPES, Batch, Format, Parsed, Requests, Roles
from streamdet._daemon.plugins.registry import Registry
from streamdet._daemon.plugins.requests import requests_of
from streamdet.parsing._declarations import mistake_in
from streamdet.parsing._faults import faults_collected
from streamdet.parsing._line_format import LineFormat
from streamdet.testing._contract import Contract

JUNK = ("", " ", "\x00\x1b[2J\ufffd", '"', "{", "[1]", "-", "nan,inf,1e999", "\t" * 40, "9" * 5000)


def check_format(cls: type[Format], sample: str, options: Mapping[str, Any] | None = None) -> None:
    """`sample` is a short log in the format, with any header.

    It is recognised, every line is accounted for, fields have their types, records are JSON, cutting the
    stream or resuming it changes nothing, and damaged lines are rejected without an exception.
    """
    check = FormatCheck(cls, options, requests_of(Registry.installed()))
    if issubclass(cls, LineFormat):
        check.require(not (mistake := mistake_in(cls)), f"{mistake}.")
    lines = [f"{line}\n" for line in sample.removesuffix("\n").split("\n")]
    first_lines = [line[:-1] for line in lines if line.strip()]
    with check.attempting("`recognise`"):
        sureness, _ = cls.recognise(first_lines), [cls.recognise([junk]) for junk in JUNK if junk.strip()]
    check.require(0 <= sureness <= 1, f"`recognise` returned {sureness}. Return a number from 0 to 1.")
    with check.without_faults():
        check_reading(check, lines)
    if "recognise" in vars(cls) or issubclass(cls, LineFormat):
        check.require(sureness or cls(check.options).claims(first_lines), "`recognise` gave the sample 0.")


def check_reading(check: FormatCheck, lines: list[str]) -> None:
    parsed = check.read(["".join(lines)], "the sample")
    records = check.records(parsed)
    first = "".join(f" Line {one.line}: {one.detail or one.reason}." for one in parsed.rejections[:1])
    check.require(records, f"it found no record in the sample.{first}")
    counted = len(records) + parsed.skipped + len(parsed.rejections)
    check.require(
        counted == len(lines),
        f"it accounted for {counted} of {len(lines)} lines. Each is a record, skipped or rejected.",
    )
    check.require(
        check.records(check.read(lines, "the sample line by line")) == records,
        "its records depend on how the stream is cut. Remember any header, and count from `first_line`.",
    )
    check.require(
        check.records(check.read(lines, "the sample with restarts", restarting=True)) == records,
        "its records change after a restart. `state` and `restore` must carry all that it remembers.",
    )
    last = lines[-1][:-1]
    torn = [last[:end] for end in range(1, len(last), max(1, len(last) // 20))]
    damaged = [f"{line}\n" for line in (*JUNK, *torn, last + last)]
    check.records(check.read([*lines, *damaged], "damaged lines"))


class FormatCheck(Contract):
    def __init__(
        self, cls: type[Format], options: Mapping[str, Any] | None, requests: Requests, blamed: str = ""
    ) -> None:
        super().__init__(cls, Format, options)
        self._name = blamed or self._name
        self._cls, self._roles = cls, Roles(requests=requests)

    @contextmanager
    def without_faults(self) -> Iterator[None]:
        """A parser's exception costs only its line when streamdet runs. Here it fails the check."""
        with faults_collected() as errors:
            yield
        with self.attempting("its code", "Return None for a line that is not for it."):
            for error in errors:
                raise error

    def read(self, pieces: Sequence[str], what: str, *, restarting: bool = False) -> Parsed:
        parsed, line = Parsed(), 1
        with self.attempting(f"reading {what}", "A bad line should be a streamdet.Rejection."):
            parser = self._new()
            for piece in pieces:
                parsed.extend(parser.parse(piece, line))
                line += piece.count("\n")
                if restarting:
                    with self.attempting("saving its `state` as JSON and restoring it"):
                        state, parser = json.loads(json.dumps(parser.state())), self._new()
                        parser.restore(state)
            parsed.extend(parser.finish())
        return parsed

    def _new(self) -> Format:
        return self._cls(self.options, roles=self._roles)

    def records(self, parsed: Parsed) -> list[tuple[int, str]]:
        return sorted(record for batch in parsed.batches for record in self._records_of(batch))

    def _records_of(self, batch: Batch) -> Iterator[tuple[int, str]]:
        frames = [frame for frame in (batch.fields, batch.table) if frame is not None and frame.width]
        self.require(
            all(len(frame) == len(batch) for frame in frames),
            "a batch's `fields`, `table` and `lines` differ in length.",
        )
        for name, kind in batch.fields.schema.items():
            self.require(
                str(kind) == FIELD_TYPES.get(name, str(kind)),
                f"the field {name} is {kind}, and should be {FIELD_TYPES.get(name)}.",
            )
        for at, line in enumerate(batch.lines.tolist()):
            with self.attempting(f"writing the record of line {line} as JSON", "Use None in place of NaN."):
                record = json.dumps(batch.record(at), allow_nan=False)
            yield line, f"{batch.kind} {record} {[frame.row(at, named=True) for frame in frames]}"
