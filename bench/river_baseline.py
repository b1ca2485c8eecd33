"""What a Python user would write instead: a line reader feeding river's half-space trees.

Run as a script on an Argus or Zeek file, it scores and then learns every row.
"""

import csv
import gzip
import math
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from river import anomaly, preprocessing


def flow_features(
    duration: float,
    sent: float,
    received: float,
    packets: float,
    src_port: float,
    dst_port: float,
    proto: str,
) -> dict[str, float]:
    return {
        "duration": math.log1p(duration),
        "sent": math.log1p(sent),
        "received": math.log1p(received),
        "packets": math.log1p(packets),
        "src_port": src_port,
        "dst_port": dst_port,
        "tcp": proto == "tcp",
        "udp": proto == "udp",
    }


class Context:
    """What a competent user adds for detection: whether a flow failed, and how rare its port has been.

    The script goes without, so that speed is compared with river at its fastest.
    """

    def __init__(self) -> None:
        self._ports: Counter[tuple[float, str]] = Counter()
        self._flows = 0

    def features(self, failed: bool, dst_port: float, proto: str) -> dict[str, float]:
        self._ports[dst_port, proto] += 1
        self._flows += 1
        return {"failed": float(failed), "port_rarity": math.log(self._flows / self._ports[dst_port, proto])}


def scores(records: Iterable[dict[str, float]], seed: int = 0) -> Iterator[float]:
    model = preprocessing.MinMaxScaler() | anomaly.HalfSpaceTrees(seed=seed)
    for record in records:
        yield model.score_one(record)
        model.learn_one(record)


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return 0.0


def _argus(lines: Iterable[str]) -> Iterator[dict[str, float]]:
    for row in csv.DictReader(lines):
        duration, sent, total, packets, src_port, dst_port = (
            _number(row[name]) for name in ("Dur", "SrcBytes", "TotBytes", "TotPkts", "Sport", "Dport")
        )
        yield flow_features(duration, sent, total - sent, packets, src_port, dst_port, row["Proto"])


def _zeek(lines: Iterable[str]) -> Iterator[dict[str, float]]:
    wanted = ("duration", "orig_bytes", "resp_bytes", "orig_pkts", "id.orig_p", "id.resp_p")
    names: list[str] = []
    for line in lines:
        cells = line.rstrip("\n").split("\t")
        if cells[0] == "#fields":
            names = cells[1:]
        elif not line.startswith("#"):
            row = dict(zip(names, cells, strict=False))
            yield flow_features(*(_number(row[name]) for name in wanted), row["proto"])


if __name__ == "__main__":
    path = Path(sys.argv[1])
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as file:
        print(max(scores((_argus if "binetflow" in path.name else _zeek)(file))))
