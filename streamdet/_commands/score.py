"""`streamdet score`."""

from __future__ import annotations

import json
import sys
from collections.abc import Sequence

import polars as pl

from streamdet._daemon.session import Session, sum_up
from streamdet._text.escaping import printable


def score(session: Session, files: Sequence[str]) -> None:
    on_terminal = sys.stdout.isatty()
    detectors = list(dict.fromkeys(session.config.detector))
    written = 0
    with session.intake(files) as intake:
        engine = session.engine()
        for _, outcome in session.outcomes(intake, engine, progress=not on_terminal):
            if outcome is None:
                continue
            lines = json_lines(outcome.scores(), written + 1, detectors)
            written += len(lines)
            # JSON leaves alone some characters that a terminal obeys.
            text = "\n".join(map(printable, lines)) if on_terminal else lines.str.join("\n").item()
            sys.stdout.write(text + "\n")
            sys.stdout.flush()
        intake.require_records()
        sum_up(intake, engine)


def json_lines(scores: pl.DataFrame, first: int, detectors: Sequence[str]) -> pl.Series:
    """A line names only the detectors that scored its record, and so is the same in any batch."""
    moment = pl.col("time").floor().cast(pl.Int64, strict=False) * 1000
    record = pl.struct(
        n=pl.int_range(first, first + pl.len()),
        time=moment.cast(pl.Datetime("ms")).dt.strftime("%Y-%m-%dT%H:%M:%SZ"),
        entity="entity",
        rank="rank",
        surprise="surprise",
    )
    scoring = set(scores["detectors"].struct.fields)
    ranks = [
        pl.lit(f"{json.dumps(name)}:") + pl.col("detectors").struct.field(name).cast(pl.String)
        for name in detectors
        if name in scoring
    ]
    line = pl.concat_str(
        record.struct.json_encode().str.strip_suffix("}"),
        pl.lit(',"detectors":{'),
        pl.concat_str(ranks, separator=",", ignore_nulls=True) if ranks else pl.lit(""),
        pl.lit("}}"),
    )
    return scores.select(line).to_series()
