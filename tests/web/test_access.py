"""Who the server answers."""

import socket

import pytest

from support.page import BEARER, TOKEN

VERDICT = "/api/incidents/aa11/verdict"


@pytest.fixture
def session(server):
    return {"Cookie": server.ask(f"/?token={TOKEN}", headers={}).headers["Set-Cookie"].partition(";")[0]}


def verdict_of(server):
    return server.ask("/api/incidents/aa11").json["verdict"]


@pytest.mark.parametrize(
    "headers",
    [
        {},
        {"Authorization": "Bearer"},
        {"Authorization": "Bearer wrong\xe9"},
        {"Authorization": f"Basic {TOKEN}"},
    ],
)
def test_nothing_is_shown_or_changed_without_the_token(server, headers):
    for path in (
        "/",
        "/incidents/aa11",
        "/hosts/10.0.0.1",
        "/health",
        "/api/incidents",
        "/?token=",
        "/nothing",
    ):
        answer = server.ask(path, headers=headers)
        assert (answer.status, "something strange" in answer.text) == (401, False)
    assert server.ask(f"/api/status?token={TOKEN}", headers=headers).status == 401
    assert server.ask(VERDICT, {"verdict": "ok"}, headers).status == 401
    assert verdict_of(server) is None


def test_the_link_becomes_a_session_that_does_not_hold_the_token(server, session):
    answer = server.ask(f"//other.example/hosts?q=a+b&token={TOKEN}", headers={})
    assert (answer.status, answer.headers["Location"]) == (303, "/other.example/hosts?q=a+b")
    assert "HttpOnly" in answer.headers["Set-Cookie"]
    assert TOKEN not in answer.headers["Set-Cookie"] + "".join(server.process.err)
    assert server.ask("/api/incidents", headers=session).status == 200
    assert server.ask("/api/incidents", headers={"Cookie": session["Cookie"][:-1]}).status == 401


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:9000", 200),
        ("[::1]:9000", 200),
        ("Proxy.Example", 200),
        ("other.example", 421),
        ("127.0.0.1.other.example", 421),
        ("other.example@127.0.0.1", 421),
        ("192.0.2.1", 421),
        ("[", 421),
        ("", 421),
    ],
)
def test_it_answers_only_to_its_own_names(server, host, status):
    assert server.ask("/api/status", headers=BEARER | {"Host": host}).status == status


def test_a_session_changes_things_only_from_the_page_itself(server, session):
    own = {"Origin": server.origin}
    for headers in (
        session,
        session | {"Origin": "null"},
        session | {"Origin": f"http://127.0.0.1:{server.port + 1}"},
        session | own | {"Sec-Fetch-Site": "same-site"},
        session | own | {"Content-Type": "text/plain"},
        BEARER | {"Origin": "https://other.example"},
    ):
        assert server.ask(VERDICT, {"verdict": "ok"}, headers).status == 403
    assert verdict_of(server) is None
    assert server.ask(VERDICT, {"verdict": "ok"}, session | own).json["verdict"] == "ok"


def test_another_site_may_link_to_it_but_not_load_it(server, session):
    elsewhere = session | {"Sec-Fetch-Site": "cross-site"}
    assert server.ask("/api/incidents", headers=elsewhere | {"Sec-Fetch-Dest": "script"}).status == 403
    answer = server.ask("/", headers=elsewhere | {"Sec-Fetch-Dest": "document"})
    assert answer.status == 200
    assert "frame-ancestors 'none'" in answer.headers["Content-Security-Policy"]


@pytest.mark.parametrize(
    ("rest", "status"), [("Content-Length: 10000000\r\n\r\n", b"413"), ("Cookie: " + "x" * 33_000, b"431")]
)
def test_a_large_request_is_refused_before_it_has_all_come(server, rest, status):
    with socket.create_connection(("127.0.0.1", server.port)) as client:
        client.sendall(f"POST {VERDICT} HTTP/1.1\r\nHost: localhost\r\n{rest}".encode())
        assert client.recv(100).split()[1] == status
