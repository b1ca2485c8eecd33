import io
import json
import logging

import pytest

from streamdet import Alert, Reason
from streamdet._daemon.console import Console
from streamdet_plugins.sinks.encodings import encode
from streamdet_plugins.sinks.text import readable

HOSTILE = "[red]a\x1b[2J\x9b1m\r\n\u202eb"


@pytest.fixture
def alert():
    return Alert(
        id="1",
        time=1772438400.9,
        entity=HOSTILE,
        rank=0.999,
        surprise=3.0,
        summary=HOSTILE,
        reasons=(Reason(feature=HOSTILE, value=HOSTILE, usual=12345.6),),
        detectors={"hst": 0.99},
        count=1,
        record={HOSTILE: HOSTILE},
        behaviour="scan",
        evidence=1.0,
        incident="1",
    )


def test_log_text_in_a_readable_alert_is_shown_and_not_obeyed(alert):
    text = readable(alert, width=200, colour=False)
    assert text.replace("\n", "").isprintable()
    assert text.count(r"[red]a\u001b[2J\u009b1m\r\n\u202eb") == 4
    assert text.startswith("2026-03-02T08:00:00Z")
    assert "(usual 12,346)" in text


def test_a_json_alert_is_one_inert_line_that_keeps_the_text(alert):
    line = encode(alert, "json")
    assert line.isprintable()
    assert json.loads(line)["record"] == {HOSTILE: HOSTILE}


def test_diagnostics_are_escaped_and_rate_limited_by_kind():
    stream, now = io.StringIO(), [0.0]
    log = logging.Logger("test")
    log.addHandler(Console(stream, lambda: now[0]))
    for _ in range(25):
        log.warning("lost %s", HOSTILE)
    log.info("something else")
    now[0] = 11
    log.warning("lost %s", "again")
    lines = stream.getvalue().splitlines()
    assert all(line.isprintable() for line in lines)
    assert lines[10:] == [
        "streamdet: something else",
        "streamdet: 15 more messages like those above were not shown",
        "streamdet: warning: lost again",
    ]
