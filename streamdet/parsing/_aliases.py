"""What columns mean, going by their names."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

# Best name first. Case, spaces and punctuation do not count. Each row runs through Zeek, Argus,
# CICFlowMeter, UNSW-NB15, nfdump, ECS, Suricata and plain names, where they have such a column.
_TABLE = {
    "time": """ts StartTime Stime firstSeen event.start flow.start timestamp @timestamp datetime event_time
        start time _time msec date_first_seen first_seen time_stamp created_at epoch date t_first first""",
    "src": """id.orig_h SrcAddr src_ip source_ip source.ip source.address src src_address source_addr saddr
        ip.src ipv4_src_addr src4_addr src6_addr source_ip_address src_ip_addr orig_h src_host client_ip
        client.address remote_addr sa source client from""",
    "dst": """id.resp_h DstAddr dst_ip destination_ip destination.address dest_ip dst dst_address dest_addr
        daddr ip.dst ipv4_dst_addr dst4_addr dst6_addr destination_ip_address dst_ip_addr resp_h dst_host
        server_ip server.address da destination dest server to""",
    "src_port": "id.orig_p Sport src_port source.port l4_src_port orig_p client_port src_pt sp spt",
    "dst_port": """id.resp_p Dport dsport dst_port destination.port dest_port l4_dst_port resp_p server_port
        dst_pt dp dpt port""",
    "proto": "proto network.transport protocol pr transport ip_proto network.iana_number",
    "duration": "duration Dur td duration_s",
    "duration_ms": "duration_ms flow_duration_milliseconds",
    "duration_us": "Flow_Duration duration_us",
    "duration_ns": "event.duration duration_ns",
    "end": "flow.end event.end LastTime Ltime te end_time end last t_last",
    "bytes_out": """orig_bytes SrcBytes Total_Length_of_Fwd_Packets Total_Length_of_Fwd_Packet TotLen_Fwd_Pkts
        sbytes ibyt source.bytes client.bytes flow.bytes_toserver bytes_out bytes_sent sent_bytes in_bytes
        orig_ip_bytes""",
    "bytes_in": """resp_bytes DstBytes Total_Length_of_Bwd_Packets Total_Length_of_Bwd_Packet TotLen_Bwd_Pkts
        dbytes obyt destination.bytes server.bytes flow.bytes_toclient bytes_in bytes_received received_bytes
        out_bytes resp_ip_bytes""",
    "bytes": "TotBytes network.bytes total_bytes bytes octets",
    "packets_out": """orig_pkts SrcPkts Total_Fwd_Packets Total_Fwd_Packet Tot_Fwd_Pkts Spkts ipkt
        source.packets client.packets flow.pkts_toserver packets_out src_packets packets_sent in_pkts
        in_packets""",
    "packets_in": """resp_pkts DstPkts Total_Backward_Packets Total_Bwd_packets Tot_Bwd_Pkts Dpkts opkt
        destination.packets server.packets flow.pkts_toclient packets_in dst_packets packets_received
        out_pkts out_packets""",
    "packets": "TotPkts network.packets total_packets packets pkts",
    "state": "conn_state State flow.state event.outcome action",
    "failed": "failed",
    "history": "history",
    "proto_number": "ip_proto",
    "ip_bytes_out": "orig_ip_bytes",
    "ip_bytes_in": "resp_ip_bytes",
    "missed_bytes": "missed_bytes",
    # Only a format that knows its sensor gives these.
    "is_reply": "",
    "opens": "",
    "flags": "flg tcp_flags flags",
    "flags_back": "tcp.tcp_flags_tc",
    "src_local": "local_orig src_local",
    "dst_local": "local_resp dst_local",
}
ALIASES = {meaning: tuple(names.split()) for meaning, names in _TABLE.items()}

# Zeek, Suricata, ECS, nginx, Caddy, Traefik, W3C and plain names.
_CLIENT = """request.client_ip request.remote_ip ClientHost remote_ip remote_host remote_address
    httpRequest.remoteIp c-ip ip ip_address"""
_WEB = {
    "method": """method http.http_method http.request.method request_method RequestMethod http_method verb
        httpRequest.requestMethod cs-method""",
    "path": """request_uri uri http.url url.original url.path RequestPath path url httpRequest.requestUrl
        cs-uri-stem""",
    "request": "request request_line",
    "status": """status_code http.status http.response.status_code status DownstreamStatus http_status
        response_code response_status response httpRequest.status sc-status""",
    "name": """host http.hostname url.domain http_host request.host RequestHost vhost server_name cs-host""",
    "agent": """user_agent http.http_user_agent user_agent.original http_user_agent request.headers.User-Agent
        request_User-Agent agent httpRequest.userAgent cs(User-Agent)""",
    "user": "remote_user username user.name user",
    "bytes_out": "request_body_len http.request.body.bytes request_length",
    "bytes_in": """response_body_len http.length http.response.body.bytes body_bytes_sent bytes_sent size
        DownstreamContentSize bytes response_size sc-bytes""",
}
_EVENT_TABLES = {
    "dns": {
        "name": "query dns.rrname dns.question.name qname query_name",
        "query_type": "qtype_name dns.rrtype dns.question.type qtype query_type",
        "rcode": "rcode_name dns.rcode dns.response_code rcode",
    },
    "tls": {
        "name": "server_name tls.sni tls.client.server_name sni",
        "agent": "ja4 tls.ja4 ja3 tls.ja3.hash tls.client.ja3",
        "established": "established tls.established",
    },
    "http": _WEB,
    "access": _WEB,
}
EVENT_ALIASES = {
    kind: {"src": (*ALIASES["src"], *_CLIENT.split()), "dst": ALIASES["dst"]}
    | {meaning: tuple(names.split()) for meaning, names in table.items()}
    for kind, table in _EVENT_TABLES.items()
}


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


# These name an address only if the column holds addresses.
_VAGUE = frozenset({"sa", "da", "source", "destination", "dest", "client", "server", "from", "to"})
_LABELS = _set(
    """class classlabel attack attackcat attackcategory attacktype attackname difficulty difficultylevel
    stage activity anomaly isanomaly isattack malicious ismalicious outlier isoutlier groundtruth
    detailedlabel"""
)
# Data sets put answers under these, but a plain log may have them too.
_SECOND_LABELS = _set(
    """target targets targetclass y ytrue category subcategory cat subcat attacksubcategory attacksubcat
    attackfamily attackclass"""
)
_SELDOM_LABELS = _set("type outcome result verdict")
_ROW_IDS = _set(
    """id uid uuid guid fuid fuids uids flowid rowid row rownumber index idx no seq eventid recordid
    requestid traceid spanid transid communityid networkcommunityid pkseqid unnamed0"""
)
_CODE_WORDS = _set(
    """port sport dport dsport ip addr address mac id code status proto protocol type asn vlan user pid gid
    zip version qtype qclass rcode"""
)
_MAX_KNOWN_CHARS = 100
_TIME_WORDS = frozenset({"ts", "timestamp", "time", "date", "datetime", "at", "epoch", "start", "end"})


def simplify(name: str) -> str:
    """A name without case, spaces or punctuation."""
    return _simplify_known(name) if len(name) <= _MAX_KNOWN_CHARS else _simplify(name)


def _simplify(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.lower())


# Each new file asks about the same few hundred names, several times over.
_simplify_known = lru_cache(maxsize=4096)(_simplify)


def candidates(names: Iterable[str], table: Mapping[str, Iterable[str]] = ALIASES) -> dict[str, list[str]]:
    """For each meaning that some column has, those columns, best first."""
    # Elasticsearch's exports nest each record.
    spelled = {simplify(name.removeprefix("_source.")): name for name in reversed(list(names))}
    found = {
        meaning: list(dict.fromkeys(spelled[key] for key in map(simplify, aliases) if key in spelled))
        for meaning, aliases in table.items()
    }
    return {meaning: columns for meaning, columns in found.items() if columns}


def find_fields(names: Iterable[str]) -> dict[str, str]:
    """The column that usually holds each part of a flow, such as `{"src": "SrcAddr"}`, by names alone."""
    found = candidates(name for name in names if not is_vague(name))
    return {meaning: columns[0] for meaning, columns in found.items()}


def is_vague(name: str) -> bool:
    return simplify(name) in _VAGUE


def names_flows(names: Iterable[str]) -> bool:
    """Whether the names alone show a source and a destination address."""
    return {"src", "dst"} <= find_fields(names).keys()


def event_kind(names: Iterable[str]) -> str | None:
    """Whether the names show web requests, lookups or TLS sessions. Whatever counts packets is a flow."""
    names = list(names)
    if not candidates(names).keys().isdisjoint({"packets", "packets_out"}):
        return None
    web, dns = (candidates(names, EVENT_ALIASES[kind]).keys() for kind in ("access", "dns"))
    if {"src", "status"} <= web and ("request" in web or ("path" in web and web & {"method", "agent"})):
        return "access"
    if {"src", "name"} <= dns and dns & {"query_type", "rcode"}:
        return "dns"
    return "tls" if "src" in dns and "tls.client.server_name" in names else None


def is_forwarded_for(name: str) -> bool:
    """Whether this is X-Forwarded-For, under any server's prefix."""
    return simplify(name).endswith("forwardedfor") or _last_word(name) == "xff"


