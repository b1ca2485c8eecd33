"""Replays real attacks and benign captures, and prints the table of docs/detection.md.

DIR/scenarios holds a folder of logs for each, and scenarios.json with their truth.
An alert is true if it is about a culprit, and its words or records hold one of the attack's marks.
"""

import argparse
import json
import logging
from collections import Counter
from pathlib import Path

from threadpoolctl import threadpool_limits

from bench.scenarios.replay import Replay, replay
from bench.scenarios.truth import counts, is_culprit, is_true, is_urgent
from streamdet._daemon.plugins.registry import Registry
from streamdet._engine.models.verdicts import Verdict


def main() -> None:
    job = arguments()
    logging.basicConfig(level=logging.WARNING if job.signs else logging.ERROR)
    folder, registry, totals = job.data / "scenarios", Registry.installed(), Counter[str]()
    truths = json.loads((folder / "scenarios.json").read_text())
    truths = [truth for truth in truths if not job.only or truth["name"] in job.only]
    judged = {
        truth["name"]: verdicts_on(done, truth)
        for truth in truths
        if job.verdicts and (done := replay(folder, truth, job, registry))
    }
    print("| Capture | Kind | Alerts | True | On bystanders |\n|---|---|---|---|---|")
    for truth in truths:
        others = [verdict for name, own in judged.items() if name != truth["name"] for verdict in own]
        if done := replay(folder, truth, job, registry, others):
            totals.update(report(done, truth, job))
    print(dict(totals))


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    parser.add_argument("--only", nargs="+", metavar="NAME")
    beside = parser.add_mutually_exclusive_group()
    beside.add_argument("--amid", action="store_true", help="put each attack in a benign host's day")
    beside.add_argument("--after", action="store_true", help="put each capture after a benign office's day")
    parser.add_argument("--verdicts", action="store_true", help="first judge the other captures' alerts")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="as for streamdet")
    parser.add_argument("--alerts", action="store_true", help="also print the alerts")
    parser.add_argument("--signs", action="store_true", help="also the strongest hosts, alerted or not")
    return parser.parse_args()


def verdicts_on(done: Replay, truth: dict) -> list[Verdict]:
    return [
        Verdict(alert["incident"], truth["kind"] == "attack", [example])
        for alert, example in zip(done.alerts, done.examples, strict=True)
        if (is_true(alert, truth) if truth["kind"] == "attack" else counts(alert, truth))
    ]


def report(done: Replay, truth: dict, job: argparse.Namespace) -> dict[str, int]:
    alerts = [alert for alert in done.alerts if counts(alert, truth)]
    true = sum(is_true(alert, truth) for alert in alerts)
    if truth["kind"] == "attack":
        strays = sum(not is_culprit(alert, truth) for alert in alerts)
        totals = {"attacks": 1, "found": int(true > 0), "true alerts": true, "on bystanders": strays}
        totals["urgent"] = any(is_urgent(alert) for alert in alerts if is_true(alert, truth))
        print(f"| {truth['name']} | attack | {len(alerts)} | {true or 'missed'} | {strays} |", flush=True)
    else:
        totals = {"benign captures": 1, "false alerts": len(alerts)}
        totals["urgent false alerts"] = sum(map(is_urgent, alerts))
        print(f"| {truth['name']} | benign | {len(alerts)} | | |", flush=True)
    for alert in alerts if job.alerts or job.signs else ():
        print(f"    {'true ' if is_true(alert, truth) else 'false'} {alert['severity']}: {alert['summary']}")
    for alert in done.strongest:
        print(f"    {alert['entity']} peaked at {alert['surprise']:.1f}: {alert['summary'][:120]}")
        print(*(f"        {one['summary']}\n" for one in alert["findings"]), sep="", end="")
    return totals


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
