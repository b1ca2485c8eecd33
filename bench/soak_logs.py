"""The logs of the soak: a Zeek directory whose files are rotated in three ways."""

from __future__ import annotations

import gzip
import shutil
import time
import zlib
from collections.abc import Iterator
from pathlib import Path

from streamdet._commands import synthetic

PIECE = 5000
HOSTS = 200
DESKTOPS = "10.0.1.0/24"

_ROUND_S = 7200
_ENDS = "ts:time uid:string id.orig_h:addr id.orig_p:port id.resp_h:addr id.resp_p:port"
_COLUMNS = {
    "dns": "proto:enum query:string qtype_name:string rcode_name:string answers:vector[string]",
    "http": "method:string host:string uri:string user_agent:string status_code:count",
    "ssl": "version:string server_name:string established:bool",
}

Row = tuple[str, bytes]
"""The name of a log, and a line of it."""


def pieces(records: int, seed: int) -> Iterator[bytes]:
    """Of conn.log alone."""
    return (b"".join(line for _, line in piece) for piece in rows(records, seed, conn_only=True))


def rows(records: int, seed: int, *, conn_only: bool = False) -> Iterator[list[Row]]:
    """Two hours of a network, over and over with later times. Each round has a scan from a new address."""
    usual = []
    for line in synthetic.zeek_rows(synthetic.ordinary(2, HOSTS, seed=seed)).splitlines():
        stamp, _, rest = line.partition("\t")
        logged = [("conn", rest), *(() if conn_only else _protocol_rows(rest))]
        usual += [(log, float(stamp), f"{cells}\n".encode()) for log, cells in logged]
    waiting: list[Row] = []
    turn = 0
    while records:
        while len(waiting) < PIECE:
            waiting += [(log, b"%.6f\t%s" % (stamp + turn * _ROUND_S, rest)) for log, stamp, rest in usual]
            turn += 1
            scanner = f"10.9.{turn // 250}.{turn % 250 + 1}"
            scan = synthetic.zeek_rows(synthetic.port_scan(synthetic.START + turn * _ROUND_S, src=scanner))
            waiting += [("conn", line) for line in scan.encode().splitlines(keepends=True)]
        size = min(PIECE, records)
        yield waiting[:size]
        del waiting[:size]
        records -= size


def is_desktop_s_call(row: Row) -> bool:
    return row[0] == "conn" and row[1].split(b"\t", 3)[2].startswith(b"10.0.1.")


def _protocol_rows(conn: str) -> Iterator[tuple[str, str]]:
    uid, src, src_port, dst, port, _ = conn.split("\t", 5)
    ends = "\t".join([uid, src, src_port, dst, port])
    if port == "53":
        answer = synthetic.WEB_SITES[zlib.crc32(uid.encode()) % len(synthetic.WEB_SITES)]
        yield "dns", f"{ends}\tudp\t{_site(answer)}\tA\tNOERROR\t{answer}"
    elif port == "80":
        yield "http", f"{ends}\tGET\t{_site(dst)}\t/page/{int(src_port) % 50}\tMozilla/5.0\t200"
    elif port == "443":
        yield "ssl", f"{ends}\tTLSv13\t{_site(dst)}\tT"


def _site(address: str) -> str:
    return f"www.site{address.rpartition('.')[2]}.example"


def _header(log: str) -> str:
    if log not in _COLUMNS:
        return synthetic.zeek_header()
    names, types = zip(*(column.split(":") for column in f"{_ENDS} {_COLUMNS[log]}".split()), strict=True)
    lines = [["#separator \\x09"], ["#path", log], ["#fields", *names], ["#types", *types]]
    return "".join("\t".join(line) + "\n" for line in lines)


class Log:
    """Rotated as logrotate does with delaycompress."""

    def __init__(self, path: Path) -> None:
        self.path, self.rotations = path, 0
        self._begin()

    def append(self, data: bytes) -> None:
        with self.path.open("ab") as file:
            file.write(data)

    def rotate(self, *, by_copy: bool) -> None:
        for number in range(self.rotations, 1, -1):
            self._rotated(f"{number}.gz").rename(self._rotated(f"{number + 1}.gz"))
        if self.rotations:
            _compress(self._rotated("1").rename(self._rotated("2")), self._rotated("2.gz"))
        (shutil.copy if by_copy else Path.rename)(self.path, self._rotated("1"))
        self._begin()
        self.rotations += 1

    def _begin(self) -> None:
        self.path.write_text(_header(self.path.stem))

    def _rotated(self, ending: str) -> Path:
        return Path(f"{self.path}.{ending}")


class NumberedLog(Log):
    """As Corelight's json-streaming-logs does, but with no file deleted."""

    def rotate(self, *, by_copy: bool) -> None:
        for number in range(self.rotations, 0, -1):
            self.path.with_suffix(f".{number}.log").rename(self.path.with_suffix(f".{number + 1}.log"))
        self.path.rename(self.path.with_suffix(".1.log"))
        self._begin()
        self.rotations += 1


class ArchivedLog(Log):
    """As zeekctl does."""

    def rotate(self, *, by_copy: bool) -> None:
        opened, closed = (time.gmtime(synthetic.START + (self.rotations + n) * 3600) for n in (0, 1))
        plain = self.path.rename(self.path.with_suffix(time.strftime(".%Y-%m-%d-%H-%M-%S.log", opened)))
        self._begin()
        (day := self.path.parents[1] / time.strftime("%Y-%m-%d", opened)).mkdir(exist_ok=True)
        hours = "-".join(time.strftime("%H:%M:%S", moment) for moment in (opened, closed))
        _compress(plain, day / f"{self.path.stem}.{hours}.log.gz")
        self.rotations += 1


def zeek_directory(folder: Path) -> dict[str, Log]:
    """Makes `folder`/logs/current, a link into the spool, and its logs."""
    (spool := folder / "spool/zeek").mkdir(parents=True)
    (folder / "logs").mkdir()
    (current := folder / "logs/current").symlink_to(spool)
    kinds = {"conn": ArchivedLog, "dns": ArchivedLog, "http": NumberedLog, "ssl": Log}
    return {name: kind(current / f"{name}.log") for name, kind in kinds.items()}


def _compress(plain: Path, archive: Path) -> None:
    archive.write_bytes(gzip.compress(plain.read_bytes(), 1))
    plain.unlink()
