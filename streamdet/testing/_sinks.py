"""The contract of a sink."""

from __future__ import annotations

import copy
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from streamdet._api.alert import Alert, Reason
from streamdet._api.sink import Sink
from streamdet.testing._contract import Contract

_OFFENDER = "192.0.2.15"
_FORGED_LINE = "\nforged line"
_HOSTILE = f"=1+1|a=b\\ <!channel> $(id) \x1b[2J\x00\u202e\u00e9\ud800\r{_FORGED_LINE}"


def check_sink(
    cls: type[Sink],
    spec: str,
    received: Callable[[], str],
    options: Mapping[str, Any] | None = None,
    *,
    timeout_s: float = 10,
) -> None:
    """`received` returns, as text, all that has arrived at the far end of `spec` so far.

    Every alert arrives with its id or summary before `close`: a usual one, one without a time or an entity,
    and one full of hostile text, which must forge no line and carry no terminal escape. None is changed.
    A sink that takes offences is sent them all about one offender, whose address must arrive.
    """
    check = Contract(cls, Sink, options)
    check.require(cls.accepts(spec), f"it does not accept {spec!r}. Define `accepts`, or use {cls.name}://.")
    check.require(
        not cls.accepts("no-such-scheme://x"), "it accepts addresses that are meant for other sinks."
    )
    with check.attempting("its constructor or `open`"):
        sink = cls(spec, check.options)
        sink.open()
    try:
        for what, alert in _alerts().items():
            if cls.takes_offences:
                alert = replace(alert, entity=_OFFENDER, side="outside", incident="")
            given = copy.deepcopy(alert)
            with check.attempting(f"sending {what}"):
                sink.send_many([given])
                sink.tend(lambda *_: False)
                sink.check()
                sink.reopen()
            check.require(given == alert, "it changed an alert, which other sinks share. Work on a copy.")
            deadline = time.monotonic() + timeout_s
            while (_OFFENDER if cls.takes_offences else alert.id) not in received():
                check.require(
                    time.monotonic() < deadline,
                    f"{what} did not arrive. `send` must deliver and flush, or raise.",
                )
                time.sleep(0.01)
    finally:
        with check.attempting("`close`"):
            sink.close()
    check.require(
        not any(raw in received() for raw in ("\x1b[2J", "\x00", _FORGED_LINE)),
        "control characters from a log arrived as they were. Use JSON, or streamdet.printable.",
    )


def _alerts() -> dict[str, Alert]:
    def numbered(number: int, **changes: Any) -> Alert:
        id_ = f"c4ec00000000000{number}"
        summary = f"{id_} {changes.pop('summary', 'is a test of a sink')}"
        return replace(usual, id=id_, incident=id_, summary=summary, **changes)

    finding = {"time": "2026-03-02T08:00:00Z", "behaviour": "test", "summary": "a sign", "technique": "T1046"}
    usual = Alert(
        id="",
        incident="",
        summary="",
        time=1772438400.0,
        entity="192.0.2.15",
        behaviour="test",
        rank=0.99998,
        surprise=4.7,
        evidence=9.0,
        count=240,
        reasons=(Reason(feature="new_hosts", value=212, usual=4),),
        detectors={"ocsvm": 0.9999},
        record={"id.orig_h": "192.0.2.15", "service": None},
        findings=[finding | {"record": {"id.orig_h": "192.0.2.15"}}],
        fields={"src": "192.0.2.15", "dst": "2001:db8::1", "dst_port": 25, "proto": "tcp"},
    )
    return {
        "a usual alert": numbered(1),
        "an alert without a time or an entity": numbered(
            2, time=None, entity=None, reasons=(), detectors={}, record={}, fields={}, findings=()
        ),
        "an alert with hostile text": numbered(
            3,
            summary=_HOSTILE,
            entity=_HOSTILE,
            hosts=[_HOSTILE],
            check=_HOSTILE,
            reasons=(Reason(feature=_HOSTILE, value=_HOSTILE, usual=None),),
            record={_HOSTILE: [_HOSTILE]},
            findings=[finding | {"summary": _HOSTILE, "record": {_HOSTILE: [_HOSTILE]}}],
            fields=dict.fromkeys(("src", "dst", "proto", "user"), _HOSTILE),
        ),
    }
