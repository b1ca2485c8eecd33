"""The made-up office as a sensor would log it: flows, names, leases, and an intrusion across all of them."""

from __future__ import annotations

import json
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

from streamdet._commands import synthetic
from streamdet._commands.synthetic import FILE_SERVER, HOUR, RESOLVER, Flow

Record = tuple[str, dict[str, Any]]
"""The name of its log, and its fields."""

FIRST_VICTIM = "10.0.1.11"
SECOND_VICTIM = "10.0.1.15"
CONTROLLER = "203.0.113.66"
LATECOMER = "10.0.1.34"
OWN_NAMES = {RESOLVER: "resolver", FILE_SERVER: "file-server", synthetic.SHELL_SERVER: "build-server"}

_DOWNLOAD_SERVER = "203.0.113.41"
_SERVICES = ("www", "static", "api", "login", "cdn")
_BRANDS = product(
    ("north", "blue", "paper", "stone", "river", "maple", "bright", "swift"),
    ("news", "mail", "docs", "shop", "maps"),
)
_NAMES = dict(
    zip(
        synthetic.WEB_SITES,
        (f"{service}.{first}{last}.example" for first, last in _BRANDS for service in _SERVICES),
        strict=True,
    )
) | {
    synthetic.MAIL_SERVER: "imap.northmail.example",
    synthetic.TIME_SERVER: "time.northmail.example",
    synthetic.BEACON_SERVER: "status-check.example",
    "203.0.113.200": "quick-drop.example",
    _DOWNLOAD_SERVER: "invoice-viewer.example",
}
_TEAMS = ("sales", "finance", "design", "support", "legal")
_BROWSER = "Mozilla/5.0 (Windows NT 10.0; Win64; x64; rv:140.0) Gecko/20100101 Firefox/140.0"
_HOURS_AHEAD = 3
_LATECOMER_AFTER_S = 40


def records(now: float, hours: float, hosts: int, *, seed: int = 0) -> list[Record]:
    """From so many hours before `now` to a few after it."""
    start = now - hours * HOUR
    flows = [
        *synthetic.ordinary(hours + _HOURS_AHEAD, hosts, start=start, seed=seed),
        *synthetic.attacks(start=start, seed=seed),
        *(replace(one, dst_port=23) for one in synthetic.sweep(now + _LATECOMER_AFTER_S, src=LATECOMER)),
    ]
    return [
        *leases(start, {flow.src for flow in flows}),
        *logged(flows),
        *intrusion(now - 1.6 * HOUR, 1.6 + _HOURS_AHEAD),
    ]


def leases(at: float, hosts: Iterable[str]) -> Iterator[Record]:
    for n, host in enumerate(sorted(hosts)):
        lease = {"client_addr": host, "assigned_addr": host, "mac": f"02:00:00:00:01:{n % 256:02x}"}
        name = f"{_TEAMS[n % len(_TEAMS)]}-pc-{1 + n // len(_TEAMS)}"
        yield "dhcp", {"ts": at - 1, **lease, "host_name": name, "msg_types": ["REQUEST", "ACK"]}


def logged(flows: Iterable[Flow]) -> Iterator[Record]:
    """Each flow, with its handshake or request, and the lookup of its server's name once in an hour."""
    looked_up: set[tuple[str, str, float]] = set()
    for flow in flows:
        yield "conn", (conn := synthetic.zeek_record(flow))
        if not (name := _NAMES.get(flow.dst)):
            continue
        if (lookup := (flow.src, name, flow.time // HOUR)) not in looked_up:
            looked_up.add(lookup)
            asked = _ends(synthetic.zeek_record(Flow(flow.time - 0.02, flow.src, RESOLVER, 53, proto="udp")))
            yield (
                "dns",
                asked | {"query": name, "qtype_name": "A", "rcode_name": "NOERROR", "answers": [flow.dst]},
            )
        if conn.get("service") == "ssl":
            yield "ssl", _ends(conn) | {"version": "TLSv13", "server_name": name, "established": True}
        elif conn.get("service") == "http" and flow.dst != _DOWNLOAD_SERVER:
            request = {
                "method": "GET",
                "host": name,
                "uri": f"/pages/{flow.bytes_in % 40}",
                "user_agent": _BROWSER,
            }
            yield "http", _ends(conn) | request | {"referrer": f"http://{name}/", "status_code": 200}


def intrusion(at: float, hours: float) -> Iterator[Record]:
    """A program in disguise calls home, and copies itself to a second host, which does the same."""
    download = Flow(at, FIRST_VICTIM, _DOWNLOAD_SERVER, 80, 1.2, 410, 431_746)
    yield from logged([download])
    request = {"method": "GET", "host": _NAMES[download.dst], "uri": "/scan-0419.png", "user_agent": _BROWSER}
    answer = {"status_code": 200, "response_body_len": 431_746, "resp_mime_types": ["application/x-dosexec"]}
    yield "http", _ends(synthetic.zeek_record(download)) | request | answer
    yield from _calling_home(FIRST_VICTIM, at + 95, hours)
    moved_at = at + 0.6 * HOUR
    yield (
        "conn",
        (conn := synthetic.zeek_record(Flow(moved_at, FIRST_VICTIM, SECOND_VICTIM, 445, 9, 440_000, 5200))),
    )
    share = f"\\\\{SECOND_VICTIM}\\ADMIN$"
    steps: list[Record] = [
        ("smb_mapping", {"path": share, "share_type": "DISK"}),
        ("smb_files", {"action": "SMB::FILE_WRITE", "path": share, "name": "svchelper.exe", "size": 0}),
        ("dce_rpc", {"named_pipe": "\\pipe\\ntsvcs", "endpoint": "svcctl", "operation": "CreateServiceW"}),
    ]
    for n, (log, fields) in enumerate(steps):
        yield log, _ends(conn) | {"ts": round(moved_at + 2 * n, 6)} | fields
    yield from _calling_home(SECOND_VICTIM, moved_at + 70, hours - 0.6)


class Writer:
    """Appends each record to its log when its time has come."""

    def __init__(self, folder: Path, unwritten: Iterable[Record]) -> None:
        self._folder = folder
        self._unwritten = deque(sorted(unwritten, key=lambda record: record[1]["ts"]))

    def write_until(self, time: float) -> None:
        lines = defaultdict(list)
        while self._unwritten and self._unwritten[0][1]["ts"] <= time:
            log, fields = self._unwritten.popleft()
            lines[log].append(json.dumps({"_path": log, **fields}) + "\n")
        for log, new in lines.items():
            with (self._folder / f"{log}.log").open("a") as file:
                file.write("".join(new))


def _calling_home(host: str, at: float, hours: float) -> Iterator[Record]:
    for call in synthetic.beacon(at, hours=hours, period_s=60, jitter=0.1):
        yield "conn", (conn := synthetic.zeek_record(Flow(call.time, host, CONTROLLER, 449, 0.4, 820, 1490)))
        handshake = {"version": "TLSv10", "cipher": "TLS_RSA_WITH_AES_128_CBC_SHA", "established": True}
        yield "ssl", _ends(conn) | handshake | {"validation_status": "self signed certificate"}


def _ends(conn: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in conn.items() if name in ("ts", "uid") or name.startswith("id.")}
