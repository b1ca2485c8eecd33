"""`streamdet scan`."""

from __future__ import annotations

from collections.abc import Sequence

from streamdet._api.alert import Alert
from streamdet._daemon.commit.committer import open_committer
from streamdet._daemon.output.outputs import Outputs
from streamdet._daemon.session import Session, sum_up
from streamdet._text.amounts import counted


def scan(session: Session, files: Sequence[str], top: int | None = None) -> None:
    # Ungrouped alerts can be as many as the records, so they go out as they come.
    streaming = top is None and not session.config.group
    with (
        open_committer(session.config, "scan", files) as committer,
        committer.prepare(session.intake(files, merge=True)) as intake,
        Outputs(session.config, session.registry, committer, keep_local=False) as outputs,
    ):
        engine = session.engine(leaders=top or 0, offences=outputs.takes_offences)
        committer.attach(engine)
        has_scored, unsent = False, 0
        for piece, outcome in session.outcomes(intake, engine):
            outputs.stage_offences(outcome)
            committer.record(piece, outcome)
            outputs.send()
            has_scored = has_scored or bool(outcome and outcome.runs)
            if streaming and outcome and outcome.alerts:
                unsent += _send(outputs, outcome.alerts)
            outputs.check()
            del piece, outcome  # or they would take memory while the next are made
        committer.commit()
        intake.require_records()
        if not streaming:
            unsent = _send(outputs, session.naming.of_alerts(engine.top(top) if top else engine.incidents()))
        outputs.finish()
        if not (has_scored or outputs.sent):  # "0 incidents" would read as an all-clear
            result = "none of them scored"
        elif top:
            result = f"listed the top {outputs.sent}"
        else:
            result = counted(outputs.sent, "alert" if streaming else "incident")
            if not (outputs.sent or streaming):
                result += " (--top 10 lists the most suspicious entities all the same)"
        sum_up(intake, engine, result + (f" ({unsent:,} left out by the sinks' filters)" if unsent else ""))


def _send(outputs: Outputs, alerts: Sequence[Alert]) -> int:
    """How many of them no sink wanted."""
    outputs.send(alerts)
    readers = [one.destination for one in outputs.queues if not one.destination.sink.takes_offences]
    return sum(not any(one.wants(alert) for one in readers) for alert in alerts) if readers else 0
