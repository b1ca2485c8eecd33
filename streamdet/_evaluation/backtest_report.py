"""`streamdet eval`: a backtest as a table, as JSON and as plots."""

import json
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from streamdet._daemon.session import Session
from streamdet._evaluation.backtest import Backtest, backtest
from streamdet._evaluation.backtest_plots import save_backtest_plots
from streamdet._evaluation.figures import prepare_plots
from streamdet._text.amounts import length_of_time

log = logging.getLogger("streamdet")


def report_backtest(session: Session, files: Sequence[str], *, as_json: bool, plot: Path | None) -> None:
    if plot:
        prepare_plots(plot)
    result = backtest(session, files)
    with session.console.showing("measuring"):
        summary = summarise(result)
    print(json.dumps(summary, allow_nan=False) if as_json else render(summary))
    for path in save_backtest_plots(result, plot) if plot else ():
        log.info("wrote %s", path)


def summarise(result: Backtest) -> dict[str, Any]:
    fusions = {name: result.measure(contender) for name, contender in result.fusions.items()}
    return {
        "records": len(result.is_attack),
        "positives": int(result.is_attack.sum()),
        "unscored": result.unscored,
        "fusion": result.fusion,
        "fused": fusions[result.fusion],
        "detectors": {name: result.measure(contender) for name, contender in result.detectors.items()},
        "fusions": fusions,
    }


def render(summary: dict[str, Any]) -> str:
    records, positives = summary["records"], summary["positives"]
    lines = [
        f"{records:,} records, {positives:,} attacks. Chance is AUC 0.5, AP {positives / records:.4f}.",
        f"{summary['unscored']:,} were not scored (warm-up) and count as zero.",
    ]
    for title in ("fusions", "detectors"):
        lines += [
            "",
            f"{title.capitalize():<18}{'AUC':>6}{'AP':>8}{'Alerts':>8}{'True':>6}  First true alert",
        ]
        for name, row in summary[title].items():
            shown = f"{name} (in use)" if (title, name) == ("fusions", summary["fusion"]) else name
            figures = f"{row['auc']:>6.3f}{row['ap']:>8.3f}{row['alerts']:>8}{row['true_alerts']:>6}"
            lines.append(f"{shown:<18}{figures}  {_delay(row)}")
    return "\n".join(lines)


def _delay(row: dict[str, Any]) -> str:
    records, seconds = row["attack_records_to_first_alert"], row["seconds_to_first_alert"]
    if records is None:
        return "none"
    return f"at attack record {records:,}" + ("" if seconds is None else f", after {length_of_time(seconds)}")
