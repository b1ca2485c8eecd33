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
# rsyslog takes `CEF:` for a program's name.
MARK = rf"(?:(?:CEF: ?)?[01]\||{_PAIR}{_PAIR})"
BARE = rf"(?:[A-Za-z_]+=.* )?(?:{_SRC}.* {_DST}|{_DST}.* {_SRC})"
"""How a line of such pairs begins, if it has no header."""
_QUOTED = r'"(?:[^"\\]|\\.)*"?'
_NO_QUOTED_PAIR = r'^(?:[^"]|"[^"=\\]*")*$'
_STOPPED = r"^(?:den[yi]|drop|block|reject|reset-|discard|refuse|prevent|ip-conn)"
# FortiGate's verdicts on a session, which has a line of its own.
_NOT_TRAFFIC = r' type="?(?:utm|event|anomaly)\b| cat=(?:utm|event):'
_LOGGERS = ("kernel", "ulogd", "firewall")
_MAX_VALUE_CHARS = 48
_SOCKET = r"^([0-9.]{7,15}):([0-9]+)"


class KeyValues(Parser):
    """Any line of pairs, or of CEF, that has both addresses under usual names."""

    name, kind = "key_values", "firewall"
    pattern = rf"^(?:[^ =]+ ){{0,6}}{MARK}"
    fields = (*(name for name in _KEYS if name != "action"), "failed", "time")

    def read_many(self, rows: pl.DataFrame) -> Cells:
        text = _pairs(rows)
        if not (cells := _values(text)):
            return {}
        for end in ("src", "dst"):
            # SonicWall writes address:port:interface.
            if cells[end].str.contains(_SOCKET).any():
                address, port = cells[end].str.extract_groups(_SOCKET).struct.unnest()
                cells[end] = address.fill_null(cells[end])
                cells[f"{end}_port"] = cells[f"{end}_port"].fill_null(port)
        stopped = pl.col("action").str.contains(_STOPPED)
        has_ends = pl.all_horizontal(pl.col("src", "dst").str.contains(f"^{ADDRESS}$"))
        found = pl.DataFrame(cells | {"time": _times(rows, text), "taken": text}).with_columns(
            proto=pl.col("proto").str.splitn("/", 2).struct[0],
            failed=(stopped | pl.col("bytes_in").eq_missing("0")).cast(pl.String),
            taken=has_ends & ~pl.col("taken").str.contains(_NOT_TRAFFIC),
        )
        cells = found.to_dict()
        return only(cells, cells.pop("taken"))


def _pairs(rows: pl.DataFrame) -> pl.Series:
    """In lower case, with a space before each key and nothing that could pose as one."""
    written = pl.col("text").str
    text, is_cef, is_plain, is_ascii, is_logger = rows.select(
        text=" " + written.to_lowercase(),
        is_cef=written.contains(r"^(?:CEF:|[01]\|)"),
        is_plain=written.contains(_NO_QUOTED_PAIR),
        is_ascii=written.len_bytes() == written.len_chars(),
        is_logger=pl.col("program").is_in(_LOGGERS).fill_null(True),
    )
    if not is_logger.all():
        # Where a program may quote its clients, pairs must begin the message.
        text = text.set(~is_logger & ~rows["text"].str.contains(rf"^(?:[A-Z_]+:? )?{MARK}"), "")
    if is_cef.any():
        text = (" " + text.str.splitn("|", 8).struct[7]).zip_with(is_cef, text)
    if not is_plain.all():
        text = text.zip_with(is_plain | is_cef, text.str.replace_all(rf'("[^"=\\]*")|{_QUOTED}', "${1}"))
    # `find` counts bytes, and `slice` characters.
    return text if is_ascii.all() else text.str.replace_all(r"[^\x00-\x7f]", "?")


def _after(key: str, value: str | None = None) -> pl.Expr:
    """The word after a key, or the group of the pattern `value`."""
    text = pl.first().str
    after = text.slice(text.find(f" {key}=", literal=True) + len(key) + 2, _MAX_VALUE_CHARS).str
    return after.extract(f"^{value}") if value else after.splitn(" ", 2).struct[0].str.strip_chars('",;')


def _first(text: pl.Series, keys: str, value: str | None = None) -> pl.Series:
    """The value of the first of these keys that each line has."""
    found = text.clear(len(text))
    for key in keys.split():
        if text.str.contains(f" {key}=", literal=True).any():
            found = found.fill_null(text.to_frame().select(_after(key, value)).to_series())
            if not found.has_nulls():
                break
    return found


def _values(text: pl.Series) -> Cells:
    """Empty if no line has a source. One query does for lines that have the first name of each field."""
    if not any(text.str.contains(f" {key}=", literal=True).any() for key in _KEYS["src"].split()):
        return {}
    found = text.to_frame().select(**{name: _after(keys.split()[0]) for name, keys in _KEYS.items()})
    return {
        name: column.fill_null(_first(text, _KEYS[name].partition(" ")[2])) if column.has_nulls() else column
        for name, column in found.to_dict().items()
    }


def _times(rows: pl.DataFrame, text: pl.Series) -> pl.Series:
    found = _first(text, "eventtime ftntfgteventtime rt timestamp ts time", r'"?([0-9]{10,19}(?:\.[0-9]+)?)')
    if not found.has_nulls():
        return found
    whole = r'"?([0-9-]{10}[t ][0-9:.]{8,}(?:z|[+-][0-9:]+)?|[a-z]{3} [0-9]{1,2} [0-9]{4} [0-9:.]{8,})'
    parted = _first(text, "date", '"?([0-9-]{10})') + " " + _first(text, "time", '"?([0-9:]{8})')
    zone = _first(text, "tz", '"?([+-][0-9:]{4,5})').fill_null("")
    written = (parted + zone).fill_null(_first(text, "timestamp time ts rt", whole))
    return found.fill_null(local_time(rows, written.str.to_uppercase()))
