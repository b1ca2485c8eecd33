"""The packets that pfSense and OPNsense log."""

from __future__ import annotations

from streamdet.parsing import pl
from streamdet_plugins.formats.common import Cells
from streamdet_plugins.messages.common import PACKET_FIELDS, Parser, only, packet, picked

_RULE = {"rule": 0, "interface": 4, "action": 6, "direction": 7, "version": 8}
_IPV4 = {"proto": 15, "bytes_out": 17, "src": 18, "dst": 19, "src_port": 20, "dst_port": 21, "flags": 23}
_IPV6 = {"proto": 13, "bytes_out": 14, "src": 15, "dst": 16, "src_port": 17, "dst_port": 18, "flags": 20}
MARK = r"[0-9]*,[0-9]*,[^,]*,[^,]*,[^, ]+,[^,]+,[a-z-]+,(?:in|out),[46],"


class Filterlog(Parser):
    """The packets that pfSense and OPNsense log, of IPv4 and IPv6."""

    name, kind = "pf", "firewall"
    pattern = f"^{MARK}"
    fields = PACKET_FIELDS

    def read_many(self, rows: pl.DataFrame) -> Cells:
        parts = rows["text"].str.split(",")
        rule, cells = picked(parts, _RULE), picked(parts, _IPV4)
        if (is_six := rule.pop("version") == "6").any():
            cells = {name: six.zip_with(is_six, cells[name]) for name, six in picked(parts, _IPV6).items()}
        # Other protocols have other things in these places.
        portless = ~cells["proto"].is_in(["6", "17", "132"]).fill_null(False)
        cells |= {name: cells[name].set(portless, None) for name in ("src_port", "dst_port", "flags")}
        stopped = rule["action"].is_in(["block", "reject", "drop"]).to_numpy()
        cells = packet(cells, stopped, cells["flags"].str.contains("[AR]"))
        return only(rule | cells, cells["dst"].is_not_null())
