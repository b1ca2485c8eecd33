"""What happens in a Windows domain, and how Zeek and Suricata would each log it."""

import json
from dataclasses import dataclass, field, replace
from itertools import count

from streamdet._commands.synthetic import HOUR, START
from support import logs

DAY = 24 * HOUR
DC, OTHER_DC, FILES, MANAGER, ADMIN = (f"10.0.0.{n}" for n in range(2, 7))
DESKTOPS = [f"10.0.1.{n}" for n in range(10, 30)]
AES, RC4 = "aes256-cts-hmac-sha1-96", "rc4-hmac"

# From Microsoft's protocol specifications: each interface's UUID, and its operations' numbers.
_INTERFACES = {
    "svcctl": ("367abb81-9844-35f1-ad32-98f038001003", {"ChangeServiceConfigW": 11, "CreateServiceW": 12}),
    "ITaskSchedulerService": ("86d35949-83c9-4044-b424-db363231fd0c", {"SchRpcRegisterTask": 1}),
    "IWbemServices": ("9556dc99-828c-11cf-a37e-00aa003240c7", {"ExecQuery": 20, "ExecMethod": 24}),
    "IRemoteSCMActivator": ("000001a0-0000-0000-c000-000000000046", {"RemoteCreateInstance": 4}),
    "unknown-00020400-0000-0000-c000-000000000046": (
        "00020400-0000-0000-c000-000000000046",
        {"unknown-6": 6},
    ),
    "winreg": (
        "338cd001-2244-31f1-aaaa-900038001003",
        {"BaseRegQueryValue": 17, "BaseRegSaveKey": 20, "BaseRegSetValue": 22},
    ),
    "drsuapi": (
        "e3514235-4b06-11d1-ab04-00c04fc2dcd2",
        {"DRSBind": 0, "DRSGetNCChanges": 3, "DRSCrackNames": 12},
    ),
    "netlogon": (
        "12345678-1234-abcd-ef00-01234567cffb",
        {"NetrServerAuthenticate3": 26, "NetrLogonGetDomainInfo": 29},
    ),
    "epmapper": ("e1af8308-5d1f-11c9-91a4-08002b14a0fa", {"ept_map": 3}),
    "lsarpc": (
        "12345778-1234-abcd-ef00-0123456789ab",
        {"LsarRetrievePrivateData": 43, "LsarLookupSids3": 76},
    ),
    "samr": (
        "12345778-1234-abcd-ef00-0123456789ac",
        {"SamrEnumerateDomainsInSamServer": 6, "SamrEnumerateUsersInDomain": 13},
    ),
    "srvsvc": ("4b324fc8-1670-01d3-1278-5a47bf6ee188", {"NetrShareEnum": 15}),
    "efsrpc2": ("c681d488-d850-11d0-8c52-00c04fd90f7e", {"EfsRpcOpenFileRaw": 0}),
    "spoolss": ("12345678-1234-abcd-ef00-0123456789ab", {"RpcAddPrinterDriverEx": 89}),
}
_ports = count()


@dataclass(frozen=True)
class Event:
    at: float
    """Seconds after the start."""
    src: str
    dst: str
    port: int
    log: str
    zeek: dict
    eve: list
    """(event type, body) for each line of Suricata's."""
    src_port: int = field(default_factory=lambda: 49152 + next(_ports) % 16000)


def later(events, seconds):
    return [replace(event, at=event.at + seconds) for event in events]


def calls(at, src, dst, *operations):
    """Each on a connection of its own, whose interface Suricata gives only when it is bound."""
    events = []
    for n, operation in enumerate(operations):
        ((endpoint, uuid, number),) = (
            (name, uuid, numbers[operation])
            for name, (uuid, numbers) in _INTERFACES.items()
            if operation in numbers
        )
        bind = {"request": "BIND", "interfaces": [{"uuid": uuid}]}
        eve = [("dcerpc", bind), ("dcerpc", {"request": "REQUEST", "req": {"opnum": number}})]
        events.append(
            Event(
                at + n / 50, src, dst, 49669, "dce_rpc", {"endpoint": endpoint, "operation": operation}, eve
            )
        )
    return events


