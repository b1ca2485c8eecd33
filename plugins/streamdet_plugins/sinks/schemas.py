"""An alert in other people's schemas: ECS, OCSF and CEF."""

from __future__ import annotations

import json
import time
from datetime import UTC, datetime
from functools import cache
from importlib import metadata
from ipaddress import ip_address
from typing import Any

from streamdet import Alert, printable

ECS_VERSION = "9.4.0"
OCSF_VERSION = "1.6.0"

_ECS_SEVERITY = {"low": 21, "medium": 47, "high": 73, "critical": 99}
_OCSF_SEVERITY = {"low": 2, "medium": 3, "high": 4, "critical": 5}
_CEF_SEVERITY = {"low": 3, "medium": 5, "high": 8, "critical": 10}
_MAX_CEF_NAME = 512
_MAX_CEF_VALUE = 1023


@cache
def version() -> str:
    return metadata.version("streamdet")


def ecs(alert: Alert) -> dict[str, Any]:
    fields = alert.fields
    source, destination = _endpoint(fields, "src"), _endpoint(fields, "dst")
    related = source["ip"], destination["ip"], *map(_address, alert.hosts)
    return _without_empty(
        {
            "@timestamp": timestamp(_event_time(alert)),
            "message": alert.summary,
            "ecs": {"version": ECS_VERSION},
            "event": {
                "kind": "alert",
                "category": ["intrusion_detection"],
                "type": ["info"],
                "id": alert.id,
                "action": alert.behaviour,
                "severity": _ECS_SEVERITY[alert.severity],
                "risk_score": alert.evidence,
                "module": "streamdet",
                "dataset": "streamdet.alert",
                "original": _compact(alert.record),
            },
            "rule": {"name": alert.behaviour},
            "observer": {"product": "streamdet", "type": "ids", "version": version()},
            "source": source | _ecs_labels(alert, source["ip"]),
            "destination": destination | _ecs_labels(alert, destination["ip"]),
            "network": {"transport": fields.get("proto")},
            "related": {"ip": list(dict.fromkeys(filter(None, related)))},
            "user": {"name": fields.get("user")},
            "threat": _ecs_threat(_techniques(alert)),
            "streamdet": _own_fields(alert),
        }
    )


def ocsf(alert: Alert) -> dict[str, Any]:
    """A Detection Finding. An incident's first alert creates it, and a later one updates it."""
    activity, activity_name = (1, "Create") if alert.id == alert.incident else (2, "Update")
    ends = {f"{end}_endpoint": _endpoint(alert.fields, end) for end in ("src", "dst")}
    evidence = {
        name: end | {"hostname": alert.names.get(end["ip"])} for name, end in ends.items() if end["ip"]
    }
    return _without_empty(
        {
            "category_uid": 2,
            "category_name": "Findings",
            "class_uid": 2004,
            "class_name": "Detection Finding",
            "activity_id": activity,
            "activity_name": activity_name,
            "type_uid": 200400 + activity,
            "time": int(time.time() * 1000),  # of the finding, not of what it is about
            "start_time": None if alert.time is None else int(alert.time * 1000),
            "severity_id": _OCSF_SEVERITY[alert.severity],
            "severity": alert.severity.title(),
            "is_alert": True,
            "message": alert.summary,
            "metadata": {
                "version": OCSF_VERSION,
                "uid": alert.id,
                "product": {"name": "streamdet", "vendor_name": "streamdet", "version": version()},
            },
            "finding_info": {
                "uid": alert.incident,
                "title": alert.summary,
                "types": [alert.behaviour],
                "analytic": {"name": alert.behaviour, "type_id": 2, "type": "Behavioral"},
                "attacks": [_ocsf_attack(technique) for technique in _techniques(alert)],
            },
            "evidences": [_without_empty(evidence)] if evidence else None,
            "remediation": {"desc": alert.check or None},
            "raw_data": _compact(alert.record),
            "unmapped": _own_fields(alert),
        }
    )


