"""The bounds of the memory of hosts."""

import polars as pl
import pytest

from streamdet._commands.synthetic import HOUR, START
from streamdet._state import hosts
from streamdet._state.database import own
from streamdet._state.hosts import contacts, names
from streamdet._text.moments import rfc3339

DAY = 24 * HOUR


@pytest.fixture
def database(tmp_path):
    with own(tmp_path) as opened, opened.transaction():
        yield opened


def add(database, at, pairs, size=100.0):
    rows = [
        {"log": "flow", "src": a, "dst": b, "time": at, "count": True, "bytes_in": size} for a, b in pairs
    ]
    contacts.add(database, [contacts.segment_of(pl.DataFrame(rows, contacts.RECORDS), 1)], at)


def test_small_segments_are_merged_and_lose_nothing(database):
    for n in range(40):
        add(database, START + n, [("10.0.0.1", "192.0.2.1")])
    assert database.value("SELECT count(*) FROM segments") < 16
    assert hosts.look_up(database, "10.0.0.1", peer="192.0.2.1")["hours"][0]["calls_out"] == 40


def test_old_hours_are_forgotten_but_not_when_a_present_host_was_first_seen(database):
    for day in range(8):
        add(database, START + day * DAY, [("10.0.0.1", f"192.0.2.{day}")])
        contacts.prune(database, now=START + day * DAY, keep_for_s=2.5 * DAY)
    found = hosts.look_up(database, "10.0.0.1")
    assert (found["peers_total"], found["first_seen"]) == (3, rfc3339(START))
    assert not hosts.look_up(database, "192.0.2.0")["known"]
    contacts.prune(database, now=START + 20 * DAY, keep_for_s=2.5 * DAY)
    assert database.value("SELECT count(*) FROM segments") == 0


def test_a_flood_gives_way_before_what_is_older(database, monkeypatch):
    monkeypatch.setattr(contacts, "MAX_CONTACTS", 2000)
    add(database, START, [("10.0.0.1", "192.0.2.1")])
    add(database, START + 1, [(f"100.{n // 250}.0.{n % 250}", "10.0.0.9") for n in range(5000)], size=0.0)
    contacts.prune(database, now=START, keep_for_s=DAY)
    assert hosts.look_up(database, "10.0.0.9")["callers_total"] == contacts.MAX_OF_A_FLOOD
    assert hosts.look_up(database, "192.0.2.1")["known"]

    add(
        database,
        START + 2,
        [(f"10.1.{n // 250}.{n % 250}", f"10.2.{n // 250}.{n % 250}") for n in range(1900)],
    )
    contacts.prune(database, now=START, keep_for_s=DAY)
    assert database.value("SELECT sum(rows) FROM segments WHERE number") == 1900


def test_a_wildcards_names_give_way_before_others(database, monkeypatch):
    monkeypatch.setattr(names, "_MAX_NAMES", 100)
    names.add(database, [("192.0.2.1", "old.example", "dns", START, START)], START)
    names.add(
        database, [("192.0.2.2", f"{n}.wild.example", "dns", START, START + n) for n in range(500)], START + 1
    )
    names.prune(database, written_before=0)
    assert database.value("SELECT count(*) FROM names") == names.MAX_PER_ADDRESS + 1
    assert hosts.search(database, "OLD", 5) == [{"entity": "192.0.2.1", "names": ["old.example"]}]


def test_a_damaged_segment_costs_only_itself(database):
    add(database, START, [("10.0.0.1", "192.0.2.1")])
    database.run("UPDATE segments SET data = x'00'")
    add(database, START, [("10.0.0.1", "192.0.2.2")])
    assert [one["entity"] for one in hosts.look_up(database, "10.0.0.1")["peers"]] == ["192.0.2.2"]


@pytest.mark.parametrize("logged", ["010.000.000.001", "::ffff:10.0.0.1"])
def test_an_address_is_found_however_the_log_spells_it(database, logged):
    add(database, START, [(logged, "2001:0db8:0000:0000:0000:0000:0000:0001")])
    for who in ("10.0.0.1", "10.0.0.0/30", "2001:DB8::1", "2001:db8::/32"):
        assert hosts.look_up(database, who)["known"]
    assert not hosts.look_up(database, "10.0.0.2/31")["known"]


def test_the_other_lines_of_a_login_count_only_where_there_is_no_attempt():
    lines = [("a", "aside"), ("a", "login"), ("b", "aside")]
    rows = pl.DataFrame(
        [{"run": 1, "hour": 0, "src": src, "dst": "gw", "log": log, "count": 1} for src, log in lines]
    )
    assert contacts.counted_once(rows)["is_counted"].to_list() == [False, True, True]
