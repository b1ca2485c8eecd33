"""What verdicts and --train change. Prints the table of docs/feedback.md.

python -m bench.feedback --data DIR
"""

import argparse
import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from sklearn.metrics import average_precision_score
from threadpoolctl import threadpool_limits

from bench.detection.captures import Capture, captures
from bench.detection.runs import Loaded
from streamdet import Alert, Batch
from streamdet._commands import synthetic
from streamdet._commands.synthetic import HOUR, START
from streamdet._daemon import fit_threads
from streamdet._daemon.config.schema import Config
from streamdet._daemon.plugins.registry import Registry
from streamdet._engine.engine import Engine
from streamdet._engine.models.verdicts import Verdict
from streamdet._engine.settings import Settings

ANSWERS = 10
PIECE_BYTES = 256 << 10
Operator = Callable[[int, Alert], bool | None]
"""Given an incident's number and its first alert: whether it is bad, or None for no answer."""


@dataclass
class Watched:
    surprises: list[np.ndarray] = field(default_factory=list)
    alerts: list[Alert] = field(default_factory=list)
    first_answer_at: int = 0
    answers: int = 0


def new_engine(seed: int) -> Engine:
    return Engine(Settings(seed=seed), Config().plugins(Registry.installed()), submit=fit_threads.submit)


def watch(batches: Sequence[Batch], engine: Engine, operator: Operator = lambda *_: None) -> Watched:
    """The operator answers at the end of the batch in which an incident opens."""
    result, examples, answers = Watched(), defaultdict(list), {}
    for batch in batches:
        outcome = engine.process([batch])
        result.surprises.append(np.nan_to_num(outcome.scored[0].surprises()))
        result.alerts += outcome.alerts
        for update in outcome.updates:
            examples[update.incident].append(update.example)
        for alert in outcome.alerts:
            if alert.id == alert.incident and (bad := operator(len(answers), alert)) is not None:
                answers[alert.id] = Verdict(alert.id, bad, tuple(examples[alert.id]))
                engine.set_verdicts(list(answers.values()))
                result.first_answer_at = result.first_answer_at or sum(map(len, result.surprises))
    result.answers = len(answers)
    return result


def answering(loaded: Loaded, seeds: int) -> None:
    def is_true(alert: Alert) -> bool:
        return "Botnet" in alert.record["Label"]

    def operator(wrong: int | None) -> Operator:
        return lambda number, alert: is_true(alert) != (number == wrong) if number < ANSWERS else None

    rows = defaultdict(list)
    for seed in range(seeds):
        right = watch(loaded.batches, new_engine(seed), operator(None))
        runs = {
            "No verdicts": watch(loaded.batches, new_engine(seed)),
            "All right": right,
            "The first wrong": watch(loaded.batches, new_engine(seed), operator(0)),
            "The second wrong": watch(loaded.batches, new_engine(seed), operator(1)),
        }
        rest = slice(right.first_answer_at, None)
        for name, run in runs.items():
            precision = average_precision_score(loaded.is_attack[rest], np.concatenate(run.surprises)[rest])
            rows[name].append((precision, sum(not is_true(alert) for alert in run.alerts), run.answers))
    print("| CTU-13 s6, after the first answer | AP | False alerts | Answers |\n|---|---|---|---|")
    for name, figures in rows.items():
        print("| {} | {:.3f} | {:.1f} | {:.1f} |".format(name, *np.mean(figures, axis=0)), flush=True)


def nightly_backup() -> None:
    flows = synthetic.ordinary(hours=7 * 24, hosts=20)
    for night in range(7):
        flows += synthetic.upload(START + (18 + 24 * night) * HOUR, megabytes=2000 + 300 * (night % 3))
    flows += synthetic.port_scan(START + 165 * HOUR, src=synthetic.UPLOADER)
    week = Capture(lambda: [synthetic.zeek_log(flows).encode()], None, "")
    batches = list(week.batches(PIECE_BYTES))
    print("\n| A week with a nightly backup | Upload alerts | Scan alerts |\n|---|---|---|")
    operators: dict[str, Operator] = {
        "No verdict": lambda *_: None,
        "One ok": lambda n, _: None if n else False,
    }
    for name, operator in operators.items():
        behaviours = [alert.behaviour for alert in watch(batches, new_engine(0), operator).alerts]
        print(f"| {name} | {behaviours.count('upload')} | {behaviours.count('scan')} |")


def training(name: str, loaded: Loaded, seeds: int) -> None:
    half = len(loaded.batches) // 2
    history, stream = loaded.batches[:half], loaded.batches[half:]
    marks, precisions = loaded.is_attack[sum(map(len, history)) :], []
    for seed in range(seeds):
        plain, trained = new_engine(seed), new_engine(seed)
        for batch in history:
            trained.train(batch, loaded.capture.is_attack(batch))
        scores = (np.concatenate(watch(stream, engine).surprises) for engine in (plain, trained))
        precisions.append([average_precision_score(marks, one) for one in scores])
    print("| {} | {:.3f} | {:.3f} |".format(name, *np.mean(precisions, axis=0)), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--seeds", type=int, default=5)
    job = parser.parse_args()
    logging.getLogger("streamdet").setLevel(logging.ERROR)
    known = captures(job.data)
    with threadpool_limits(1):
        ctu = Loaded(known["ctu13-s6"], PIECE_BYTES)
        answering(ctu, job.seeds)
        nightly_backup()
        print("\n| AP on the second half | Alone | Trained on the first |\n|---|---|---|")
        training("ctu13-s6", ctu, job.seeds)
        for name in ("unsw-nb15", "mammography", "shuttle"):
            training(name, Loaded(known[name], 16 << 10), job.seeds)
