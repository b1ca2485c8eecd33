"""The JSON API, and the views as plain HTTP."""

import shutil
from urllib.parse import quote

import pytest

from fixtures import make_state_v1
from streamdet._commands import synthetic
from streamdet._state import verdicts
from streamdet._state.database import own, visit
from support.page import ENV, Server
from support.state import alert, store, unpack


def ids(server, query=""):
    return [one["id"][:4] for one in server.ask(f"/api/incidents?{query}").json["incidents"]]


def test_it_gives_what_the_commands_print(server, cli, state):
    assert server.ask("/api/incidents").json == {
        "incidents": cli("incidents", "--state", state).rows,
        "total": 3,
    }
    for who in ("10.0.0.1", "10.0.0.0/24"):
        assert [server.ask(f"/api/hosts/{who}").json] == cli("host", who, "--json", "--state", state).rows
    assert [server.ask("/api/status").json] == cli("status", "--json", "--state", state).rows
    assert server.ask("/api/incidents/f011").json["records"] == [{"uid": "aa11"}, {"uid": "f011"}]


def test_filters(server):
    server.ask("/api/incidents/aa22/verdict", {"verdict": "ok"})
    assert ids(server, "verdict=none&muted=false") == ["aa11", "bb33"]
    assert ids(server, "q=10.0.0.0/24+guessing") == ids(server, "behaviour=password+guessing") == ["aa22"]
    assert (
        ids(server, "sort=time&limit=1&offset=1")
        == ids(server, "since=2026-03-03&until=2026-03-03")
        == ["aa22"]
    )


def test_an_address_or_network_finds_its_parties_however_a_log_spells_them(server, state):
    spelt = ["172.016.004.009", "::ffff:172.16.7.200", "172.16.8.1", "172.16.4.example", "FD00:0:0::0A"]
    store(state, *(alert(f"c00{n}", entity=one, evidence=9.0 - n) for n, one in enumerate(spelt)))
    for who, found in {
        "172.16.4.9": "0",
        "172.16.7.20": "",
        "172.16.4.0/22": "01",
        "172.16.7.192/26": "1",
        "172.0.0.0/7": "012",
        "fd00::a": "4",
        "fd00::/8": "4",
        "fe80::/10": "",
    }.items():
        assert ids(server, f"entity={who}") == ids(server, f"q={who}") == [f"c00{n}" for n in found], who


def test_a_verdict_can_be_given_repeated_and_withdrawn(server, cli, state):
    def post(**fields):
        incident = server.ask("/api/incidents/aa11/verdict", fields).json
        assert incident == cli("incidents", "--state", state).rows[0]
        return incident["verdict"], incident["note"]

    assert post(verdict="bad", note="isolated") == post(verdict="bad") == ("bad", "isolated")
    assert post(verdict=None) == post(verdict=None) == (None, None)
    assert post(verdict=None, note="asked its owner") == (None, "asked its owner")


@pytest.mark.parametrize(
    "body",
    [
        *(b"", b"\xff", b"[" * 50_000, b'{"verdict": "ok", "note": "\\ud800"}', [], {}),
        *({"verdict": "maybe"}, {"verdict": ["ok"]}, {"verdict": "ok", "notes": ""}),
        *({"verdict": "ok", "note": 1}, {"verdict": "ok", "note": "x" * 2001}),
    ],
    ids=lambda body: str(body)[:30],
)
def test_a_bad_body_is_explained_and_changes_nothing(server, body):
    answer = server.ask("/api/incidents/aa11/verdict", body)
    assert (answer.status, list(answer.json)) == (400, ["error"])
    assert ids(server, "verdict=ok") == []


def test_odd_addresses_are_never_a_server_error(server):
    assert server.ask("/api/incidents/aa").status == server.ask("/incidents/0123").status == 404
    assert "since: 'soon'" in server.ask("/api/incidents?since=soon").json["error"]
    assert 'mean "verdict"' in server.ask("/api/incidents?verdikt=bad").json["error"]
    for odd in map(quote, ("\0", " ", "-1", "9" * 400, "²", "1.2.3", "::/0", "fe80::1%x", "[", "%", b"\xff")):
        paths = [f"{start}/{odd}" for start in ("/hosts", "/api/hosts", "/incidents", "/assets")]
        paths += [f"/?{name}={odd}" for name in ("q", "entity", "since", "page", "show", "behaviour")]
        paths += [f"/hosts?q={odd}", f"/hosts/10.0.0.1?to={odd}", f"/api/incidents?offset={odd}"]
        assert [path for path in paths if server.ask(path).status >= 500] == []


