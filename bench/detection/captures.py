"""The captures, parsed by streamdet's own formats, with which records are attacks."""

import gzip
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from bench.detection import planting
from streamdet import Batch, Roles
from streamdet._daemon.input.decoder import Decoder
from streamdet._daemon.plugins.registry import Registry
from streamdet._daemon.plugins.requests import requests_of

TABLES = ("http", "smtp", "shuttle", "satimage-2", "mammography", "thyroid", "cardio")
PIECE_BYTES = 2 << 20


@dataclass(frozen=True)
class Capture:
    streams: Callable[[], Iterable[bytes]]
    label: str | None
    positive: str
    """Found in an attack's label or, where there is no label, in its source address."""
    attacker: str | None = None
    skip: int = 0
    """Leading records left out of AUC and AP."""
    csv_options: dict[str, object] = field(default_factory=dict)

    def batches(self, piece_bytes: int = PIECE_BYTES) -> Iterator[Batch]:
        registry = Registry.installed()
        formats, roles = registry.formats, Roles(label=self.label, requests=requests_of(registry))
        options = {"csv": formats["csv"].Options(**self.csv_options)}
        for data in self.streams():
            decoder = Decoder(formats, stream="capture", roles=roles, options=options)
            for start in range(0, len(data), piece_bytes):
                yield from decoder.feed(data[start : start + piece_bytes]).batches
            yield from decoder.finish().batches

    def is_attack(self, batch: Batch) -> np.ndarray:
        column = batch.fields["label" if self.label else "src"]
        return column.str.contains(self.positive).fill_null(False).to_numpy()


def captures(data: Path) -> dict[str, Capture]:
    flows = data / "flows"
    benign = flows / "ctu-sme-11-benign.conn.log.labeled.gz"
    nmap = partial(planting.nmap, flows / "nmap-scan.conn.json.gz")

    def unpacked(*paths: Path) -> Callable[[], Iterable[bytes]]:
        return lambda: (gzip.decompress(path.read_bytes()) for path in paths)

    def planted(attack: Callable[[], list[planting.Record]], attacker: str | None = None) -> Capture:
        return Capture(lambda: [planting.lay_into(benign, attack())], "label", "Planted", attacker)

    rita_client = "73.54.23.243"
    rita_files = sorted((flows / "rita-beacon").glob("*/conn.*.log.gz"))
    return {
        "ctu13-s6": Capture(unpacked(flows / "ctu13-s6.binetflow.gz"), "Label", "Botnet", "147.32.84.165"),
        "nmap-midday": planted(partial(nmap, planting.MIDDAY), planting.SECOND_HOST),
        "nmap-in-warm-up": planted(partial(nmap, planting.MIDNIGHT + 5 * 3600), planting.SECOND_HOST),
        "rita": Capture(unpacked(*rita_files), None, f"^{re.escape(rita_client)}$", rita_client),
        "benign": Capture(unpacked(benign), "label", "Malicious"),
        "beacon-60s": planted(partial(planting.beacon, 60)),
        "beacon-300s": planted(partial(planting.beacon, 300)),
        "slow-scan": planted(planting.slow_scan),
        "guessing": planted(planting.password_guessing),
        "upload": planted(planting.upload),
        "iot23-20-1": Capture(unpacked(flows / "iot23-20-1.csv.gz"), "label", "Malicious", skip=500),
        "dapt2020": Capture(lambda: [_dapt_in_order(flows)], "Stage", "Foothold|Exfiltration"),
        "unsw-nb15": Capture(unpacked(flows / "unsw-nb15-head.csv.gz"), "label", "1"),
        **{name: Capture(unpacked(data / "tables" / f"{name}.csv.gz"), "label", "1") for name in TABLES},
        "darpa98": Capture(
            unpacked(flows / "darpa98-edges.csv.gz"),
            "attack",
            "^[^-]",
            csv_options={"columns": ["src", "dst", "time", "attack"], "date_order": "mdy"},
        ),
    }


def _dapt_in_order(flows: Path) -> bytes:
    path = flows / "dapt2020-friday.csv.gz"
    header, *rows = gzip.decompress(path.read_bytes()).splitlines(keepends=True)
    unsorted = Capture(lambda: [b"".join([header, *rows])], None, "")
    times = np.concatenate([batch.fields["time"].to_numpy() for batch in unsorted.batches()])
    return b"".join([header, *(rows[at] for at in np.argsort(times, kind="stable"))])
