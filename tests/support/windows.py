"""Windows events, as each shipper writes them."""

import json

from support.logs import START, stamp, text


def event(seconds, number, host="ws1", channel="Security", **data):
    return START + seconds, number, f"{host}.corp.example", channel, data


def _time(time):
    return stamp(time, "%Y-%m-%dT%H:%M:%S.%fZ")


def nxlog(time, number, host, channel, data):
    return {"EventTime": _time(time), "EventID": number, "Hostname": host, "Channel": channel, **data}


def winlogbeat(time, number, host, channel, data):
    header = {"event_id": str(number), "computer_name": host, "channel": channel}
    return {"@timestamp": _time(time), "winlog": header | {"event_data": data}}


def old_winlogbeat(time, number, host, channel, data):
    header = {"event_id": number, "computer_name": host, "log_name": channel}
    return {"@timestamp": _time(time), **header, "event_data": data}


def evtx_dump(time, number, host, channel, data):
    # Events of the older providers have qualifiers.
    named = number if channel == "Security" else {"#attributes": {"Qualifiers": 16384}, "#text": number}
    created = {"#attributes": {"SystemTime": _time(time)}}
    system = {"EventID": named, "TimeCreated": created, "Channel": channel, "Computer": host}
    return {"Event": {"System": system, "EventData": data}}


SHIPPERS = (nxlog, winlogbeat, old_winlogbeat, evtx_dump)


def log(events, shipper=nxlog):
    return text(json.dumps(shipper(*one)) for one in events)


def logon(seconds, user, source="10.0.0.5", host="ws1", kind="3"):
    return event(
        seconds, 4624, host, TargetUserName=user, IpAddress=source, LogonType=kind, TargetLogonId="0x3E8"
    )


def failure(seconds, user, source="10.0.0.5", status="0xC000006D"):
    return event(seconds, 4625, TargetUserName=user, IpAddress=source, LogonType="3", Status=status)
