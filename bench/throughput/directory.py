"""A Zeek directory of an office: one real workstation's conn, dns, http and ssl, under many addresses.

Run as a process of its own: a child's peak memory starts from that of its parent.
"""

import gzip
import sys
from pathlib import Path

import polars as pl

_LOGS = ("conn", "dns", "http", "ssl")
_WORKSTATION = "192.168.1.109"
_STAGGER_S = 601


def write(data: Path, out: Path, rows: int) -> None:
    logs = {log: _read(data / "scenarios" / "sme11-ubuntu" / f"{log}.log.labeled.gz") for log in _LOGS}
    hosts = -(-rows // sum(len(frame) for _, frame in logs.values()))
    site = {
        log: pl.concat(_as_host(frame, host) for host in range(hosts)).sort("ts", maintain_order=True)
        for log, (_, frame) in logs.items()
    }
    end = pl.concat(frame["ts"] for frame in site.values()).sort()[rows - 1]
    out.mkdir()
    for log, frame in site.items():
        with (out / f"{log}.log").open("wb") as file:
            file.write(logs[log][0])
            kept = frame.filter(pl.col("ts") <= end)
            kept.write_csv(file, separator="\t", include_header=False, quote_style="never", float_precision=6)


def _read(path: Path) -> tuple[bytes, pl.DataFrame]:
    """Without the two columns of labels."""
    lines = gzip.decompress(path.read_bytes()).decode().splitlines()
    names, types = (line.split("\t")[:-2] for line in lines[6:8])
    header = "".join(f"{line}\n" for line in [*lines[:6], "\t".join(names), "\t".join(types)])
    cells = [line.split("\t")[:-2] for line in lines if not line.startswith("#")]
    return header.encode(), pl.DataFrame(cells, names[1:], orient="row").cast({"ts": pl.Float64})


def _as_host(frame: pl.DataFrame, host: int) -> pl.DataFrame:
    address = f"192.168.{2 + host // 250}.{1 + host % 250}"
    return frame.with_columns(
        pl.col("ts") + host * _STAGGER_S,
        pl.col("uid") + str(host),
        pl.col("id.orig_h", "id.resp_h").replace(_WORKSTATION, address),
    )


if __name__ == "__main__":
    write(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))
