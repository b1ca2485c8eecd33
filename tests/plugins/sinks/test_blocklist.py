import json
import shutil
import signal
import socket
import subprocess
import sys
import time
from http.client import HTTPConnection
from pathlib import Path
from random import Random

import pytest

from streamdet._commands.synthetic import START
from streamdet._daemon.output import upkeep
from streamdet._daemon.output.pardons import Pardons
from streamdet._state.mutes import Rule
from streamdet_plugins.sinks.blocklist.layouts import render
from streamdet_plugins.sinks.blocklist.safety import entry_for, networks_in
from support import logs
from support.state import alert
from support.waiting import LIMIT_S, wait_for

BAD, OTHER = "203.0.113.66", "198.51.100.7"
LIST = Path("blocked.txt")
NGINX, NFT = (shutil.which(name) or shutil.which(name, path="/usr/sbin") for name in ("nginx", "nft"))


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(upkeep, "_EVERY_S", 0.02)


def guessing(*sources, count=10, at=START):
    return logs.syslog([line for source in sources for line in logs.guesses(source, at, count)])


def listed():
    return LIST.read_text().split() if LIST.exists() else None


class Offended:
    """An outcome that holds only offences."""

    def __init__(self, *offenders):
        self.offences = [
            alert("a", incident="", entity=one, side="outside", grade="low") for one in offenders
        ]


def offend(opened, *offenders):
    opened.stage_offences(Offended(*offenders))
    opened.send()


@pytest.mark.parametrize("state", [[], ["--state", "state"]])
@pytest.mark.parametrize("command", [["scan"], ["watch", "--from-start", "--once"]])
def test_an_old_log_gives_a_list_whatever_the_budget_and_severity(cli, command, state):
    probing = logs.burst("2001:db8:0:2::9", 1.46e9, 10, "GET", "/admin{}.php", 404)
    Path("auth.log").write_text(guessing(BAD, OTHER, "10.0.0.5"))
    Path("access.log").write_text(logs.combined(probing))
    flags = "--budget", "1/week", "--min-severity", "critical", "--sink", f"blocklist:{LIST}#never={OTHER}"
    assert cli(*command, "auth.log", "access.log", *state, *flags).status == 0
    assert listed() == ["2001:db8:0:2::/64", BAD]


@pytest.mark.parametrize(
    "offender",
    [
        *("10.1.2.3", "127.0.0.1", "100.64.0.1", "224.0.0.1", "255.255.255.255", "::1", "fd00::1", "fe80::1"),
        *("::ffff:10.0.0.1", "64:ff9b::1.2.3.4", "2001:0:5::1", "162.158.1.1", "2606:4700::1"),
        *("bad.example", "", "1.2.3.4; allow all", "1.2.3.4\n5.6.7.8", "2001:db8:1::1%;x", "1.2.3.0/24"),
        *("2001:db8::/32", "192.0.2.9", "2001:db8:0:7::2"),
    ],
)
def test_what_must_never_be_listed_is_not(offender):
    assert entry_for(offender, networks_in("192.0.2.0/24, 2001:db8:0:7::1")) is None


def test_alerts_and_tests_list_nobody(cli, deliver):
    deliver(f"blocklist:{LIST}", alert("a", entity=BAD, side="outside", grade="critical"))
    assert cli("validate", "--send-test", "--sink", f"blocklist:{LIST}").status == 0
    assert listed() == []


def test_entries_expire_across_a_restart_and_in_silence(outputs):
    with outputs(f"blocklist:{LIST}#expire=1h") as opened:
        offend(opened, BAD, OTHER, "203.0.113.1")
        opened.finish()
    ledger = json.loads((own := Path(f".{LIST}.json")).read_text())
    assert ledger["version"] == 1
    assert ledger["entries"][BAD][0] == pytest.approx(time.time() + 3600, abs=60)
    ledger["entries"] |= {OTHER: [time.time() - 1, "scan"], "203.0.113.1": [time.time() + 0.5, "scan"]}
    own.write_text(json.dumps(ledger))
    with outputs(f"blocklist:{LIST}#expire=1h"):
        assert OTHER not in listed()
        wait_for(lambda: listed() == [BAD])
    assert json.loads(own.read_text())["entries"] == {BAD: ledger["entries"][BAD]}


