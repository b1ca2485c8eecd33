"""Replays real attacks and benign captures, and prints the table of docs/detection.md.

DIR/scenarios holds a folder of logs for each, and scenarios.json with their truth, which only this reads.
An alert is true if it is about a culprit, and its words or records hold one of the attack's marks.
"""

import argparse
import gzip
import json
import logging
import re
import tempfile
from collections import Counter
from ipaddress import ip_address, ip_network
from pathlib import Path

from threadpoolctl import threadpool_limits

from streamdet._daemon.config.load import load_config
from streamdet._daemon.console import Console
from streamdet._daemon.plugins.registry import Registry
from streamdet._daemon.session import Session

# For --amid: a benign desktop's day, which is moved so that this moment of it is the attack's start.
BACKGROUND, BACKGROUND_MOMENT, BACKGROUND_NET = "sme11-ubuntu", 1676890000, "192.168.1.0/24"
NEAR_MISSES = 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    parser.add_argument("--only", nargs="+", metavar="NAME")
    parser.add_argument("--amid", action="store_true", help="put each attack in a benign host's day")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="as for streamdet")
    parser.add_argument("--alerts", action="store_true", help="also print the alerts")
    parser.add_argument(
        "--signs", action="store_true", help="also the strongest hosts' signs, alerted or not"
    )
    job = parser.parse_args()
    logging.basicConfig(level=logging.WARNING if job.signs else logging.ERROR)
    folder, registry, totals = job.data / "scenarios", Registry.installed(), Counter[str]()
    print("| Capture | Kind | Alerts | True | On bystanders |\n|---|---|---|---|---|")
    for truth in json.loads((folder / "scenarios.json").read_text()):
        if (job.only and truth["name"] not in job.only) or (job.amid and "start" not in truth):
            continue
        alerts, strongest = replay(folder, truth, job, registry)
        alerts = [alert for alert in alerts if counts(alert, truth)]
        true = sum(is_true(alert, truth) for alert in alerts)
        if truth["kind"] == "attack":
            strays = sum(not is_culprit(alert, truth) for alert in alerts)
            totals.update({"attacks": 1, "found": true > 0, "true alerts": true, "on bystanders": strays})
            print(f"| {truth['name']} | attack | {len(alerts)} | {true or 'missed'} | {strays} |", flush=True)
        else:
            totals.update({"benign captures": 1, "false alerts": len(alerts)})
            print(f"| {truth['name']} | benign | {len(alerts)} | | |", flush=True)
        for alert in alerts if job.alerts or job.signs else ():
            print(
                f"    {'true ' if is_true(alert, truth) else 'false'} {alert['severity']}: {alert['summary']}"
            )
        for alert in strongest if job.signs else ():
            print(f"    {alert['entity']} peaked at {alert['surprise']:.1f}: {alert['summary'][:120]}")
            print(*(f"        {one['summary']}\n" for one in alert["findings"]), sep="", end="")
    print(dict(totals))


def replay(
    folder: Path, truth: dict, job: argparse.Namespace, registry: Registry
) -> tuple[list[dict], list[dict]]:
    """The alerts that `watch` would raise, and the strongest hosts."""
    files, nets = sorted((folder / truth["name"]).iterdir()), truth.get("home_net", [])
    with tempfile.TemporaryDirectory() as scratch:
        if job.amid:
            files += moved(folder / BACKGROUND, Path(scratch), truth["start"] - BACKGROUND_MOMENT)
            nets = nets and [*nets, BACKGROUND_NET]
        session = Session(load_config(registry, None, {"home_net": nets}, job.set), registry, Console())
        with session.intake(list(map(str, files)), merge=True) as intake:
            engine = session.engine(leaders=NEAR_MISSES * job.signs)
            outcomes = (outcome for _, outcome in session.outcomes(intake, engine, progress=False) if outcome)
            alerts = [alert.to_dict() for outcome in outcomes for alert in outcome.alerts]
    return alerts, [alert.to_dict() for alert in engine.top(NEAR_MISSES)]


def moved(folder: Path, into: Path, seconds: float) -> list[Path]:
    for log in folder.iterdir():
        text = gzip.decompress(log.read_bytes()).decode()
        (into / log.stem).write_text(
            re.sub(r"(?m)^[0-9.]+(?=\t)", lambda ts: f"{float(ts[0]) + seconds:.6f}", text)
        )
    return sorted(into.iterdir())


def is_culprit(alert: dict, truth: dict) -> bool:
    return str(alert["entity"]).lower() in (name.lower() for name in truth.get("culprits", ()))


def is_true(alert: dict, truth: dict) -> bool:
    told = json.dumps([(part["summary"], part["record"]) for part in (alert, *alert["findings"])]).lower()
    marks = (rf"(?<![a-z0-9]){re.escape(mark.lower())}(?![a-z0-9])" for mark in truth.get("marks") or ())
    return is_culprit(alert, truth) and (not truth["marks"] or any(re.search(mark, told) for mark in marks))


def counts(alert: dict, truth: dict) -> bool:
    """Some captures have others in them who really misbehave, such as the Internet's guessers."""
    excused = truth.get("ignore", [])
    if is_culprit(alert, truth) or (truth["kind"] == "benign" and alert["severity"] in ("high", "critical")):
        return True
    return not (
        {"all", alert["entity"]} & set(excused) or ("outside" in excused and is_outside(alert, truth))
    )


def is_outside(alert: dict, truth: dict) -> bool:
    try:
        address = ip_address(alert["entity"])
    except ValueError:
        return False
    return not address.is_private and not any(address in ip_network(net) for net in truth.get("home_net", []))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
