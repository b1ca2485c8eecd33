"""The flows that Argus writes."""

import re

from streamdet.parsing import CsvRows
from streamdet_plugins.formats.csv import Csv


class Argus(Csv):
    """Argus flows as `ra -c ,` prints them, also known as binetflow."""

    name = "argus"

    @classmethod
    def recognise(cls, lines: list[str]) -> float:
        if not any("srcaddr" in line.lower() for line in lines):
            return 0.0
        table = CsvRows.find(lines)
        names = {re.sub(r"[\W_]+", "", name.lower()) for name in (table and table.header) or ()}
        return 1.0 if {"srcaddr", "dstaddr"} <= names and names & {"starttime", "totpkts", "sport"} else 0.0
