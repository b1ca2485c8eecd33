"""Firewalls that write `key=value` pairs or CEF, such as FortiGate, Sophos, SonicWall and Check Point."""

from __future__ import annotations

from streamdet.parsing import pl
from streamdet_plugins.formats.common import Cells
from streamdet_plugins.messages.common import ADDRESS, Parser, local_time, only

_KEYS = {
    "src": "srcip src src_ip source_ip saddr source-address src_addr c6a2",
    "dst": "dstip dst dst_ip dest_ip destination_ip daddr destination-address dst_addr c6a3",
    "src_port": "srcport spt src_port sport source_port source-port s_port",
    "dst_port": "dstport dpt dst_port dport dest_port destination_port destination-port",
    "proto": "proto protocol protocol-id",
    "action": "action act fw_action disposition verdict status log_subtype",
    "bytes_out": "sentbyte sent_bytes bytes_sent bytes_out sent bytes-from-client orig_bytes in",
    "bytes_in": "rcvdbyte recv_bytes bytes_received bytes_in rcvd bytes-from-server resp_bytes out",
    "duration": "duration elapsed-time",
}
_SRC, _DST = (rf'(?i-u:{"|".join(_KEYS[end].split())})="?[0-9a-fA-F]*[.:]' for end in ("src", "dst"))
_PAIR = r'[A-Za-z_][A-Za-z0-9_.-]*=(?:"[^"]*"|[^ "]*),? +'
MARK = rf"(?:CEF: ?[01]\||{_PAIR}{_PAIR})"
ENDS = rf"[ |](?:{_SRC}.* {_DST}|{_DST}.* {_SRC})"
_QUOTED = r'"(?:[^"\\]|\\.)*"?'
_NO_QUOTED_PAIR = r'^(?:[^"]|"[^"=\\]*")*$'
_STOPPED = r"^(?:den[yi]|drop|block|reject|reset-|discard|refuse|prevent)"
# FortiGate's verdicts on a session, which has a line of its own.
_NOT_TRAFFIC = r' type="?(?:utm|event|anomaly)\b| cat=(?:utm|event):'
_SOCKET = r"^([0-9.]{7,15}):([0-9]+)"


class KeyValues(Parser):
    """Any line of pairs, or of CEF, that has both addresses under usual names."""

    name, kind = "key_values", "firewall"
    # Pairs must begin the message, or a client could put them in its user name.
    pattern = rf"^(?:\[[A-Z]+\] )?(?:[A-Z][A-Z_]+:? )?{MARK}"
    fields = (*(name for name in _KEYS if name != "action"), "failed", "time")

    def read_many(self, rows: pl.DataFrame) -> Cells:
        text = (" " + rows["text"]).str.to_lowercase()
        is_cef = text.str.contains(r"^ cef:")
        if is_cef.any():
            text = (" " + text.str.splitn("|", 8).struct[7]).zip_with(is_cef, text)
        if (odd := ~is_cef & ~text.str.contains(_NO_QUOTED_PAIR)).any():
            plain = text.filter(odd).str.replace_all(rf'("[^"=\\]*")|{_QUOTED}', "${1}")
            text = text.scatter(odd.arg_true(), plain)
        values = _Values(text)
        cells = {name: values.first(keys) for name, keys in _KEYS.items()}
        for end in ("src", "dst"):
            # SonicWall writes address:port:interface.
            if cells[end].str.contains(_SOCKET).any():
                address, port = cells[end].str.extract_groups(_SOCKET).struct.unnest()
                cells[end] = address.fill_null(cells[end])
                cells[f"{end}_port"] = cells[f"{end}_port"].fill_null(port)
        cells["proto"] = cells["proto"].str.splitn("/", 2).struct[0]
        stopped = cells["action"].str.contains(_STOPPED)
        cells["failed"] = (stopped | (cells["bytes_in"] == "0").fill_null(False)).cast(pl.String)
        cells["time"] = _times(rows, values)
        has_ends = cells["src"].str.contains(f"^{ADDRESS}$") & cells["dst"].str.contains(f"^{ADDRESS}$")
        return only(cells, has_ends & ~text.str.contains(_NOT_TRAFFIC))


class _Values:
    """Looks for each key only in the lines that still lack a value, as one device has one name for it."""

    def __init__(self, text: pl.Series) -> None:
        self._text = text

    def first(self, keys: str, value: str | None = None) -> pl.Series:
        found, left = self._text.clear(len(self._text)), self._text
        for key in keys.split():
            if left.str.contains(f" {key}=", literal=True).any():
                found = found.fill_null(left.str.extract(f" {key}={value}") if value else _word(left, key))
                if not found.has_nulls():
                    break
                left = self._text.set(found.is_not_null(), None)
        return found


def _word(text: pl.Series, key: str) -> pl.Series:
    word = text.str.splitn(f" {key}=", 2).struct[1].str.splitn(" ", 2).struct[0].str.strip_chars('",;')
    return word.set((word == "").fill_null(False), None)


def _times(rows: pl.DataFrame, values: _Values) -> pl.Series:
    found = values.first("eventtime ftntfgteventtime rt timestamp ts time", r'"?([0-9]{10,19}(?:\.[0-9]+)?)')
    if not found.has_nulls():
        return found
    whole = r'"?([0-9-]{10}[t ][0-9:.]{8,}(?:z|[+-][0-9:]+)?|[a-z]{3} [0-9]{1,2} [0-9]{4} [0-9:.]{8,})'
    parted = values.first("date", '"?([0-9-]{10})') + " " + values.first("time", '"?([0-9:]{8})')
    zone = values.first("tz", '"?([+-][0-9:]{4,5})').fill_null("")
    written = (parted + zone).fill_null(values.first("timestamp time ts rt", whole))
    return found.fill_null(local_time(rows, written.str.to_uppercase()))