def mapping(at, src, dst, share):
    path = f"\\\\{dst}\\{share}"
    eve = {"command": "SMB2_COMMAND_TREE_CONNECT", "status": "STATUS_SUCCESS", "share": path}
    return [Event(at, src, dst, 445, "smb_mapping", {"path": path, "share_type": "DISK"}, [("smb", eve)])]


def opening(at, src, dst, name, size=4096, disposition="FILE_OPEN"):
    eve = {"command": "SMB2_COMMAND_CREATE", "status": "STATUS_SUCCESS", "filename": name}
    zeek = {"action": "SMB::FILE_OPEN", "name": name, "size": size}
    return [Event(at, src, dst, 445, "smb_files", zeek, [("smb", eve | {"disposition": disposition})])]


def creation(at, src, dst, name):
    return opening(at, src, dst, name, 0, "FILE_OVERWRITE_IF")


def renaming(at, src, dst, old, new):
    eve = {"command": "SMB2_COMMAND_SET_INFO", "status": "STATUS_SUCCESS", "rename": {"from": old, "to": new}}
    zeek = {"action": "SMB::FILE_RENAME", "name": new, "size": 4096, "prev_name": old}
    return [Event(at, src, dst, 445, "smb_files", zeek, [("smb", eve)])]


def ticket(at, src, user, service="krbtgt/CORP", cipher=AES, request="TGS"):
    zeek = {"request_type": request, "client": f"{user}/CORP", "service": service, "success": True}
    eve = {"msg_type": f"KRB_{request}_REP", "cname": user, "sname": service, "ticket_encryption": cipher}
    return [Event(at, src, DC, 88, "kerberos", zeek | {"cipher": cipher}, [("krb5", eve)])]


def challenge(at, src, user):
    error = "KDC_ERR_PREAUTH_REQUIRED"
    zeek = {"request_type": "AS", "client": f"{user}/CORP", "success": False, "error_msg": error}
    eve = {"msg_type": "KRB_ERROR", "failed_request": "KRB_AS_REQ", "error_code": error, "cname": "<empty>"}
    return [Event(at, src, DC, 88, "kerberos", zeek, [("krb5", eve)])]


def login(at, src, user):
    return challenge(at, src, user) + ticket(at + 0.01, src, user, request="AS")


def search(at, src, words):
    return [Event(at, src, DC, 389, "ldap_search", {"result_count": 1, "filter": words}, [])]


