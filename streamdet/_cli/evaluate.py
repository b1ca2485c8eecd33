from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streamdet._cli import flags

if TYPE_CHECKING:
    from streamdet._daemon.session import Session

_ALERTING = [flag for flag in flags.ALERTING if flag.name not in ("sink", "min_severity")]


@flags.with_session(flags.INPUT, flags.DETECTION, _ALERTING)
def evaluate(
    session: "Session",
    files: flags.Files,
    as_json: flags.AsJson = False,
    plot: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Draw ROC, precision-recall and a timeline there.")
    ] = None,
) -> None:
    """Backtest on logs with --label and --positive: each detector and each fusion."""
    from streamdet._evaluation.backtest_report import report_backtest

    report_backtest(session, files, as_json=as_json, plot=plot)