def test_the_list_is_bounded_and_replaced_whole(outputs, caplog):
    LIST.touch(0o640)
    with LIST.open() as reader, outputs(f"blocklist:{LIST}#max_entries=2") as opened:
        offend(opened, "203.0.113.1", "203.0.113.2", "::ffff:203.0.113.3")
        opened.finish()
        assert (reader.read(), listed()) == ("", ["203.0.113.2", "203.0.113.3"])
    assert LIST.stat().st_mode & 0o777 == 0o640
    assert "is full" in caplog.text


def test_new_exceptions_take_entries_off(outputs):
    LIST.write_text(f"{BAD}\n{OTHER}\n2001:db8:0:2::/64\n")  # its ledger is lost
    Path("never").write_text("")
    with outputs(f"blocklist:{LIST}#never_file=never", home_net=["2001:db8:0:2::/112"]) as opened:
        wait_for(lambda: listed() == [OTHER, BAD])
        Path("never").write_text("\ufeff# partners\r\n198.51.100.0/24\r\n")
        opened.reopen()
        wait_for(lambda: listed() == [BAD])


@pytest.mark.parametrize(
    ("rule", "keeps_out", "releases"),
    [
        (Rule(entity="2001:db8:0:2::5"), True, True),
        (Rule(reason="Password guessing"), True, True),
        (Rule(entity="2001:db8::/32", port=22), True, False),
        (Rule(entity="2001:db8::/32", port=80), False, False),
        (Rule(entity="2001:db8::/32", reason="scan"), False, False),
        (Rule(entity="web1"), False, False),
    ],
)
def test_a_mute_covers_the_offences_that_it_matches(rule, keeps_out, releases):
    offence = alert("a", entity="2001:db8:0:2::/64", behaviour="password_guessing", fields={"dst_port": 22})
    pardons = Pardons(["web1"], [rule])
    assert (pardons.cover(offence), pardons(offence.entity, offence.behaviour)) == (keeps_out, releases)


def test_a_failing_command_is_tried_again_and_holds_up_no_entry(outputs):
    with outputs(f"blocklist:{LIST}#command=cp {LIST} 'copy $(id)/list'") as opened:
        wait_for(lambda: opened.queues[0].is_failing)
        offend(opened, BAD)
        wait_for(lambda: listed() == [BAD])
        Path("copy $(id)").mkdir()
        opened.finish()
    assert Path("copy $(id)/list").read_text() == f"{BAD}\n"


def test_a_command_that_hangs_is_ended_and_fails_the_run(cli):
    Path("auth.log").write_text(guessing(BAD))
    result = cli("scan", "auth.log", "--sink", f"blocklist:{LIST}#command=sleep 600&timeout_s=0.1")
    assert (result.status, listed()) == (1, [BAD])
    assert "error: sink blocklist: the command took over 0.1 s" in result.err


@pytest.mark.parametrize(
    ("sink", "words"),
    [
        ("blocklist:", "name an ordinary file"),
        ("blocklist:.", "name an ordinary file"),
        ("blocklist:no/list", "cannot keep no/list: No such file"),
        ("blocklist:auth.log", "auth.log holds something else"),
        ("blocklist:list#never=office", 'never: "office" is not an address'),
        ("blocklist:list#never_file=none", "never_file: none: No such file"),
        ("blocklist:list#expire=5", "expire: should be a length of time with its unit"),
        ("blocklist:list#command=no-such-program", "there is no program"),
        ("blocklist:newer", "written by a newer streamdet"),
        (f"blocklist:{LIST}", "another sink or process keeps"),
    ],
)
def test_a_mistake_is_refused(cli, outputs, sink, words):
    Path("auth.log").write_text(guessing(BAD))
    Path(".newer.json").write_text('{"version": 2}')
    with outputs(f"blocklist:{LIST}"):
        result = cli("scan", "auth.log", "--sink", sink)
    assert result.status == 2
    assert words in result.err


