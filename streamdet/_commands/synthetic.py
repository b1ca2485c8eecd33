"""A made-up office network, for the demo and for tests. Every address is private or for documentation.

    zeek_log(ordinary(hours=4) + port_scan(START + 3 * HOUR))

The same arguments always give the same flows.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate
from operator import attrgetter
from random import Random

HOUR = 3600.0
START = 1772438400.0  # 2026-03-02T08:00:00Z
BENIGN = "benign"

SCANNER = "10.0.1.13"
SWEEPER = "10.0.1.17"
GUESSER = "10.0.1.21"
UPLOADER = "10.0.1.25"
BEACON_HOST = "10.0.1.29"
BEACON_SERVER = "203.0.113.77"

RESOLVER = "10.0.0.2"
FILE_SERVER = "10.0.0.5"
SHELL_SERVER = "10.0.0.8"
MAIL_SERVER = "192.0.2.25"
TIME_SERVER = "192.0.2.123"
WEB_SITES = [f"198.51.100.{n}" for n in range(1, 201)]
_SITE_POPULARITY = list(accumulate(1 / n for n in range(1, len(WEB_SITES) + 1)))
_SERVICES = {22: "ssh", 53: "dns", 80: "http", 123: "ntp", 443: "ssl", 445: "smb", 993: "ssl"}
_COLUMNS = {
    "ts": "time",
    "uid": "string",
    "id.orig_h": "addr",
    "id.orig_p": "port",
    "id.resp_h": "addr",
    "id.resp_p": "port",
    "proto": "enum",
    "service": "string",
    "duration": "interval",
    "orig_bytes": "count",
    "resp_bytes": "count",
    "conn_state": "string",
    "orig_pkts": "count",
    "resp_pkts": "count",
}


@dataclass(frozen=True)
class Flow:
    time: float
    src: str
    dst: str
    dst_port: int
    duration: float = 0.0
    bytes_out: int = 0
    bytes_in: int = 0
    proto: str = "tcp"
    state: str = "SF"
    """Zeek's `conn_state`: `SF` completed, `REJ` refused, `S0` unanswered."""
    label: str = BENIGN


def ordinary(hours: float = 6, hosts: int = 30, *, start: float = START, seed: int = 0) -> list[Flow]:
    """Desktops 10.0.1.10 and up that browse, fetch mail, use a file server and keep time.

    Each makes about 120 flows an hour.
    """
    end = start + hours * HOUR
    flows = [
        flow
        for n in range(hosts)
        for flow in _desktop(Random(f"{seed}/{n}"), f"10.0.{1 + n // 240}.{10 + n % 240}", start, end)
    ]
    return sorted((flow for flow in flows if flow.time < end), key=attrgetter("time"))


def port_scan(at: float, *, src: str = SCANNER, ports: int = 600, gap_s: float = 0.1) -> list[Flow]:
    """Many ports of one server, nearly all closed."""
    order = Random(0).sample(range(1, max(ports, 1024) + 1), ports)
    return [
        Flow(at + n * gap_s, src, FILE_SERVER, port, state="REJ", label="port_scan")
        for n, port in enumerate(order)
    ]


def sweep(at: float, *, src: str = SWEEPER, hosts: int = 400, gap_s: float = 0.25) -> list[Flow]:
    """One port of many addresses, where nobody answers."""
    return [
        Flow(at + n * gap_s, src, f"10.0.{8 + n // 250}.{1 + n % 250}", 3389, state="S0", label="sweep")
        for n in range(hosts)
    ]


def password_guessing(at: float, *, src: str = GUESSER, tries: int = 300, gap_s: float = 2) -> list[Flow]:
    """Short SSH sessions, one after another, that all look alike."""
    rng = Random(0)
    return [
        Flow(
            at + (n + rng.random()) * gap_s,
            src,
            SHELL_SERVER,
            22,
            duration=rng.uniform(1.5, 2.5),
            bytes_out=rng.randint(1150, 1250),
            bytes_in=rng.randint(1650, 1750),
            label="password_guessing",
        )
        for n in range(tries)
    ]


def upload(at: float, *, src: str = UPLOADER, megabytes: int = 2400, parts: int = 6) -> list[Flow]:
    """A great deal of data sent to an address that nobody else uses."""
    size = megabytes * 1_000_000 // parts
    return [
        Flow(at + n * 50, src, "203.0.113.200", 443, 48.0, size, 6000, label="upload") for n in range(parts)
    ]


def beacon(
    at: float,
    *,
    src: str = BEACON_HOST,
    hours: float = 3,
    period_s: float = 90,
    jitter: float = 0.15,
    seed: int = 0,
) -> list[Flow]:
    """Small calls to one outside address, each gap within `jitter` of the period."""
    rng = Random(seed)
    calls = int(hours * HOUR / period_s)
    gaps = (period_s * rng.uniform(1 - jitter, 1 + jitter) for _ in range(calls - 1))
    return [
        Flow(time, src, BEACON_SERVER, 443, 0.3, rng.randint(610, 640), rng.randint(280, 300), label="beacon")
        for time in accumulate(gaps, initial=at)
    ]


