"""Lines per CPU-second for each format: parsing alone, and parsing with features.

    python bench/formats.py DATA_DIR

DATA_DIR holds the public samples in `formats/` and `flows/`. Each is repeated to the same size and
fed in the blocks that a file is read in. River's baseline is timed in the same run.
"""

import argparse
import gzip
import json
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import river_baseline

from streamdet import Parsed, Roles
from streamdet._daemon.config.schema import Config
from streamdet._daemon.input.decoder import Decoder
from streamdet._daemon.plugins.registry import Registry
from streamdet._daemon.plugins.requests import requests_of
from streamdet._engine.features.feature_set import FeatureSet
from streamdet._engine.settings import Settings
from streamdet_plugins.sources.files.archives import BLOCK_BYTES

_SAMPLES = {
    "Zeek conn": "flows/ctu-sme-11-benign.conn.log.labeled.gz",
    "Zeek dns": "formats/zeek-tsv-proxy.dns.log",
    "Zeek http": "formats/zeek-tsv-proxy.http.log",
    "Zeek ssl": "formats/zeek-tsv-proxy.ssl.log",
    "Zeek conn, JSON": "flows/nmap-scan.conn.json.gz",
    "Zeek dns, JSON": "formats/zeek-json-iso.dns.log.gz",
    "Zeek ssl, JSON": "formats/zeek-json-iso.ssl.log.gz",
    "Suricata EVE": "formats/suricata.eve.json.gz",
    "Argus": "flows/ctu13-s6.binetflow.gz",
    "nfdump CSV": "formats/nfdump.csv.gz",
    "CICFlowMeter": "flows/dapt2020-friday.csv.gz",
    "UNSW-NB15": "flows/unsw-nb15-head.csv.gz",
    "AWS VPC": "formats/aws-vpc-flow.log.gz",
    "UFW": "formats/ufw-iso.log.gz",
    "iptables": "formats/iptables.log.gz",
    "Apache": "formats/apache-combined.log.gz",
    "nginx": "formats/nginx-combined.log.gz",
    "auth.log": "formats/auth.log.gz",
    "syslog": "formats/syslog-linux.log",
    "Table, 9 columns": "tables/shuttle.csv.gz",
}
_RIVER_RECORDS = 10_000
_REGISTRY = Registry.installed()


def repeated(data: bytes, count: int) -> bytes:
    """The header once, and then the records over and over."""
    lines = data.splitlines()
    numbers = sorted(number for parsed in decode(data) for batch in parsed.batches for number in batch.lines)
    records = [lines[number - 1] for number in numbers]
    return b"\n".join([*lines[: numbers[0] - 1], *islice(cycle(records), count), b""])


def decode(data: bytes) -> Iterator[Parsed]:
    decoder = Decoder(_REGISTRY.formats, stream="sample", roles=Roles(requests=requests_of(_REGISTRY)))
    for start in range(0, len(data), BLOCK_BYTES):
        yield decoder.feed(data[start : start + BLOCK_BYTES])
    yield decoder.finish()


def parse(data: bytes, *, features: bool) -> None:
    sets = {}
    for parsed in decode(data):
        for batch in parsed.batches if features else ():
            if batch.kind not in sets:
                sets[batch.kind] = FeatureSet(batch, Settings(), Config().plugins(Registry.installed()))
            sets[batch.kind].extract(batch)


def as_json(data: bytes, entry: Callable[[dict], dict]) -> bytes:
    batches = [batch for parsed in decode(data) for batch in parsed.batches]
    return "\n".join(
        json.dumps(entry(batch.record(at))) for batch in batches for at in range(len(batch))
    ).encode()


def journal_entry(record: dict) -> dict:
    keys = {"_HOSTNAME": "host", "SYSLOG_IDENTIFIER": "program", "_PID": "pid", "MESSAGE": "message"}
    known = {key: str(record[name]) for key, name in keys.items() if name in record}
    return {"__REALTIME_TIMESTAMP": f"{record['time'] * 1e6:.0f}", **known}


def samples(folder: Path) -> Iterator[tuple[str, bytes]]:
    def read(name: str) -> bytes:
        data = (folder / _SAMPLES[name]).read_bytes()
        return gzip.decompress(data) if _SAMPLES[name].endswith(".gz") else data

    yield from ((name, read(name)) for name in _SAMPLES)
    eve = read("Suricata EVE").splitlines(keepends=True)
    yield "Suricata EVE, flows only", b"".join(line for line in eve if b'"event_type":"flow"' in line)
    yield "auth.log as journal JSON", as_json(read("auth.log"), journal_entry)
    yield "nginx as JSON", as_json(read("nginx"), lambda record: record | {"line": None})


def rate(work: Callable[[], object], count: int) -> float:
    seconds = []
    for _ in range(3):
        start = time.process_time()
        work()
        seconds.append(time.process_time() - start)
    return count / median(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--lines", type=int, default=100_000)
    parser.add_argument("--only", default="", help="Time only the samples with this in their name")
    arguments = parser.parse_args()
    flows = [river_baseline.flow_features(n % 7, n, 3 * n, 9, n, 443, "tcp") for n in range(_RIVER_RECORDS)]
    river = rate(lambda: sum(river_baseline.scores(flows)), _RIVER_RECORDS)
    print(f"River scores and learns {river:,.0f} records per CPU-second.\n")
    print("| Log | Parsed | Times river | With features |\n|---|---|---|---|")
    for name, sample in samples(arguments.data):
        if arguments.only in name:
            data = repeated(sample, arguments.lines)
            alone, both = (rate(partial(parse, data, features=on), arguments.lines) for on in (False, True))
            print(
                f"| {name} | {round(alone, -3):,.0f} | {alone / river:.0f} | {round(both, -3):,.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
