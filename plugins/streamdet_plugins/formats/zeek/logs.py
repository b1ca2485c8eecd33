"""What Zeek's logs hold, whichever way they are written."""

from collections.abc import Mapping

import streamdet
from streamdet.parsing import (
    BatchMaker,
)


def _schema(text: str) -> dict[str, str]:
    return {name: type_ for name, _, type_ in (column.partition(":") for column in text.split())}


_ENDS = _schema("ts:time uid:string id.orig_h:addr id.orig_p:port id.resp_h:addr id.resp_p:port")
CONN = _ENDS | _schema(
    """proto:enum service:string duration:interval orig_bytes:count resp_bytes:count conn_state:string
    local_orig:bool local_resp:bool missed_bytes:count history:string orig_pkts:count orig_ip_bytes:count
    resp_pkts:count resp_ip_bytes:count tunnel_parents:set[string] ip_proto:count"""
)
# Columns vary by version and site, and JSON omits those that are unset. These are looked for in any case.
KNOWN = {
    "conn": CONN,
    "dns": _ENDS
    | _schema(
        """proto:enum rtt:interval query:string qclass_name:string qtype_name:string rcode_name:string
        AA:bool TC:bool RD:bool RA:bool rejected:bool"""
    ),
    "http": _ENDS
    | _schema(
        """trans_depth:count method:string host:string uri:string user_agent:string request_body_len:count
        response_body_len:count status_code:count"""
    ),
    "ssl": _ENDS
    | _schema("version:string cipher:string curve:string server_name:string established:bool ja3:string"),
}
# Keys that give away a record's log when nothing names it. The first match wins.
TELLTALES = {
    "conn": ("conn_state", "orig_bytes", "orig_pkts"),
    "dns": ("qtype_name", "rcode_name", "query", "trans_id"),
    "sip": ("request_from", "response_from", "call_id", "request_path"),  # it has HTTP's keys too
    "http": ("request_body_len", "status_code", "uri"),
    "ssh": ("auth_attempts",),
    "ssl": ("resumed", "established", "server_name"),
    "files": ("seen_bytes",),
    "notice": ("note",),
    "weird": ("notice",),
    "x509": ("certificate.serial",),
    "dhcp": ("msg_types",),
}
# Used only for a log that a `Kind` names. Without one it is a part of the log `other`.
_KIND_TELLTALES = {
    "kerberos": ("request_type", "forwardable", "renewable"),
    "dce_rpc": ("named_pipe", "endpoint", "operation"),
    "ntlm": ("domainname", "server_nb_computer_name", "server_dns_computer_name"),
    "ldap_search": ("deref_aliases", "base_object", "result_count"),
    "smb_mapping": ("share_type",),
    "tunnel": ("tunnel_type",),
    "smb_files": ("times.modified", "times_modified", "prev_name"),
    "rdp": ("security_protocol", "keyboard_layout", "cert_count"),
    "rfb": ("client_major_version", "server_major_version"),
    "smtp": ("helo", "mailfrom", "rcptto"),
    "ftp": ("reply_code", "data_channel.passive"),
    "ntp": ("stratum",),
    "snmp": ("get_bulk_requests",),
    "pe": ("compile_ts",),
    "software": ("software_type",),
}
# Zeek's logs of hosts, files and itself may name no connection. All the keys of one of these give it away.
WITHOUT_CONNECTION = (
    *({"ts_delta", "percent_lost"}, {"pkts_proc", "events_proc"}, {"metric_type", "peer"}),
    *({"note", "actions"}, {"name", "notice", "peer"}, {"node", "filter", "init"}),
    *({"host", "software_type"}, {"host", "port_num"}, {"compile_ts"}, {"certStatus"}),
)
OTHER = "other"
_KINDS = {"conn": "flow", "dns": "dns", "http": "http", "ssl": "tls"}
# Only signs read these kinds, so their records have no rank that a label could be tested against.
_UNRANKED = ("smb", "rpc", "kerberos", "ntlm", "ldap", "ssh", "rdp", "vnc", "ftp", "notice")
_USUAL = {
    **{"time": "ts", "src": "id.orig_h", "dst": "id.resp_h"},
    **{"src_port": "id.orig_p", "dst_port": "id.resp_p", "proto": "proto"},
}
_TYPES = {
    "time": "time",
    "addr": "address",
    **dict.fromkeys(("count", "int", "double", "interval"), "number"),
}


def telltales(roles: streamdet.Roles) -> dict[str, tuple[str, ...]]:
    """`TELLTALES`, and those of the logs that a `Kind` names."""
    kinds = roles.requests.kinds
    found = {log: keys for log, keys in _KIND_TELLTALES.items() if log in kinds} | TELLTALES
    told = {kinds[log] for log in found if log in kinds}
    for log, kind in kinds.items():
        # A log that is not Zeek's own is known by its kind's first field.
        if kind not in told and (columns := next(iter(roles.requests.fields.get(kind, {}).values()), ())):
            found[log] = columns
            told.add(kind)
    return found


def _is_wanted_as_table(log: str, names: list[str], roles: streamdet.Roles) -> bool:
    """Left alone, a table of NTP's polls would alert on nonsense. So someone has to ask for it."""
    kind = roles.requests.kinds.get(log)
    # With `--train` the label is the history's, and says nothing of this log.
    is_labelled = roles.label is not None and (not roles.label_is_optional or roles.label in names)
    if kind is not None:
        return is_labelled and kind in _UNRANKED
    return is_labelled or roles.entity is not None or f"zeek-{log}" in roles.requests.fields


def maker_for(
    log: str, types: Mapping[str, str], roles: streamdet.Roles, *, sparse: bool = False
) -> BatchMaker:
    """`types` has Zeek's type for each column. The maker may want usual columns that are not among them."""
    names = list(types)
    if log not in _KINDS and not _is_wanted_as_table(log, names, roles):
        maker = BatchMaker.of_log(log, _USUAL, names, roles, sparse=sparse)
        return maker or BatchMaker(OTHER, {"time": "ts"} if "ts" in names else {}, names, roles)
    if log in KNOWN and log != "conn":
        types = {**KNOWN[log], **types}
    columns = {name: "id" if "[" in type_ else _TYPES.get(type_, "text") for name, type_ in types.items()}
    columns |= dict.fromkeys(columns.keys() & {"id.orig_p", "_path", "_node_name", "_write_ts"}, "id")
    kind = _KINDS.get(log, f"zeek-{log}")
    return BatchMaker.from_types(kind, columns, roles, table=log not in _KINDS, sparse=sparse)
