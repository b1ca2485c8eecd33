"""Behaviours and kinds from outside, as their users meet them."""

from random import Random

import numpy as np
import pytest

import streamdet
from streamdet._engine.settings import Choice
from support import logs
from support.engine import PLUGINS, new_engine, replay
from support.logs import LATE

PLUGIN = '''
import streamdet

class OddIssuer(streamdet.Behaviour):
    """Certificates from a home-made authority."""

    name, kinds, fields, tolerated = "odd_issuer", ("tls",), ("issuer",), 2
    says = '{who} met {value} certificates from "{issuer}" {when}'
    met = streamdet.Tally("1h")

    class Options(streamdet.Options):
        pattern: str = "Widgits"

    def measure(self, records):
        odd = records.matches("issuer", self.options.pattern)
        return self.met.add(records, records.key("entity", "issuer"), odd).where(odd)
'''
HOST = logs.DESKTOPS[0]
NAMES = ["ts", "id.orig_h", "server_name", "issuer"]
USUAL = [(*visit, "CN=Trusted") for visit in logs.visits(Random(0), count=1500, sites=10)]
ODD = [(LATE + 30 * n, HOST, USUAL[0][2], "O=Widgits {0.__class__}") for n in range(30)]
SSL = logs.zeek_tsv("ssl", NAMES, USUAL + ODD)


@pytest.fixture
def plugin(tmp_path):
    (tmp_path / "issuer.py").write_text(PLUGIN)
    return "--plugin", tmp_path / "issuer.py"


@pytest.fixture
def log(tmp_path):
    (tmp_path / "ssl.log").write_text(SSL)
    return tmp_path / "ssl.log"


def test_it_reads_a_column_of_its_own_feeds_the_detectors_and_tells_the_alert(cli, log, plugin):
    assert cli("scan", log).rows == []
    (alert,) = cli("scan", log, *plugin).rows
    assert (alert["behaviour"], alert["reasons"][0]["feature"]) == ("odd_issuer", "odd_issuer")
    assert alert["summary"].startswith(
        f'{HOST} met 30 certificates from "O=Widgits {{0.__class__}}" in 14 min'
    )
    assert alert["detectors"]["ocsvm"] > 0.99


@pytest.mark.parametrize("option", ["enabled=false", "pattern=Nothing", "minimum=100"])
def test_it_takes_options(cli, log, plugin, option):
    result = cli("scan", log, *plugin, "--set", f"behaviours.odd_issuer.{option}")
    assert (result.status, result.rows) == (0, [])


def test_its_counts_survive_a_restart_and_it_can_join_a_daemon_that_has_a_window(cli, log, plugin, tmp_path):
    lines, state = SSL.splitlines(keepends=True), ("--state", tmp_path / "state")
    middle = [at for at, line in enumerate(lines) if "Widgits" in line][2]
    log.write_text("")
    for start, end, flags in ((0, 500, ()), (500, middle, plugin), (middle, None, plugin)):
        with log.open("a") as file:
            file.writelines(lines[start:end])
        result = cli("watch", log, "--from-start", "--once", *state, *flags)
        assert "warms up again" not in result.err
    (incident,) = cli("incidents", "--json", *state).rows
    assert "met 30 certificates" in incident["summary"]


def test_the_name_in_alerts_switches_off_all_that_report_as_it(cli, scan_log):
    def features(*flags):
        return set(cli("inspect", scan_log, "--json", *flags).rows[0]["kinds"]["flow"]["features"])

    gone = features() - features("--set", "behaviours.scan.enabled=false")
    assert gone == {"dead_ends", "dead_hosts_on_port", "closed_ports_on_host"}
    refused = cli("inspect", scan_log, "--set", "behaviours.scan.minimum=3")
    assert (refused.status, "dead_ends" in refused.err) == (2, True)


@pytest.mark.parametrize(
    ("measure", "words"),
    [
        (lambda records: 1 / 0, "ZeroDivisionError"),
        (lambda records: np.ones(3), "shape (3,)"),
        (lambda records: records.text("name"), "ValueError"),
        (lambda records: records.number("nmae"), 'Did you mean "name"?'),
        (lambda records: records.number("label"), 'no field "label"'),
        (lambda records: streamdet.Seen("1h").first(records, "name"), "records.key"),
    ],
)
def test_a_broken_one_is_named_once_and_costs_only_itself(measure, words, caplog):
    members = {"name": "broken", "kinds": ("dns",), "measure": staticmethod(measure)}
    broken = Choice(type("Broken", (streamdet.Behaviour,), members))
    rng = Random(1)
    text = logs.zeek_dns(logs.lookups(rng) + logs.tunnel(rng, HOST))
    run = replay(text, new_engine(behaviours=[broken, *PLUGINS.behaviours]), piece=100_000)
    assert {alert.behaviour for alert in run.alerts} == {"dns_tunnel"}
    assert caplog.text.count("behaviour broken failed") == 1
    assert words in caplog.text


def test_one_can_read_the_columns_of_a_table():
    class Shouting(streamdet.Behaviour):
        name, kinds, concern = "shouting", ("table",), 3
        says = "a record said {word}"

        def measure(self, records):
            return 100 * records.matches("word", "^[A-Z]+$")

    words = ["HELP" if n == 900 else f"word{n % 400}" for n in range(1000)]
    text = "size,word\n" + "".join(f"{n % 7},{word}\n" for n, word in enumerate(words))
    (alert,) = replay(text, new_engine(behaviours=[Choice(Shouting)])).alerts
    assert alert.summary == "a record said HELP (usually none)"
