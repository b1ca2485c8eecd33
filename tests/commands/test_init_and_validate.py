import re
import socket
import tomllib
from pathlib import Path
from random import Random

import pytest

from streamdet._commands import synthetic
from support import logs

CONF = Path(__file__).parents[2] / "conf"
FLOWS = synthetic.ordinary(hours=2, hosts=15) + synthetic.port_scan(synthetic.START + 6000, ports=300)
INTRUDER = "203.0.113.66"


def _probed_site():
    probing = logs.burst(INTRUDER, logs.LATE, 300, "GET", "/admin{}.php", 404)
    return logs.combined(logs.site_requests(Random(0)) + probing)


def _guessed_passwords():
    return logs.syslog(logs.messages(Random(0)) + logs.guesses(INTRUDER, logs.LATE, 200))


EXAMPLES = {
    "zeek": (lambda: synthetic.zeek_log(FLOWS), synthetic.SCANNER),
    "suricata": (lambda: logs.eve_flows(FLOWS), synthetic.SCANNER),
    "nginx": (_probed_site, INTRUDER),
    "syslog": (_guessed_passwords, INTRUDER),
}


@pytest.fixture(autouse=True)
def _work_in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_config_finds_an_attack_in_its_kind_of_log(cli, name):
    write_log, attacker = EXAMPLES[name]
    assert cli("validate", CONF / f"{name}.toml").status == 0
    Path("a.toml").write_text(
        text := re.sub(r'"/(var|opt)/[\w/]*/', '"', (CONF / f"{name}.toml").read_text())
    )
    config = tomllib.loads(text)
    Path(config["source"][0]).write_text(write_log())
    assert cli("watch", config["source"][0], "--config", "a.toml", "--from-start", "--once").status == 0
    assert attacker in Path(config["sink"][0].partition("#")[0]).read_text()


def test_init_writes_a_config_that_works_and_replaces_none(cli, scan_log):
    assert cli("init", scan_log).status == 0
    text = Path("streamdet.toml").read_text()
    assert "zeek format; flow records" in text
    assert "# home_net" in text
    result = cli("watch", "--config", "streamdet.toml", "--from-start", "--once", "--detector", "scan")
    assert result.rows[0]["entity"] == synthetic.SCANNER
    assert [cli("init", "tcp://:5140", *force).status for force in ([], ["--force"])] == [2, 0]
    assert cli("init", "gone.log", "-o", "other.toml").status == 2
    assert not Path("other.toml").exists()


def test_init_suggests_an_entity_and_a_log_cannot_write_settings(cli):
    rows = "".join(f'{{"room\\nsink = \\"exec:x\\"":"r{n % 3}","load":{n}.5}}\n' for n in range(200))
    Path('a "b".jsonl').write_text(rows)
    text = cli("init", 'a "b".jsonl', "--format", "jsonl", "-o", "-").out
    config = tomllib.loads(text)
    assert (config["source"], config["format"]) == ([str(Path('a "b".jsonl').absolute())], "jsonl")
    assert config["sink"] == ["-"]
    assert '# entity = "room' in text


def test_validate_opens_nothing_until_it_is_told_to_send_a_test(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        Path("a.toml").write_text(
            f'source = ["tcp://{address}", "later.log"]\nmetrics = "{address}"\nstate = "state"\n'
            'sink = ["-", "alerts#min_severity=critical"]'
        )
        result = cli("validate", "a.toml")
        assert (result.status, result.out, [path.name for path in Path().iterdir()]) == (0, "", ["a.toml"])
        assert "later.log does not exist yet" in result.err
        result = cli("validate", "--config", "a.toml", "--send-test")
    (alert,) = result.rows
    assert (alert["behaviour"], alert["summary"][:5]) == ("test", "TEST:")
    assert Path("alerts").read_text().count("TEST:") == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('source = ["tpc://:1"]', 'Did you mean "tcp"'),
        ('source = ["udp://127.0.0.1"]', "needs a host and a port"),
        ('metrics = "localhost"', "should be HOST:PORT"),
        ('min_severity = "hi"', "should be 'low'"),
        ("sink = [3]", "should be a list of one or more"),
        ('sink = ["a#name=x", "b#name=x"]', 'already called "x"'),
        ('train = "gone.log"\nlabel = "a"\npositive = "b"', "gone.log does not exist"),
    ],
)
def test_validate_names_a_mistake(cli, text, message):
    Path("a.toml").write_text(text)
    result = cli("validate", "a.toml")
    assert result.status == 2
    assert message in result.err