def test_a_live_watch_lists_at_once_and_heeds_verdicts_and_mutes(cli, daemon):
    log = Path("auth.log")
    log.write_text(logs.syslog(logs.messages(Random(0), 20)) + guessing("203.0.113.1", at=logs.LATE))
    watch = daemon("watch", log, "--state", "state", "--sink", "-", "--sink", f"blocklist:{LIST}")
    watch.says("alerting on new lines")

    def write(*sources, at, then=""):
        with log.open("a") as file:
            file.write(guessing(*sources, count=25, at=logs.LATE + at) + then)

    break_in = logs.LATE + 150, "sshd", f"Accepted password for root from {BAD} port 4000 ssh2"
    write(BAD, OTHER, at=60, then=logs.syslog([break_in]))
    wait_for(lambda: listed() == [OTHER, BAD])
    assert cli("feedback", watch.alerts_on(BAD)["id"], "ok", "--state", "state").status == 0
    wait_for(lambda: listed() == [OTHER])
    assert cli("mute", "198.51.100.0/24", "--state", "state").status == 0
    wait_for(lambda: listed() == [])
    write(BAD, "198.51.100.8", "203.0.113.2", at=200)
    wait_for(lambda: listed() == ["203.0.113.2"])
    assert watch.end(signal.SIGTERM).status == 0


NGINX_CONFIG = """
daemon off; pid nginx.pid; error_log stderr;
events {}
http {
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    access_log off; log_not_found off;
    set_real_ip_from 127.0.0.1;
    include blocked.conf;
    server { listen 127.0.0.1:PORT; root /nonexistent; }
}
"""


@pytest.mark.skipif(NGINX is None, reason="nginx is not installed")
def test_nginx_refuses_who_is_listed(outputs, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    Path("nginx.conf").write_text(NGINX_CONFIG.replace("PORT", str(port)))
    Path("blocked.conf").touch()
    command = [NGINX, "-p", str(tmp_path), "-c", "nginx.conf", "-e", "stderr"]

    def status_for(client):
        connection = HTTPConnection("127.0.0.1", port, timeout=LIMIT_S)
        try:
            connection.request("GET", "/", headers={"X-Real-IP": client})
            return connection.getresponse().status
        except ConnectionError:  # a worker that is being replaced
            return None
        finally:
            connection.close()

    server = subprocess.Popen(command)
    try:
        wait_for(lambda: status_for(BAD) == 404)
        with outputs(f"blocklist:blocked.conf#format=nginx&command={' '.join(command)} -s reload") as opened:
            offend(opened, BAD, "2001:db8:0:2::1")
            wait_for(lambda: list(map(status_for, [BAD, "2001:db8:0:2::7", OTHER])) == [403, 403, 404])
    finally:
        server.terminate()
        server.wait(LIMIT_S)


# Run in a network namespace of its own, where it gives loopback these addresses and calls from each.
IN_A_NAMESPACE = """
import fcntl, socket, struct, subprocess, sys
nft, *clients = sys.argv[1:]
server = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
fcntl.ioctl(server, 0x8914, struct.pack("16sH22x", b"lo", 1))  # SIOCSIFFLAGS: up
for number, client in enumerate(clients):  # SIOCSIFADDR
    name = f"lo:{number}".encode()
    fcntl.ioctl(server, 0x8916, struct.pack("16sH2x4s16x", name, socket.AF_INET, socket.inet_aton(client)))
server.bind(("127.0.0.1", 0))
for file in ("full.nft", "empty.nft"):
    subprocess.run([nft, "-f", file], check=True)
    for client in clients:
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as sender:
            sender.bind((client, 0))
            sender.sendto(b"", server.getsockname())
    print(server.recvfrom(1)[1][0])
"""


def test_nftables_drops_who_is_listed_until_the_list_changes():
    alone = ["unshare", "--net", "--map-root-user"]
    if (
        not (NFT and shutil.which("unshare"))
        or subprocess.run([*alone, NFT, "list", "tables"], check=False).returncode
    ):
        pytest.skip("nft cannot run in a private network namespace")
    Path("full.nft").write_text(render([BAD, "2001:db8:0:2::/64", "2001:db8:0:3::/64"], "nftables"))
    Path("empty.nft").write_text(render([], "nftables"))
    command = [*alone, sys.executable, "-c", IN_A_NAMESPACE, NFT, BAD, OTHER]
    first_heard = subprocess.run(
        command, check=True, stdout=subprocess.PIPE, text=True, timeout=LIMIT_S
    ).stdout
    assert first_heard.split() == [OTHER, BAD]