def is_label(name: str) -> bool:
    return simplify(name) in _LABELS or not {"label", "labels"}.isdisjoint(_words(name))


def is_second_label(name: str, others: Iterable[str]) -> bool:
    """Whether it is most likely an answer too, in a file that has labels. Beside x, y is a coordinate."""
    simple = simplify(name)
    return simple in _SECOND_LABELS and not (simple == "y" and "x" in map(simplify, others))


def may_be_second_label(name: str) -> bool:
    return simplify(name) in _SECOND_LABELS or simplify(name) in _SELDOM_LABELS


def is_row_id(name: str) -> bool:
    return simplify(name) in _ROW_IDS or _last_word(name) in ("uid", "uids", "uuid", "fuid", "fuids")


def is_code(name: str) -> bool:
    """Whether numbers under this name stand for things, not amounts."""
    simple = simplify(name)
    ports = map(simplify, ALIASES["src_port"] + ALIASES["dst_port"])
    suffixed = simple.endswith(("userid", "statuscode", "errorcode"))
    return _last_word(name) in _CODE_WORDS or suffixed or (len(simple) > 3 and simple in ports)


def is_timely(name: str) -> bool:
    """Whether large numbers under this name would be instants."""
    return _last_word(name) in _TIME_WORDS or simplify(name).endswith("time")


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def _last_word(name: str) -> str:
    return "".join(_words(name)[-1:])
