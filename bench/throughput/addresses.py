"""Writes six ordinary hours with a port scan, under one knock each from many outside addresses."""

import sys
from ipaddress import IPv4Address
from pathlib import Path

from streamdet._commands import synthetic
from streamdet._commands.synthetic import HOUR, START, Flow


def write(log: Path, count: int) -> None:
    inside = synthetic.ordinary() + synthetic.port_scan(START + 4 * HOUR)
    with log.open("w") as file:
        file.write(synthetic.zeek_header())
        for minute in range(360):
            start = START + 60 * minute
            knocks = [
                Flow(start + 60 * n / count, str(IPv4Address((11 << 24) + 7 * n)), "10.0.0.8", 23, state="S0")
                for n in range(minute, count, 360)
            ]
            file.write(
                synthetic.zeek_rows(knocks + [one for one in inside if start <= one.time < start + 60])
            )


if __name__ == "__main__":
    write(Path(sys.argv[1]), int(sys.argv[2]))