def attacks(*, start: float = START, seed: int = 0) -> list[Flow]:
    """One attack of each kind, to lay over six hours of ordinary traffic."""
    return [
        *beacon(start + 2 * HOUR, hours=3.9, seed=seed),
        *port_scan(start + 2.5 * HOUR),
        *password_guessing(start + 3.4 * HOUR),
        *sweep(start + 4.3 * HOUR),
        *upload(start + 5.2 * HOUR),
    ]


def zeek_log(flows: Iterable[Flow], *, labelled: bool = False) -> str:
    """A whole conn.log. With `labelled`, a last column `label` names the attack or says `benign`."""
    return zeek_header(labelled=labelled) + zeek_rows(flows, labelled=labelled)


def zeek_header(*, labelled: bool = False) -> str:
    columns = _COLUMNS | {"label": "string"} if labelled else _COLUMNS
    return (
        "#separator \\x09\n#set_separator\t,\n#empty_field\t(empty)\n#unset_field\t-\n#path\tconn\n"
        + "\t".join(["#fields", *columns])
        + "\n"
        + "\t".join(["#types", *columns.values()])
        + "\n"
    )


def zeek_rows(flows: Iterable[Flow], *, labelled: bool = False) -> str:
    """The flows as lines of a conn.log, in order of time."""
    return "".join(_zeek_row(flow, labelled) for flow in sorted(flows, key=attrgetter("time")))


def zeek_record(flow: Flow) -> dict[str, object]:
    """The flow as a line of a conn.log in JSON."""
    values = zip(_COLUMNS.items(), _zeek_values(flow), strict=True)
    numbers = ("time", "interval")
    return {name: float(str(one)) if kind in numbers else one for (name, kind), one in values if one != "-"}


def _zeek_row(flow: Flow, labelled: bool) -> str:
    values = _zeek_values(flow)
    return "\t".join(map(str, [*values, flow.label] if labelled else values)) + "\n"


def _zeek_values(flow: Flow) -> list[object]:
    microseconds = round(flow.time * 1e6)
    if flow.state == "SF":
        sizes = [_SERVICES.get(flow.dst_port, "-"), f"{flow.duration:.6f}", flow.bytes_out, flow.bytes_in]
        handshake = 4 if flow.proto == "tcp" else 0
        packets = [handshake + math.ceil(size / 1400) for size in (flow.bytes_out, flow.bytes_in)]
    else:
        sizes = ["-"] * 4
        packets = [1, int(flow.state == "REJ")]
    ends = [flow.src, 32768 + microseconds % 28000, flow.dst, flow.dst_port]
    return [f"{flow.time:.6f}", f"C{microseconds:x}", *ends, flow.proto, *sizes, flow.state, *packets]


def _desktop(rng: Random, host: str, start: float, end: float) -> Iterator[Flow]:
    pace = rng.uniform(0.6, 1.6)
    for time in _arrivals(rng, start, end, 150 * pace):
        yield from _web_visit(rng, host, time)
    for dst, port, gap_s, usual_out, usual_in in (
        (MAIL_SERVER, 993, 500, 900, 9000),
        (FILE_SERVER, 445, 600, 6000, 40000),
        (SHELL_SERVER, 22, 9000, 5000, 20000),
    ):
        for time in _arrivals(rng, start, end, gap_s * pace):
            yield _session(rng, time, host, dst, port, usual_out, usual_in)
    for second in range(rng.randrange(1024), int(end - start), 1024):
        yield Flow(start + second + rng.random(), host, TIME_SERVER, 123, 0.02, 48, 48, "udp")


def _web_visit(rng: Random, host: str, time: float) -> Iterator[Flow]:
    lookup_s = rng.uniform(0.001, 0.05)
    yield Flow(time, host, RESOLVER, 53, lookup_s, rng.randint(30, 60), rng.randint(60, 220), "udp")
    for site in rng.choices(WEB_SITES, cum_weights=_SITE_POPULARITY, k=rng.randint(1, 5)):
        time += rng.expovariate(1.5)
        port = 443 if rng.random() < 0.9 else 80
        if rng.random() < 0.015:
            yield Flow(time, host, site, port, state="S0")
        else:
            yield _session(rng, time, host, site, port, 1500, 25000)


def _session(rng: Random, time: float, src: str, dst: str, port: int, usual_out: int, usual_in: int) -> Flow:
    sent = round(usual_out * rng.lognormvariate(0, 0.7))
    received = round(usual_in * rng.lognormvariate(0, 1.2))
    return Flow(time, src, dst, port, rng.lognormvariate(0.5, 1.1), sent, received)


def _arrivals(rng: Random, time: float, end: float, mean_gap_s: float) -> Iterator[float]:
    while (time := time + rng.expovariate(1 / mean_gap_s)) < end:
        yield time
