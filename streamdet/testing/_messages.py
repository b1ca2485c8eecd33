"""The contract of a message parser."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from streamdet._api.format import Parsed
from streamdet._api.message import MessageParser
from streamdet._daemon.plugins.registry import Registry
from streamdet._daemon.plugins.requests import requests_of
from streamdet.parsing._declarations import mistake_in
from streamdet.testing._contract import Contract
from streamdet.testing._formats import FormatCheck, check_reading


def check_message(
    cls: type[MessageParser], sample: str, options: Mapping[str, Any] | None = None
) -> list[dict[str, Any]]:
    """`sample` is some whole lines of syslog, all for this parser. Returns each one's fields, less the nulls.

    It takes every line, records are JSON, cutting the stream changes nothing, and torn lines raise
    nothing.
    """
    contract = Contract(cls, MessageParser, options)
    contract.require(not (mistake := mistake_in(cls)), f"{mistake}.")
    with contract.attempting("its constructor"):
        parser = cls(contract.options)
    registry = Registry.installed()
    requests, syslog = requests_of(registry), registry.formats["syslog"]
    check = FormatCheck(syslog, None, replace(requests, messages=(parser,)), cls.__name__)
    plain = FormatCheck(syslog, None, replace(requests, messages=()), cls.__name__)
    lines = [f"{line.strip()}\n" for line in sample.splitlines() if line.strip()]
    with check.without_faults():
        parsed = check.read(lines, "the sample")
    for rejection in parsed.rejections:
        check.require(False, f"line {rejection.line} of the sample was rejected: {rejection.detail}.")
    found, unparsed = _fields(parsed), _fields(plain.read(lines, "the sample"))
    for line, fields in found.items():
        check.require(
            fields != unparsed[line],
            f"it read nothing from line {line} of the sample, whose program is "
            f"{unparsed[line].get('program')!r} and whose message is {unparsed[line].get('message')!r}.",
        )
    with check.without_faults():
        check_reading(check, lines)
    return list(found.values())


def _fields(parsed: Parsed) -> dict[int, dict[str, Any]]:
    rows = {
        line: {name: value for name, value in row.items() if value is not None}
        for batch in parsed.batches
        for line, row in zip(batch.lines.tolist(), batch.fields.rows(named=True), strict=True)
    }
    return dict(sorted(rows.items()))
