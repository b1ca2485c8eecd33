"""`streamdet inspect`."""

from __future__ import annotations

import json
import shutil
import sys
import textwrap
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from streamdet._api.errors import UsageError
from streamdet._api.format import Batch
from streamdet._daemon.input.intake import Intake
from streamdet._daemon.session import Session
from streamdet._text.amounts import counted
from streamdet._text.escaping import printable
from streamdet._text.moments import rfc3339

if TYPE_CHECKING:
    from streamdet._engine.features.feature_set import FeatureSet

_MAX_KINDS = 100
_LABEL_WIDTH = 12


@dataclass
class _Kind:
    fields: list[str]
    common_fields: list[str]
    roles: dict[str, str]
    features: list[str]
    signs: list[str]
    behaviours: list[str]
    records: int = 0
    earliest: float | None = None
    latest: float | None = None

    @classmethod
    def of(cls, batch: Batch, session: Session) -> _Kind:
        from streamdet._engine.features.feature_set import FeatureSet

        found = FeatureSet(batch, session.config.settings(), session.config.plugins(session.registry))
        names = found.names if found.has_window else []
        return cls(
            list(batch.record(0)),
            batch.fields.columns,
            dict(batch.sources),
            names,
            [one.name for one in found.signs],
            _behaviours(found),
        )

    def add(self, batch: Batch) -> None:
        self.records += len(batch)
        if "time" in batch.fields.columns:
            ends: list[Any] = [
                self.earliest,
                self.latest,
                batch.fields["time"].min(),
                batch.fields["time"].max(),
            ]
            known = [end for end in ends if end is not None]
            self.earliest, self.latest = min(known, default=None), max(known, default=None)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"earliest": rfc3339(self.earliest), "latest": rfc3339(self.latest)}


def _behaviours(found: FeatureSet) -> list[str]:
    """The names that alerts on these records may have."""
    plugins = [*(found.behaviours if found.has_window else ()), *found.signs]
    return sorted({one.reported_as or one.name for one in plugins})


def inspect(session: Session, file: str, *, as_json: bool = False, records: bool = False) -> None:
    if as_json and records:
        raise UsageError("--json and --records are different outputs; give only one.")
    session.console.be_quiet(keep_status=not session.config.quiet)
    with session.intake([file]) as intake, session.console.showing(""):
        if records:
            _print_records(intake)
            return
        report = _report(session, intake)
    print(json.dumps(report) if as_json else "\n".join(_readable(report)))


def _print_records(intake: Intake) -> None:
    for piece in intake:
        places = [(line, batch, i) for batch in piece.batches for i, line in enumerate(batch.lines.tolist())]
        for _, batch, index in sorted(places, key=lambda place: place[0]):
            sys.stdout.write(json.dumps(batch.record(index), allow_nan=False) + "\n")
        sys.stdout.flush()


def _report(session: Session, intake: Intake) -> dict[str, Any]:
    kinds: dict[str, _Kind] = {}
    line_counts = intake.line_counts
    for piece in intake:
        session.console.status(f"read {counted(line_counts.good, 'record')}")
        for batch in piece.batches:
            if batch.kind not in kinds and len(kinds) < _MAX_KINDS:
                kinds[batch.kind] = _Kind.of(batch, session)
            if batch.kind in kinds:
                kinds[batch.kind].add(batch)
    if not intake.streams.formats:
        intake.require_records()
    return {
        "format": ", ".join(intake.streams.formats),
        "good": line_counts.good,
        "skipped": line_counts.skipped,
        "rejected": line_counts.rejected,
        "rejected_by_reason": dict(line_counts.reasons),
        "first_rejected": [asdict(line) for line in line_counts.examples],
        "not_understood": list(intake.streams.not_understood.values()),
        "kinds": {name: kind.to_dict() for name, kind in kinds.items()},
    }


def _readable(report: dict[str, Any]) -> Iterator[str]:
    yield _row("format", report["format"])
    yield _row("lines", "{good:,} good, {skipped:,} skipped, {rejected:,} rejected".format(**report))
    for reason, lines in report["rejected_by_reason"].items():
        yield _row("rejected", f"{lines:,} for {reason}")
    for line in report["first_rejected"]:
        yield _row("", ": ".join(filter(None, line.values())))
    for name, kind in report["kinds"].items():
        yield ""
        yield _row("kind", f"{name} ({counted(kind['records'], 'record')})")
        if kind["earliest"]:
            yield _row("time", f"{kind['earliest']} to {kind['latest']}")
        yield _row("fields", ", ".join(kind["fields"]))
        roles = [role if role == column else f"{role} = {column}" for role, column in kind["roles"].items()]
        yield _row("understood", ", ".join(roles or kind["common_fields"]) or "no time or address")
        yield _row("features", ", ".join(kind["features"]) or "none")
        if kind["behaviours"]:
            yield _row("can show", ", ".join(kind["behaviours"]))
        if kind["signs"]:
            yield _row("signs", ", ".join(kind["signs"]))


def _row(label: str, text: str) -> str:
    return textwrap.fill(
        printable(text),
        max(40, shutil.get_terminal_size().columns),
        initial_indent=label.ljust(_LABEL_WIDTH),
        subsequent_indent=" " * _LABEL_WIDTH,
        break_on_hyphens=False,
    )
