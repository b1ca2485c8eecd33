"""How long each view of the live page takes to answer, on a large state directory.

    python bench/web.py [--incidents 5000] [--hosts 100000] [--state DIR]

It scans a generated site: the demo's, and a day in which one host in twenty calls the others by name.
The incidents are then copied, each for another host, until there are enough, and the timeline is filled to
90 days.
"""

import argparse
import json
import os
import re
import secrets
import statistics
import subprocess
import sys
import time
from ipaddress import ip_address
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from urllib.request import ProxyHandler, Request, build_opener

from streamdet._commands import synthetic, synthetic_site
from streamdet._commands.synthetic import HOUR, START, Flow
from streamdet._state import traffic
from streamdet._state.database import own

_TARGET_S = 0.3
_RUNS = 7
_CALLS_PER_HOST = 4
_INSIDE, _OUTSIDE = ip_address("10.16.0.1"), ip_address("198.18.0.1")
_STREAMDET = [sys.executable, "-m", "streamdet"]


def write_logs(folder: Path, hosts: int) -> None:
    rng, inside = Random(0), hosts // 20
    records = synthetic_site.records(START + 21 * HOUR, 6, 30)
    for n in range(_CALLS_PER_HOST * hosts):
        at, src = START + rng.uniform(0, 24 * HOUR), str(_INSIDE + rng.randrange(inside))
        server = n % (hosts - inside)
        flow = Flow(
            at, src, str(_OUTSIDE + server), 443, 1.0, rng.randint(500, 3000), rng.randint(900, 90_000)
        )
        records.append(("conn", synthetic.zeek_record(flow)))
        if n < hosts:
            lookup = synthetic.zeek_record(Flow(at - 0.1, src, synthetic.RESOLVER, 53, 0.01, 40, 90, "udp"))
            answer = {"query": f"web{server}.site{server % 5000}.example", "answers": [flow.dst]}
            ends = {name: value for name, value in lookup.items() if name.startswith(("ts", "uid", "id."))}
            records += [
                ("conn", lookup),
                ("dns", ends | answer | {"qtype_name": "A", "rcode_name": "NOERROR"}),
            ]
    synthetic_site.Writer(folder, records).write_until(START + 24 * HOUR)


def multiply(state: Path, incidents: int) -> None:
    with own(state) as database, database.transaction():
        originals = database.run("SELECT id, entity FROM incidents")
        for number in range(len(originals), incidents):
            id_, entity = originals[number % len(originals)]
            other = {id_: f"{number:016x}", entity: str(_INSIDE + number)}
            for table, key in (("incidents", "id"), ("samples", "incident"), ("terms", "incident")):
                for row in database.run(f"SELECT * FROM {table} WHERE {key} = ?", [id_]):
                    copy = [_replaced(value, other) for value in row]
                    database.run(f"INSERT INTO {table} VALUES ({', '.join('?' * len(copy))})", copy)
        traffic.add_minutes(database, 0, [(int(START) - 60 * n, 300, 2.5) for n in range(1, 89 * 24 * 60)])


def _replaced(value: object, other: dict[str, str]) -> object:
    for old, new in other.items():
        value = value.replace(old, new) if isinstance(value, str) else value
    return value


def measure(state: Path) -> float:
    """Prints the time of each view, and returns the longest median."""
    token, opener = secrets.token_urlsafe(), build_opener(ProxyHandler({}))
    command = [*_STREAMDET, "serve", "--state", str(state), "--listen", "127.0.0.1:0"]
    server = subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, env=os.environ | {"STREAMDET_TOKEN": token}
    )
    try:
        origin = re.search(r"http://[^/]+", server.stderr.readline())[0]

        def ask(path: str, body: object = None) -> tuple[float, bytes]:
            data = None if body is None else json.dumps(body).encode()
            began = time.perf_counter()
            with opener.open(Request(origin + path, data, {"Authorization": f"Bearer {token}"})) as response:
                answer = response.read()
            return time.perf_counter() - began, answer

        listing = json.loads(ask("/api/incidents?limit=50")[1])
        ids = [one["id"] for one in listing["incidents"]]
        everyone = json.loads(ask("/api/hosts/0.0.0.0/0?limit=1")[1])
        size = (state / "state.db").stat().st_size / 1e6
        print(f"{listing['total']:,} incidents, {everyone['peers_total']:,} hosts called, {size:.0f} MB")
        medians = []
        for name, *request in _requests(ids):
            before_s = _cpu_s(server.pid)
            times = [ask(*request)[0] for _ in range(_RUNS)]
            cpu_s = (_cpu_s(server.pid) - before_s) / _RUNS
            medians.append(statistics.median(times))
            rest = f"slowest of {_RUNS}: {1000 * max(times):.0f}; mean CPU: {1000 * cpu_s:.0f}"
            print(f"{name:36} {1000 * medians[-1]:4.0f} ms ({rest})")
        return max(medians)
    finally:
        server.terminate()
        server.wait()


def _cpu_s(pid: int) -> float:
    """Of all its threads."""
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def _requests(ids: list[str]) -> list[tuple]:
    return [
        ("queue", "/"),
        ("queue, last page by time", "/?show=all&sort=time&page=999"),
        ("queue, the last year", "/?since=2025-12-01"),
        ("search for an address", f"/?q={synthetic_site.CONTROLLER}"),
        ("search for a network", "/?q=10.16.4.0/22"),
        ("search for a name", "/?q=site42"),
        ("search for one letter", "/?q=e"),
        ("search for a port and a path", "/?q=449+scan-0419.png"),
        ("incident", f"/incidents/{ids[0]}"),
        ("host", f"/hosts/{_INSIDE}"),
        ("host that all others call", f"/hosts/{synthetic.RESOLVER}"),
        ("one pair of hosts", f"/hosts/{_INSIDE}?to={synthetic.RESOLVER}"),
        ("domain", "/hosts/site42.example"),
        ("network of 256", "/hosts/10.16.1.0/24"),
        ("search for hosts", "/hosts?q=web77"),
        ("mutes", "/mutes"),
        ("health", "/health"),
        ("API, 100 incidents", "/api/incidents?limit=100"),
        ("verdict", f"/api/incidents/{ids[0]}/verdict", {"verdict": "bad"}),
        ("verdict on 50", "/actions/verdict", {"ids": ids, "verdict": "bad"}),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--incidents", type=int, default=5000)
    parser.add_argument("--hosts", type=int, default=100_000)
    parser.add_argument("--state", type=Path, metavar="DIR", help="keep the directory, or use it again")
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        state = options.state or Path(folder, "state")
        if not state.exists():
            (logs := Path(folder, "logs")).mkdir()
            write_logs(logs, options.hosts)
            subprocess.run([*_STREAMDET, "scan", logs, "--state", state], check=True, capture_output=True)
            multiply(state, options.incidents)
        return int(measure(state) >= _TARGET_S)


if __name__ == "__main__":
    sys.exit(main())
