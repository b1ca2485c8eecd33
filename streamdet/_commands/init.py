"""`streamdet init`: a short config, from a look at the logs."""

from __future__ import annotations

import json
import logging
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from streamdet._api.errors import UsageError
from streamdet._daemon.config.toml_file import VERSION
from streamdet._daemon.plugins.registry import accepting
from streamdet._daemon.session import Session
from streamdet._text.escaping import printable

log = logging.getLogger("streamdet")

_SAMPLE_RECORDS = 20_000
_MAX_NAMED = 8
_KEPT_FLAGS = ("format", "entity", "time", "ignore", "label")
_ADVICE = """
# The most alerts that ordinary traffic may raise.
budget = "10/day"

# Keeps incidents and verdicts, and alerts that a sink has yet to take.
state = "~/.local/state/streamdet"

# "-" is stdout. Others: "alerts.jsonl", "slack+${SLACK_WEBHOOK_URL}", "syslog+udp://127.0.0.1:514".
sink = ["-"]
"""


@dataclass
class _Look:
    source: str
    found: str = "not looked at"
    has_flows: bool = False
    entity_choices: list[str] = field(default_factory=list)


def init(session: Session, sources: Sequence[str], output: str, *, force: bool = False) -> None:
    if output != "-" and not force and Path(output).exists():
        raise UsageError(f"{output} already exists; give --force to replace it, or another --output.")
    looks = [_look_at(session, spec) for spec in sources]
    text = "\n".join(_lines(session, looks)) + "\n" + _ADVICE
    if output == "-":
        print(text, end="")
        return
    try:
        Path(output).write_text(text, encoding="utf-8")
    except OSError as error:
        raise UsageError(f"cannot write {output}: {error.strerror}.") from error
    log.info("wrote %s; now run: streamdet watch --config %s", output, shlex.quote(output))


def _look_at(session: Session, spec: str) -> _Look:
    accepting(session.registry.sources, spec)
    if not spec.isprintable():
        raise UsageError(f"{spec} has characters that a config cannot hold.")
    if "://" in spec:
        return _Look(spec)
    # Not resolved: a symlink such as Zeek's `current` is meant to be followed afresh.
    look, kinds = _Look(spec if spec == "-" else str(Path(spec).absolute())), set[str]()
    with session.intake([spec]) as intake:
        for piece in intake:
            for batch in piece.batches:
                kinds.add(batch.kind)
                look.has_flows |= {"src", "dst"} <= set(batch.fields.columns)
                if batch.table is not None and "entity" not in batch.fields.columns:
                    look.entity_choices = [
                        name for name, kind in batch.table.schema.items() if not kind.is_numeric()
                    ]
            if kinds and intake.line_counts.good >= _SAMPLE_RECORDS:
                break
        intake.require_records()
        look.found = (
            f"{', '.join(intake.streams.formats)} format; {', '.join(sorted(kinds)[:_MAX_NAMED])} records"
        )
    return look


def _lines(session: Session, looks: Sequence[_Look]) -> Iterator[str]:
    yield "# Run with `streamdet watch --config FILE`, and check with `streamdet validate FILE`."
    yield f"version = {VERSION}\n"
    yield "source = ["
    yield from (f"    {_toml(look.source)},  # {printable(look.found)}" for look in looks)
    yield "]"
    yield from (f"{key} = {_toml(value)}" for key in _KEPT_FLAGS if (value := getattr(session.config, key)))
    if choices := [name for look in looks for name in look.entity_choices][:_MAX_NAMED]:
        yield f"\n# No column says whom a record is about. These could: {printable(', '.join(choices))}."
        yield f"# entity = {json.dumps(choices[0])}"
    if any(look.has_flows for look in looks):
        yield "\n# The networks that are inside. Unless they are named, they are worked out from the traffic."
        yield '# home_net = ["10.0.0.0/8"]'


def _toml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