def cef(alert: Alert) -> str:
    source, destination = _endpoint(alert.fields, "src"), _endpoint(alert.fields, "dst")
    name = alert.behaviour.replace("_", " ")
    header = ["streamdet", "streamdet", version(), alert.behaviour, name, str(_CEF_SEVERITY[alert.severity])]
    extension = {
        "rt": int(_event_time(alert) * 1000),
        "externalId": alert.id,
        **_cef_address(source["ip"], "src", "c6a2", "Source IPv6 Address"),
        "shost": alert.names.get(source["ip"]),
        "spt": source["port"],
        **_cef_address(destination["ip"], "dst", "c6a3", "Destination IPv6 Address"),
        "dhost": alert.names.get(destination["ip"]),
        "dpt": destination["port"],
        "proto": alert.fields.get("proto"),
        "cnt": alert.count,
        "cfp1Label": "surprise",
        "cfp1": alert.surprise,
        "cs1Label": "entity",
        "cs1": alert.entity,
        "cs2Label": "incident",
        "cs2": alert.incident,
        **_cef_custom("cs3", "side", alert.side),
        **_cef_custom("cs4", "hosts", " ".join(alert.hosts)),
        **_cef_custom("cs5", "check", alert.check),
        "msg": alert.summary,
    }
    pairs = (f"{key}={_cef_value(str(value))}" for key, value in extension.items() if value is not None)
    return "|".join(["CEF:0", *map(_cef_header, header), " ".join(pairs)])


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _event_time(alert: Alert) -> float:
    """ECS and CEF need a time, which some logs lack."""
    return time.time() if alert.time is None else alert.time


def _address(value: object) -> str | None:
    try:
        # A zone may hold any text, and a typed field that does not parse gets the whole alert refused.
        return str(ip_address(str(value).partition("%")[0]))
    except ValueError:
        return None


def _endpoint(fields: dict[str, Any], end: str) -> dict[str, Any]:
    address, port = _address(fields.get(end)), fields.get(f"{end}_port")
    return {"ip": address, "port": port if isinstance(port, int) and 0 <= port < 65536 else None}


def _ecs_labels(alert: Alert, address: str) -> dict[str, Any]:
    owner = alert.owners.get(address, {})
    return {
        "domain": alert.names.get(address),
        "as": {"organization": {"name": owner.get("owner")}},
        "geo": {"country_iso_code": owner.get("country")},
    }


def _own_fields(alert: Alert) -> dict[str, Any]:
    kept = ("entity", "side", "hosts", "incident", "severity", "rank", "surprise", "evidence", "count")
    # As text, because a search index takes a field's type from the first value that it sees.
    reasons = [
        {key: str(value) for key, value in vars(reason).items() if value is not None}
        for reason in alert.reasons
    ]
    detectors = [{"name": name, "rank": rank} for name, rank in alert.detectors.items()]
    # A record's keys are the log's, and would each become a field of the index.
    findings = [_without_empty(one | {"record": _compact(one["record"])}) for one in alert.findings]
    lists = {"reasons": reasons, "detectors": detectors, "findings": findings}
    return {name: getattr(alert, name) for name in kept} | {"check": alert.check or None} | lists


def _techniques(alert: Alert) -> list[str]:
    return list(dict.fromkeys(one["technique"] for one in alert.findings if one.get("technique")))


def _ecs_threat(techniques: list[str]) -> dict[str, Any]:
    parents = list(dict.fromkeys(one.partition(".")[0] for one in techniques))
    technique = {"id": parents, "subtechnique": {"id": [one for one in techniques if "." in one]}}
    return {"framework": "MITRE ATT&CK", "technique": technique} if techniques else {}


def _ocsf_attack(technique: str) -> dict[str, Any]:
    parent, dot, _ = technique.partition(".")
    return {"technique": {"uid": parent}} | ({"sub_technique": {"uid": technique}} if dot else {})


def _without_empty(document: dict[str, Any]) -> dict[str, Any]:
    pruned = {key: _without_empty(one) if isinstance(one, dict) else one for key, one in document.items()}
    return {key: value for key, value in pruned.items() if value not in (None, {}, [])}


def _compact(record: dict[str, Any]) -> str:
    return json.dumps(record, separators=(",", ":"))


def _cef_address(address: str | None, key: str, key_for_v6: str, label: str) -> dict[str, str | None]:
    return {key_for_v6: address, f"{key_for_v6}Label": label} if ":" in (address or "") else {key: address}


def _cef_custom(key: str, label: str, value: str | None) -> dict[str, str]:
    return {f"{key}Label": label, key: value} if value else {}


def _cef_header(text: str) -> str:
    return printable(text)[:_MAX_CEF_NAME].replace("\\", "\\\\").replace("|", "\\|")


def _cef_value(text: str) -> str:
    return printable(text)[:_MAX_CEF_VALUE].replace("\\", "\\\\").replace("=", "\\=")
