"""The packets that MikroTik's RouterOS logs."""

from __future__ import annotations

from streamdet.parsing import extract, pl
from streamdet_plugins.formats.common import Cells
from streamdet_plugins.messages.common import (
    ADDRESS,
    PACKET_FIELDS,
    Parser,
    lets_through,
    only,
    packet,
    quotes_clients,
)

_END = rf"(?P<{{0}}>\[{ADDRESS}\]|[0-9.]+|{ADDRESS})(?::(?P<{{0}}_port>[0-9]+))?"
_PACKET = rf"^(?P<proto>[^ ,]+)(?: \((?P<flags>[^)]*)\))?, {_END.format('src')}->{_END.format('dst')},"
_LET_THROUGH = r"(?i)allow|accept|permit|pass|(?:src|dst)nat"


class Mikrotik(Parser):
    """The packets that RouterOS logs. One was stopped unless its rule's prefix says otherwise."""

    name, kind = "mikrotik", "firewall"
    pattern = r"(?:^|: )in:[^,]* out:[^,]*, .*proto .*->.*, len [0-9]+$"
    fields = PACKET_FIELDS

    def read_many(self, rows: pl.DataFrame) -> Cells:
        before, after = rows["text"].str.splitn(" proto ", 2).struct.unnest()
        cells, rest = extract(after, _PACKET)
        cells |= {end: cells[end].str.strip_chars("[]") for end in ("src", "dst")}
        cells["bytes_out"] = rest.str.splitn(" len ", 2).struct[1]
        # Without topics, the prefix or the chain stands where a program's name would.
        prefix = rows["program"].fill_null("") + " " + before.str.splitn(" out:", 2).struct[0]
        stopped = ~lets_through(prefix.str.replace(r"\bin:.*", ""), _LET_THROUGH)
        # Whatever becomes of this packet, its connection was answered.
        stopped &= ~before.str.contains("connection-state:established", literal=True).to_numpy()
        cells = packet(cells, stopped, cells["flags"].str.contains("ACK|RST"))
        return only(cells, ~quotes_clients(rows) & rest.is_not_null())
