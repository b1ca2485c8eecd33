"""The traffic log of Palo Alto's PAN-OS."""

from __future__ import annotations

from streamdet.parsing import map_cells, pl
from streamdet_plugins.formats.common import Cells
from streamdet_plugins.messages.common import ENDS, Parser, local_time, only, picked

START = r"[0-9]*,[0-9/]{10} [0-9:]{8},[^,]*,"
_PLACES = {
    **{"src": 7, "dst": 8, "rule": 11, "application": 14, "src_port": 24, "dst_port": 25, "proto": 29},
    **{"action": 30, "bytes_out": 32, "bytes_in": 33, "packets": 34, "time": 35, "duration": 36},
}


class PaloAlto(Parser):
    """Sessions that have ended or were denied, in PAN-OS's default layout."""

    name, kind = "palo_alto", "firewall"
    pattern = rf"^{START}TRAFFIC,(?:end|drop|deny),"
    fields = (*ENDS, "time", "bytes_out", "bytes_in", "packets", "duration", "failed")

    def read_many(self, rows: pl.DataFrame) -> Cells:
        text = rows["text"]
        text = map_cells(text, _without_quoted_commas, text.str.contains(r'^(?:[^,"]*,){0,36}"'))
        cells = picked(text.str.split(","), _PLACES)
        failed = (cells["action"] != "allow") | (cells["bytes_in"] == "0")
        cells |= {"failed": failed.cast(pl.String), "time": local_time(rows, cells["time"])}
        return only(cells, cells["action"].is_not_null())


def _without_quoted_commas(line: str) -> str:
    return "".join(part.replace(",", " ") if at % 2 else part for at, part in enumerate(line.split('"')))
