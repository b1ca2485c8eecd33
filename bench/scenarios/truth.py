"""Which alerts count, and which are true. Only this reads a capture's culprits and marks."""

import json
import re
from ipaddress import ip_address, ip_network


def is_culprit(alert: dict, truth: dict) -> bool:
    named = {str(host).lower() for host in (alert["entity"], *alert["hosts"])}
    return any(name.lower() in named for name in truth.get("culprits", ()))


def is_urgent(alert: dict) -> bool:
    return alert["severity"] in ("high", "critical")


def is_true(alert: dict, truth: dict) -> bool:
    told = json.dumps([(part["summary"], part["record"]) for part in (alert, *alert["findings"])]).lower()
    marks = (rf"(?<![a-z0-9]){re.escape(mark.lower())}(?![a-z0-9])" for mark in truth.get("marks") or ())
    return is_culprit(alert, truth) and (not truth["marks"] or any(re.search(mark, told) for mark in marks))


def counts(alert: dict, truth: dict) -> bool:
    """Some captures have others in them who really misbehave, such as the Internet's guessers."""
    excused = truth.get("ignore", [])
    if is_culprit(alert, truth) or (truth["kind"] == "benign" and is_urgent(alert)):
        return True
    return not (
        {"all", alert["entity"]} & set(excused) or ("outside" in excused and is_outside(alert, truth))
    )


def is_outside(alert: dict, truth: dict) -> bool:
    try:
        address = ip_address(alert["entity"])
    except ValueError:
        return False
    return not address.is_private and not any(address in ip_network(net) for net in truth.get("home_net", []))
