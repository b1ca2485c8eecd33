"""Prints the tables of docs/detection.md."""

import argparse
import logging
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from bench.detection.captures import TABLES, captures
from bench.detection.runs import Loaded, Run
from streamdet._daemon.config.schema import Config

DEFAULTS = [name for name in Config().detector if name != "mfl"]
VOTERS = ("ocsvm", "hst", "tail")
# The labelled public sets. The planted attacks would flatter the detectors that were made for them.
COMPARED = ("ctu13-s6", "nmap-midday", "rita", "iot23-20-1", "dapt2020", "unsw-nb15", *TABLES)
# river would take many minutes a seed, and the file has none of its features.
TOO_LONG = "darpa98"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--only", nargs="+", metavar="CAPTURE")
    parser.add_argument("--part", choices=["headline", "members"], help="default: both")
    parser.add_argument("--no-river", action="store_true", help="leave out the slow baseline")
    parser.add_argument("--alerts", action="store_true", help="also print the first seed's alerts")
    job = parser.parse_args()
    logging.getLogger("streamdet").setLevel(logging.ERROR)
    chosen = {name: one for name, one in captures(job.data).items() if not job.only or name in job.only}
    if job.part != "members":
        _header("Capture", "AUC / AP", "Worst seed", "river", "Alerts", "True", "Place", "First true alert")
        tables = [_headline(name, Loaded(capture), job) for name, capture in chosen.items()]
        if tables := [figures for name, figures in zip(chosen, tables, strict=True) if name in TABLES]:
            ours, river = np.mean(tables, axis=0)
            _row(f"Mean of {len(tables)} tables", _pair(ours), "", _pair(river), *[""] * 4)
    if job.part != "headline":
        variants = {"All": DEFAULTS, "Three fused": VOTERS} | {name: [name] for name in DEFAULTS}
        variants |= {f"No {name}": [other for other in DEFAULTS if other != name] for name in DEFAULTS}
        _header("Capture", *variants)
        rows = [
            _members(name, Loaded(chosen[name]), variants.values(), job)
            for name in chosen
            if name in COMPARED
        ]
        _row("Mean", *map(_pair, np.mean(rows, axis=0)))


def _headline(name: str, loaded: Loaded, job: argparse.Namespace) -> tuple[np.ndarray, np.ndarray]:
    seeds = range(1 if name == TOO_LONG else job.seeds)
    attacker = loaded.capture.attacker
    runs = [loaded.streamdet(DEFAULTS, seed, ranked=bool(attacker)) for seed in seeds]
    ours = np.array([loaded.quality(run.surprises) for run in runs])
    river = np.full(2, np.nan)
    if not job.no_river and name != TOO_LONG:
        river = np.mean([loaded.quality(loaded.river(seed)) for seed in seeds], axis=0)
    true = [[at for at, _ in run.alerts if loaded.is_attack[at]] for run in runs]
    places = [run.top.index(attacker) + 1 if attacker in run.top else np.inf for run in runs]
    _row(
        name,
        *(_pair(figures) for figures in (ours.mean(axis=0), ours.min(axis=0), river)),
        _range([len(run.alerts) for run in runs]),
        _range([len(found) for found in true]),
        _range(places) if attacker else "",
        _delay(loaded, true),
    )
    if job.alerts:
        _print_alerts(loaded, runs[0])
    return ours.mean(axis=0), river


def _members(name: str, loaded: Loaded, variants: Iterable[Sequence[str]], job: argparse.Namespace) -> list:
    means = [
        np.mean(
            [loaded.quality(loaded.streamdet(names, seed).surprises) for seed in range(job.seeds)], axis=0
        )
        for names in variants
    ]
    _row(name, *map(_pair, means))
    return means


def _delay(loaded: Loaded, true: list[list[int]]) -> str:
    """For the slowest seed that alerted at all."""
    firsts = [found[0] for found in true if found]
    if not firsts:
        return ""
    text = f"attack row {loaded.is_attack[: max(firsts) + 1].sum():,}"
    if "time" not in loaded.batches[0].fields.columns:
        return text
    times = np.concatenate([batch.fields["time"].to_numpy() for batch in loaded.batches])
    return f"{text}, {(times[max(firsts)] - times[loaded.is_attack].min()) / 60:,.0f} min in"


def _print_alerts(loaded: Loaded, run: Run) -> None:
    for at, alert in run.alerts[:50]:
        verdict = "true " if loaded.is_attack[at] else "false"
        print("   ", verdict, alert.to_dict()["time"], f"{alert.evidence:5.1f}", alert.summary)


def _pair(figures: np.ndarray) -> str:
    return "" if np.isnan(figures).any() else "{:.3f} / {:.3f}".format(*figures).replace("0.", ".")


def _range(values: Sequence[float]) -> str:
    return f"{min(values):g}" + (f" to {max(values):g}" if max(values) > min(values) else "")


def _header(*titles: str) -> None:
    print()
    _row(*titles)
    print("|" + "---|" * len(titles))


def _row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