def test_undoing_puts_back_the_verdict_that_was_there_with_its_examples(server, cli, state):
    def stored():
        with visit(state) as database:
            return verdicts.every(database), cli("incidents", "--state", state).rows

    cli("feedback", "aa11", "ok", "--note", "backup", "--state", state)
    store(state, alert("f022", incident="aa11".ljust(16, "0"), behaviour="scan"))
    before = stored()
    key = server.ask("/actions/verdict", {"ids": ["aa11", "bb33"], "verdict": "bad"}).json["undo"]
    assert ids(server, "verdict=bad") == ["aa11", "bb33"]
    assert server.ask("/actions/undo", {"key": key}).status == 200
    assert stored() == before


def test_undoing_does_not_overwrite_what_somebody_has_done_since(server, cli, state):
    key = server.ask("/actions/verdict", {"ids": ["aa11"], "verdict": "ok"}).json["undo"]
    cli("feedback", "aa11", "bad", "--state", state)
    assert server.ask("/actions/undo", {"key": key}).status == 409
    assert ids(server, "verdict=bad") == ["aa11"]


def test_a_mute_shows_at_once_and_undoing_restores_an_earlier_one(server, cli, state):
    cli("mute", "10.0.0.0/24", "--note", "lab", "--state", state)
    before = cli("mute", "--list", "--state", state).rows
    key = server.ask("/actions/mute", {"entity": "10.0.0.*", "duration": "2h", "note": "new"}).json["undo"]
    assert ids(server, "muted=true") == ["aa11", "aa22"]
    server.ask("/actions/undo", {"key": key})
    assert (cli("mute", "--list", "--state", state).rows, ids(server, "muted=true")) == (before, [])
    assert server.ask("/actions/mute", {"entity": " ", "duration": "2h"}).status == 400


def test_a_mute_takes_only_a_behaviour_that_exists(server):
    slip = server.ask("/actions/mute", {"reason": "beacn"})
    assert (slip.status, '"beacon"' in slip.json["error"]) == (400, True)
    assert server.ask("/actions/mute", {"reason": "Beacon"}).status == 200


def test_a_long_queue_has_pages(server, state):
    store(state, *(alert(f"c{n:03}", entity=f"10.1.0.{n}", evidence=5.0) for n in range(50)))
    assert server.ask("/").text.count('class="row ') == 50
    assert "51 to 53 of 53" in server.ask("/?page=9").text


def test_a_log_that_is_not_understood_is_named_wherever_one_would_look(server, cli, state, tmp_path):
    (logs := tmp_path / "logs").mkdir()
    (logs / "conn.log").write_text(synthetic.zeek_log(synthetic.ordinary(hours=0.2, hosts=2)))
    (odd := logs / "odd.log").write_text("the quick brown fox jumps\n" * 300)
    cli("scan", logs, "--state", state)
    streams = server.ask("/api/status").json["streams"]
    assert [(one["name"], one["understood"]) for one in streams] == [
        (str(logs / "conn.log"), True),
        (str(odd), False),
    ]
    assert '<th>odd.log <span class="tag warning">not understood' in server.ask("/health").text
    for page in (server.ask("/").text, cli("report", "--state", state).out):
        assert f"Not understood: {odd}." in page


def test_health_says_whose_clock_is_off(server, state):
    with own(state) as database, database.transaction():
        database.set_fact("latest_run", {"engine": {"kinds": {}, "clocks": [{"summary": "gw is 2 h ahead"}]}})
    page = server.ask("/health").text
    assert ("1 clock is off." in page, "gw is 2 h ahead" in page) == (True, True)


def test_a_directory_that_has_gone_is_explained(server, state):
    shutil.rmtree(state)
    assert (server.ask("/").status, server.ask("/api/incidents").status) == (503, 503)


def test_a_version_1_directory_opens(daemon, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    server = Server(daemon("serve", "--state", unpack(make_state_v1.ARCHIVE), "--listen", "0", env=ENV))
    first, *others = server.ask("/api/incidents").json["incidents"]
    paths = ["/?show=all", "/hosts", "/mutes", "/health", f"/hosts/{first['entity']}"]
    for path in [*paths, *(f"/incidents/{one['id']}" for one in (first, *others))]:
        assert server.ask(path).status == 200
    assert f"/incidents/{first['id']}" in server.ask(f"/?show=all&q={first['entity']}").text
