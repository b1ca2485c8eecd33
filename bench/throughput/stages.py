"""CPU seconds by stage for one log, with everything on one thread."""

import sys
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from bench.detection.captures import Capture
from bench.throughput.process import row, table
from streamdet._daemon.config.schema import Config
from streamdet._daemon.plugins.registry import Registry
from streamdet._engine.engine import Engine
from streamdet._engine.evidence.keeper import EvidenceKeeper
from streamdet._engine.features.feature_set import FeatureSet
from streamdet._engine.models.ensemble import Ensemble, FittedDetector
from streamdet._engine.settings import Settings

spent: Counter[str] = Counter()
running: list[str] = []


def timed(work: Callable[..., Any], name: Callable[..., str]) -> Callable[..., Any]:
    """Time inside another timed stage stays with that stage."""

    def run(*arguments: Any) -> Any:
        running.append(name(*arguments))
        began = time.process_time()
        try:
            return work(*arguments)
        finally:
            stage = running.pop()
            spent[stage] += 0 if running else time.process_time() - began

    return run


def fit_here(job: Callable[[], FittedDetector]) -> Future[FittedDetector]:
    future: Future[FittedDetector] = Future()
    try:
        future.set_result(timed(job, lambda: "Refits")())
    except Exception as error:
        future.set_exception(error)
    return future


def main(log: Path) -> None:
    FeatureSet.extract = timed(FeatureSet.extract, lambda *_: "Features")
    FittedDetector.surprise = timed(
        FittedDetector.surprise, lambda member, _: f"Scoring and ranking: `{member.name}`"
    )
    Ensemble.combine = timed(Ensemble.combine, lambda *_: "Fusion")
    EvidenceKeeper.add = timed(EvidenceKeeper.add, lambda *_: "Evidence and reasons")
    plugins = Config().plugins(Registry.installed())
    capture = Capture(lambda: [log.read_bytes()], None, "")
    Engine(Settings(), plugins, submit=fit_here).process([next(capture.batches())])  # imports and loads

    spent.clear()
    engine, batches, rows = Engine(Settings(), plugins, submit=fit_here), capture.batches(), 0
    began = time.process_time()
    while batch := timed(lambda: next(batches, None), lambda: "Reading and parsing")():
        engine.process([batch])
        rows += len(batch)
    spent["The rest"] = time.process_time() - began - spent.total()
    table("Stage", "CPU µs a row", "Share")
    for stage, seconds in [*spent.most_common(), ("All", spent.total())]:
        row(stage, f"{seconds / rows * 1e6:.2f}", f"{seconds / spent.total():.0%}")
    serial = 1 - (spent["Reading and parsing"] + spent["Refits"]) / spent.total()
    print(
        f"\nOn the scoring thread: {serial:.0%}. Any number of cores gives {1 / serial:.2f} times one at most"
    )


if __name__ == "__main__":
    with threadpool_limits(1):
        main(Path(sys.argv[1]))
