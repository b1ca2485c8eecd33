import json
from pathlib import Path

import polars as pl
import pytest

from streamdet._commands.synthetic import START, Flow, zeek_log
from streamdet._daemon.config.load import load_config
from streamdet.testing import check_behaviour
from streamdet_plugins.behaviours.watchlist import ListedPeer, files
from streamdet_plugins.behaviours.watchlist.reading import read
from support import logs
from support.engine import PLUGINS, REGISTRY, new_engine, replay
from support.waiting import wait_for

HOST, BAD = "10.0.0.5", "203.0.113.66"
LIST = Path("bad.txt")


@pytest.fixture(autouse=True)
def _in_a_folder_with_a_list(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    LIST.write_text(f"{BAD}\n2001:db8:bad::/48\nevil.example\n")


def matched(entries, *texts):
    return set(entries.among(pl.Series(texts)))


ADDRESSES = {
    "1.2.3.4": ("1.2.3.4", "001.002.003.004", "1.2.3[.]4", "1.2.3.4:443", "1.2.3.4\t7", "::ffff:1.2.3.4"),
    "1.2.3.4 ": (
        "hxxp://1.2.3[.]4:81/a.exe",
        '"1.2.3.4","c2",2026',
        "1.2.3.4 seen at a.example",
        "1.2.3.4/32",
    ),
    "1.2.3.0 1.2.3.4 1.2.3.255": (
        "1.2.3.9/24 ; SBL1",
        "1.2.3.*",
        "1.2.3.0 - 1.2.3.255",
        "1.2.3.0 255.255.255.0",
    ),
    "1.2.3.0 1.2.3.4": ("1.2.3.0, 1.2.3.4", "1.2.3.0/29\n1.2.3.1/32\n1.2.3.2"),
    "2001:db8::": ("2001:DB8:0::", "[2001:db8::]:443"),
    "2001:db8:: 2001:db8::1": ("2001:db8::/64",),
    "a.example x.y.a.example": (
        *("A.Example.", "*.a.example", ".a.example", "||a.example^", "a[.]example # ours", "a.example:8080"),
        *(
            "hxxps://a(.)example/",
            "0.0.0.0\ta.example",
            "127.0.0.1 localhost a.example b.example",
            ":: a.example",
        ),
        *(
            "10.0.0.1 a.example",
            "a.example,2026-03-02,phishing",
            "127.0.0.1 localhost\n::1 ip6-localhost\na.example",
        ),
    ),
    "xn--bcher-kva.example": ("Bücher.example",),
}
OTHERS = ("1.2.2.255", "1.2.4.0", "2001:db8:0:1::", "aa.example", "example", "a.example.org", "10.0.0.1", "")
EVERY = (*" ".join(ADDRESSES).split(), *OTHERS, "0.0.0.0", "127.0.0.1", "localhost", "1.2.3.260", "a:b")


@pytest.mark.parametrize(
    ("line", "expected"), [(line, key) for key, own in ADDRESSES.items() for line in own]
)
def test_an_entry_is_read_as_people_write_it(line, expected, caplog):
    LIST.write_text(line)
    assert matched(read(LIST), *EVERY) == set(expected.split())
    assert not caplog.records


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\r\n", "\r"])
def test_a_file_is_read_as_it_is_saved(encoding, newline, caplog):
    LIST.write_text("1.2.3.4\n\n  # café\n! more\n a.example \n", encoding, newline=newline)
    assert matched(read(LIST), *EVERY) == {"1.2.3.4", "a.example", "x.y.a.example"}
    assert not caplog.records


def test_a_bad_line_costs_only_itself_and_is_explained(caplog):
    bad = (
        "com",
        "1.2.3.400",
        "1.2.3.0/33",
        "\x00\x1b[2J",
        "0.0.0.0/0",
        "https://a.example/page",
        "a.example/page",
    )
    LIST.write_text("\n".join(["# ours", *bad, "1.2.3.4"]))
    assert matched(read(LIST), *EVERY) == {"1.2.3.4"}
    assert 'left out 4 lines, first "com" at line 2: it is not an address' in caplog.text
    assert '1 line, first "0.0.0.0/0" at line 6: it would match every address' in caplog.text
    assert '2 lines, first "https://a.example/page" at line 7' in caplog.text


def flow(src, dst, **more):
    return zeek_log([Flow(START, src, dst, 443, 1, 500, 500, **more)])


def sensor(log, **fields):
    return (
        json.dumps({"_path": log, "ts": START, "id.orig_h": HOST, "id.resp_h": "192.0.2.1", **fields}) + "\n"
    )


def lookup(query, *answers):
    return sensor("dns", query=query, qtype_name="A", answers=answers)


def login(verb):
    return logs.syslog([(START, "sshd", f"{verb} password for ana from {BAD} port 4000 ssh2")])


def engine():
    plugins = load_config(REGISTRY, flags={"watchlist": [str(LIST)]}).plugins(REGISTRY)
    return new_engine(("tail",), behaviours=plugins.behaviours)


IS_LISTED = f"{BAD} is on the watchlist bad.txt, and"
CONTACTS = [
    (flow(HOST, BAD), f"{HOST} reached {BAD} on port 443/tcp, which is on the watchlist bad.txt", 5),
    (flow(HOST, "2001:db8:bad::1", state="S0"), f"{HOST} tried to reach 2001:db8:bad::1 on port", 5),
    (lookup("cdn.Evil.example"), f"{HOST} looked up cdn.evil.example, which", 5),
    (lookup("a.example", "192.0.2.7", BAD), f"{HOST} looked up a.example and was given {BAD}, which", 5),
    (lookup("a.example", "x.evil.example", "192.0.2.7"), "and was given x.evil.example, which", 5),
    (sensor("ssl", server_name="evil.example"), f"{HOST} reached evil.example, which", 5),
    (
        sensor("http", host="www.evil.example:8080", method="GET", uri="/"),
        "reached www.evil.example, which",
        5,
    ),
    (login("Accepted"), f'{IS_LISTED} logged in to gw as "ana"', 5),
    (login("Failed"), f"{IS_LISTED} tried to log in to gw", 4),
    (logs.combined(logs.burst(BAD, START, 1, "GET", "/a", 200)), f"{IS_LISTED} asked for /a", 4),
    (flow(BAD, HOST), f"is on the watchlist bad.txt, and reached {HOST} on port 443/tcp", 4),
    (flow(BAD, HOST, state="S0"), f"and tried to reach {HOST}", 4),
]


@pytest.mark.parametrize(("log", "words", "weight"), CONTACTS, ids=[words for _, words, _ in CONTACTS])
def test_contact_alerts_from_the_first_record(log, words, weight):
    run = replay(log, engine())
    assert not run.engine.troubles()
    (alert,) = run.alerts
    assert (alert.behaviour, alert.surprise >= weight) == ("watchlist", True)
    assert words in alert.summary


def test_look_alikes_an_outsiders_words_and_a_refusal_are_no_contact():
    inbound = {"id.orig_h": "198.51.100.1", "id.resp_h": HOST}
    for log in (
        lookup("notevil.example", "203.0.113.6") + lookup("evil.example.org"),
        sensor("http", host="evil.example", method="GET", uri="/", **inbound),
        zeek_log([Flow(START, HOST, BAD, 3, 1, 56, 0, proto="icmp")]),
    ):
        assert not replay(log, engine()).alerts


def test_the_sign_keeps_the_contract_and_is_off_without_a_list():
    assert "bad.txt" in check_behaviour(ListedPeer, lookup("evil.example") * 3, {"watchlist": str(LIST)})
    assert not any(one.cls.reported_as == "watchlist" for one in PLUGINS.behaviours)


def test_a_change_counts_from_the_next_record():
    running = engine()
    assert not replay(lookup("new.example"), running).alerts
    LIST.write_text("new.example\n")
    assert replay(lookup("new.example"), running).alerts


def test_a_large_list_is_read_in_the_background_and_a_lost_one_stays_in_force(monkeypatch, caplog):
    monkeypatch.setattr(files, "_LOOK_EVERY_S", 0.01)
    watchlist = files.Watchlist.at(LIST.absolute())
    Path("new").write_text(
        "".join(f"0.0.0.0 host{n}.example\n11.0.{n >> 8}.{n & 255}\n" for n in range(30_000))
    )
    Path("new").replace(LIST)
    assert matched(watchlist.entries(), BAD) == {BAD}
    wait_for(lambda: len(watchlist.entries()) == 60_000)
    LIST.unlink()
    wait_for(lambda: "its earlier entries stay in force" in caplog.text)
    assert matched(watchlist.entries(), BAD, "host29999.example", "11.0.1.1") == {
        "host29999.example",
        "11.0.1.1",
    }


def test_validate_tells_of_bad_lines_once_and_refuses_no_group(cli):
    LIST.write_text("a.example\noops\n")
    assert cli("validate", "--watchlist", LIST).err.count("at line 2") == 1
    assert cli("validate", "--watchlist", LIST, "--no-group").status == 2


def test_the_flag_repeats_and_is_a_config_key(cli):
    Path("more.txt").write_text("192.0.2.9\n")
    Path("conn.log").write_text(
        zeek_log([Flow(START, f"10.0.0.{n}", to, 443, 1, 9, 9) for n, to in enumerate([BAD, "192.0.2.9"], 1)])
    )
    Path("a.toml").write_text('watchlist = "more.txt"')
    assert len(cli("scan", "conn.log", "--watchlist", LIST, "--watchlist", "more.txt").rows) == 2
    assert [row["entity"] for row in cli("scan", "conn.log", "--config", "a.toml").rows] == ["10.0.0.2"]
    assert not cli(
        "scan", "conn.log", "--config", "a.toml", "--set", "behaviours.watchlist.enabled=false"
    ).rows


@pytest.mark.parametrize(
    ("file", "words"),
    [
        ("none.txt", "cannot be read: No such"),
        (".", "should be an ordinary"),
        ("https://a.example/l", "is not a file"),
    ],
)
def test_a_list_that_cannot_be_read_is_refused(cli, file, words):
    result = cli("validate", "--watchlist", file)
    assert result.status == 2
    assert f"--watchlist: '{file}' {words}" in result.err
