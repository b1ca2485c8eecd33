"""One capture through the engine, alone or beside a benign one."""

import argparse
import gzip
import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from streamdet._daemon.config.load import load_config
from streamdet._daemon.console import Console
from streamdet._daemon.plugins.registry import Registry
from streamdet._daemon.session import Session
from streamdet._engine.models.verdicts import Verdict

# For --amid: a benign desktop's day, which is moved so that this moment of it is the attack's start.
AMID, AMID_MOMENT, AMID_NET = "sme11-ubuntu", 1676890000, "192.168.1.0/24"
# For --after: a small office's day, which ends shortly before the capture begins.
HISTORY, DAY_S = "m57-day", 86400
NEAR_MISSES = 3


@dataclass(frozen=True)
class Replay:
    alerts: list[dict]
    """Those that `watch` would raise."""
    examples: list[dict]
    """What a verdict on each would teach."""
    strongest: list[dict]


def replay(
    folder: Path, truth: dict, job: argparse.Namespace, registry: Registry, verdicts: Sequence[Verdict] = ()
) -> Replay | None:
    """None if the capture cannot be placed in time as the job asks."""
    files, nets = sorted((folder / truth["name"]).iterdir()), truth.get("home_net", [])
    session = Session(
        load_config(registry, None, {"home_net": nets and [*nets, *[AMID_NET] * job.amid]}, job.set),
        registry,
        Console(),
    )
    engine = session.engine(leaders=NEAR_MISSES * job.signs)
    engine.set_verdicts(verdicts)

    def run(logs: list[Path]) -> list:
        with session.intake(list(map(str, logs)), merge=True) as intake:
            outcomes = (outcome for _, outcome in session.outcomes(intake, engine, progress=False) if outcome)
            return [update for outcome in outcomes for update in outcome.updates if update.spoken]

    with tempfile.TemporaryDirectory() as scratch:
        if job.amid:
            if "start" not in truth:
                return None
            files += moved(folder / AMID, Path(scratch), truth["start"] - AMID_MOMENT)
        elif job.after:
            begins = first_time(session, files) - DAY_S - 600
            if begins < 0 or nets or truth["name"] == HISTORY:
                return None
            history = sorted((folder / HISTORY).iterdir())
            run(moved(folder / HISTORY, Path(scratch), begins - first_time(session, history)))
        spoken = run(files)
    strongest = [alert.to_dict() for alert in engine.top(NEAR_MISSES)]
    return Replay([one.alert.to_dict() for one in spoken], [one.example for one in spoken], strongest)


def first_time(session: Session, files: list[Path]) -> float:
    with session.intake(list(map(str, files)), merge=True) as intake:
        batches = next(piece.batches for piece in intake if piece.batches)
    return min(batch.fields["time"].min() for batch in batches)


def moved(folder: Path, into: Path, seconds: float) -> list[Path]:
    for log in folder.iterdir():
        text = gzip.decompress(log.read_bytes()).decode()
        (into / log.stem).write_text(
            re.sub(r"(?m)^[0-9.]+(?=\t)", lambda ts: f"{float(ts[0]) + seconds:.6f}", text)
        )
    return sorted(into.iterdir())