def session(at, src, dst, port, size=200_000):
    zeek = {"proto": "tcp", "duration": 60, "orig_bytes": size // 4, "resp_bytes": size, "conn_state": "SF"}
    eve = {"bytes_toserver": size // 4, "bytes_toclient": size, "pkts_toserver": 9, "pkts_toclient": 9}
    return [Event(at, src, dst, port, "conn", zeek, [("flow", eve | {"state": "closed"})])]


def desktop(at, src, dst):
    eve = [("rdp", {"event_type": step}) for step in ("initial_request", "initial_response", "tls_handshake")]
    return [Event(at, src, dst, 3389, "rdp", {"result": "encrypted", "security_protocol": "HYBRID"}, eve)]


def rule(at, src, dst, signature, category, severity, rated=None, port=443):
    body = {"signature": signature, "category": category, "severity": severity}
    body |= {"metadata": {"signature_severity": [rated]}} if rated else {}
    return [Event(at, src, dst, port, "", {}, [("alert", body)])]


def notice(at, src, dst, note):
    return [Event(at, src, dst, 443, "notice", {"note": note, "src": src, "dst": dst}, [])]


def zeek_json(events):
    """One stream, with nothing to name each record's log."""
    return logs.text(json.dumps(_zeek_record(event)) for event in _in_order(events) if event.log)


def zeek_files(events):
    """The text of each tab-separated log."""
    texts = []
    for log in sorted({event.log for event in events} - {""}):
        records = [_zeek_record(event) for event in events if event.log == log]
        names = list(dict.fromkeys(name for record in records for name in record))
        rows = [[record["ts"], *(_cell(record.get(name, "-")) for name in names[1:])] for record in records]
        texts.append(logs.zeek_tsv(log, names, rows))
    return texts


def eve(events):
    return logs.text(
        json.dumps(
            {"timestamp": logs.stamp(START + event.at), "flow_id": event.src_port, "event_type": kind}
            | {"src_ip": event.src, "src_port": event.src_port, "dest_ip": event.dst, "dest_port": event.port}
            | {"proto": "TCP", kind: body}
        )
        for event in _in_order(events)
        for kind, body in event.eve
    )


def ordinary_days(rng, days):
    events = []
    for day in range(days):
        today = _controllers() + _management(rng) + _administration(rng)
        for host in DESKTOPS:
            today += later(_working_day(rng, host), rng.random() * HOUR)
        events += later(today, day * DAY)
    return events


def _controllers():
    return [
        event
        for hour in range(0, 24, 3)
        for ends in ((DC, OTHER_DC), (OTHER_DC, DC))
        for event in calls(hour * HOUR, *ends, "DRSGetNCChanges", "DRSBind")
    ]


def _working_day(rng, host):
    user = f"user{host.rpartition('.')[2]}"
    events = calls(0, host, DC, "ept_map", "NetrServerAuthenticate3", "NetrLogonGetDomainInfo", "DRSBind")
    events += calls(1, host, DC, "DRSCrackNames", "LsarLookupSids3", "SamrEnumerateDomainsInSamServer")
    events += login(2, host, user) + search(3, host, "(objectClass=*)")
    for service in ("cifs/dc", "ldap/dc", "cifs/files", "HTTP/intranet"):
        events += ticket(4, host, user, service)
    events += ticket(5, host, user, "MSSQLSvc/db:1433", RC4)
    events += mapping(6, host, DC, "IPC$") + mapping(6, host, DC, "SYSVOL") + mapping(7, host, FILES, "home$")
    events += opening(8, host, DC, "corp.com", size=0) + opening(8, host, DC, "corp.com\\scripts\\logon.bat")
    events += calls(9, host, FILES, "NetrShareEnum") + opening(60, host, FILES, "apps\\setup.exe")
    for at in (rng.random() * 8 * HOUR for _ in range(2)):
        events += creation(at, host, FILES, f"{user}\\~$plan.docx")
        events += renaming(at + 1, host, FILES, f"{user}\\plan.docx", f"{user}\\plan.docx~RF1a2b.TMP")
    if rng.random() < 0.05:  # someone picks a colleague from a list
        events += calls(HOUR, host, DC, "SamrEnumerateUsersInDomain")
    site = f"203.0.113.{rng.randrange(1, 200)}"
    events += notice(99, host, site, "SSL::Invalid_Server_Cert")
    events += rule(
        99, host, site, "ET INFO Observed a file sharing domain", "Misc activity", 3, "Informational"
    )
    events += rule(99, host, site, "ET POLICY A chat client", "Potential Corporate Privacy Violation", 1)
    return events + rule(99, site, host, "ET DROP Listed source", "Misc Attack", 2, port=23)


def _management(rng):
    """An inventory of every desktop."""
    events = []
    for n, host in enumerate(DESKTOPS):
        at = 2 * HOUR + 5 * n + rng.random()
        events += calls(at, MANAGER, host, "RemoteCreateInstance", *["ExecQuery"] * 5, "ExecMethod")
        events += calls(at + 1, MANAGER, host, "BaseRegQueryValue") + mapping(at + 2, MANAGER, host, "ADMIN$")
        events += session(at + 3, MANAGER, host, 5985)
    return events


def _administration(rng):
    """The same servers every day, and whichever desktops need help."""
    events = []
    for host in (DC, FILES, *rng.sample(DESKTOPS, 2)):
        at = rng.random() * 8 * HOUR
        events += (
            desktop(at, ADMIN, host) + session(at, ADMIN, host, 3389) + mapping(at + 60, ADMIN, host, "C$")
        )
        events += session(at + 99, ADMIN, host, 5985)
    return events + session(rng.random() * 8 * HOUR, ADMIN, MANAGER, 22)


def _in_order(events):
    return sorted(events, key=lambda event: event.at)


def _zeek_record(event):
    ends = {
        "id.orig_h": event.src,
        "id.orig_p": event.src_port,
        "id.resp_h": event.dst,
        "id.resp_p": event.port,
    }
    return {"ts": round(START + event.at, 6), **ends, **event.zeek}


def _cell(value):
    return "FT"[value] if isinstance(value, bool) else str(value).replace("\\", "\\\\")
