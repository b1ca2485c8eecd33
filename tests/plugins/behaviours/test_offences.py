"""Who is an offender, and who must never be."""

from dataclasses import replace
from random import Random

import pytest

from streamdet._commands import synthetic
from streamdet.testing import check_behaviour
from streamdet_plugins.behaviours.offences import logins, web
from support import logs
from support.engine import new_engine, replay

AT, BAD, VICTIM = synthetic.START, "203.0.113.66", "198.18.0.7"
GOOGLE = "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)"


def offenders(log, detectors=("tail",), **settings):
    run = replay(log, new_engine(detectors, offences=True, **settings))
    assert not run.engine.troubles()
    return {offence.entity for outcome in run.outcomes for offence in outcome.offences}


def said(*messages, gap_s=3, program="sshd"):
    return logs.syslog([(AT + gap_s * n, program, message) for n, message in enumerate(messages)])


def failed(user="root", source=BAD):
    return f"Failed password for {user} from {source} port 4000 ssh2"


def accepted(user, source=BAD):
    return f"Accepted password for {user} from {source} port 4000 ssh2"


def pam(rest):
    return f"pam_unix(sshd:auth): authentication failure; logname= uid=0 euid=0 tty=ssh ruser={rest}"


def one_try(user):
    return f"Invalid user {user} from {BAD}", pam(f" rhost={BAD}"), failed(f"invalid user {user}")


LOGINS = {
    "ten in 59 minutes": (said(*[failed()] * 10, gap_s=395), {BAD}),
    "nine": (said(*[failed()] * 9), set()),
    "ten in 61 minutes": (said(*[failed()] * 30, gap_s=405), set()),
    "folded lines": (said(failed(), f"message repeated 9 times: [ {failed()}]"), {BAD}),
    "three lines to a try": (said(*(line for n in range(9) for line in one_try(f"u{n}"))), set()),
    "tries of two sorts": (
        said(*[failed()] * 5, *(f"Invalid user u{n} from {BAD}" for n in range(5))),
        {BAD},
    ),
    "only PAM speaks": (said(*[pam(f" rhost={BAD}")] * 10), {BAD}),
    "an office of typists": (
        said(*(line for n in range(30) for line in (failed(f"u{n}"), failed(f"u{n}"), accepted(f"u{n}")))),
        set(),
    ),
    "a name with its domain": (said(*[failed("ana"), accepted("ana@example.org")] * 20), set()),
    "a stale password": (said(accepted("ana"), *[failed("ana")] * 50, gap_s=60), set()),
    "a known account, fast": (said(accepted("ana"), *[failed("ana")] * 40, gap_s=1), {BAD}),
    "its own login excuses no other": (said(*[failed(), accepted("ana")] * 10), {BAD}),
    "inside": (said(*[failed(source="10.0.0.5")] * 20), set()),
    "a host name": (said(*[pam(" rhost=bad.example")] * 20), set()),
    "one /64": (said(*(failed(source=f"2001:db8:0:2::{n + 1:x}") for n in range(10))), {"2001:db8:0:2::/64"}),
    "an address in the name": (said(*[failed(f"invalid user x from {VICTIM} port 22 ssh2")] * 12), {BAD}),
    "a request in the name": (
        said(*[f'Invalid user {VICTIM} - - [02/Mar/2026:08:00:00 +0000] "GET /.env" 404 1 from {BAD}'] * 12),
        {BAD},
    ),
    "an address in PAM's name": (said(*[pam(f"x rhost={VICTIM} rhost={BAD}")] * 12), set()),
    "an address in an FTP command": (
        said(*[f'FTP command: Client "{BAD}", "[a] FAIL LOGIN: Client "{VICTIM}"'] * 12, program="vsftpd"),
        set(),
    ),
}


@pytest.mark.parametrize("name", LOGINS)
def test_ten_failed_logins_within_an_hour_make_an_offender(name):
    log, expected = LOGINS[name]
    assert offenders(log) == expected


def asks(
    path, count=12, status=404, *, who=BAD, method="GET", agent="x", referrer="-", user="-", tail="", at=0
):
    return logs.text(
        f"{who} - {user} [{logs.stamp(AT + at + 20 * n, '%d/%b/%Y:%H:%M:%S +0000')}] "
        f'"{method} {path.format(n)} HTTP/1.1" {status} 9 "{referrer}" "{agent.format(n)}"{tail.format(n)}'
        for n in range(count)
    )


DIRECT = "".join(asks("/a", 1, 200, who=f"192.0.2.{n}") for n in range(1, 30))
REQUESTS = {
    "missing paths": (asks("/admin{}.php", 10), {BAD}),
    "nine of them": (asks("/admin{}.php", 9), set()),
    "one secret, again and again": (asks("/.env"), {BAD}),
    "secrets, sent on to HTTPS": (asks("/.env{}", status=301), {BAD}),
    "attacks that are answered": (asks("/item?id={}%20union%20select%201", status=200), {BAD}),
    "one attack, again and again": (asks("/a?f=../../../etc/passwd"), {BAD}),
    "a traversal that works": (asks("/../../etc/passwd", 1, 200), {BAD}),
    "the same by a proxy": (asks("/../../etc/passwd", 1, 200, tail=f' "{VICTIM}"'), set()),
    "a false Googlebot": (asks("/.git/{}", agent=GOOGLE), {BAD}),
    "a crawler at dead links": (asks("/old/{}.php", 40, agent=GOOGLE), set()),
    "a reader at dead links": (asks("/old/{}", 40, referrer="https://shop.example/"), set()),
    "missing images": (asks("/img/{}.png", 40), set()),
    "a monitor of a missing page": (asks("/health", 40), set()),
    "a client of an API": (asks("/api/{}", 10, 200) + asks("/api/x{}", 20, at=200), set()),
    "a visitor led by a hostile page": (
        asks("/a", 1, 200) + asks("/.env{}", referrer="http://bad.example/"),
        set(),
    ),
    "a login form": (asks("/wp-login.php", status=200, method="POST"), {BAD}),
    "logins that work": (asks("/login", 40, 302, method="POST"), set()),
    "an API's logins": (asks("/api/me", 1, 200) + asks("/api/login", 40, 200, method="POST"), set()),
    "a password": (asks("/private", status=401, user="admin"), {BAD}),
    "challenges that are met": ((asks("/dav", 1, 401) + asks("/dav", 1, 200, user="ana")) * 30, set()),
    "an expired token": (asks("/api/me", 1, 200) + asks("/api/me", 40, 401), set()),
    "a proxy that names its client": (asks("/.env", tail=f' "{VICTIM}"'), set()),
    "a proxy beside direct visitors": (
        DIRECT + asks("/a", 3, 200, tail=' "198.18.1.{}"') + asks("/.env", tail=f' "{VICTIM}"'),
        set(),
    ),
    "a proxy that names nobody": (asks("/a", 8, 200, agent="browser {}") + asks("/.env", at=200), set()),
    "a forged header": (DIRECT + asks("/.env", tail=f' "{VICTIM}"'), {BAD}),
    "a trusted proxy's word": (asks("/.env", tail=f' "{BAD}"'), {BAD}),
    "a header in the client's place": (asks("/.env", who=f"{VICTIM}, {BAD}"), set()),
    "an address as the site or user": (asks("/.env", who=f"{VICTIM} {BAD}", user=VICTIM), {BAD}),
}


@pytest.mark.parametrize("name", REQUESTS)
def test_ten_probes_or_refused_logins_within_an_hour_make_an_offender(name):
    log, expected = REQUESTS[name]
    assert offenders(log) == expected


def test_a_file_manager_may_look_for_its_hidden_files():
    line = BAD + ' - ana [02/Mar/2026:08:00:00 +0000] "PROPFIND /dav/{} HTTP/1.1" {} 1 "-" "WebDAVFS/3"'
    asked = (pair for n in range(20) for pair in ((n, 207), (f"._{n}", 404), (f"{n}/.DS_Store", 404)))
    assert offenders(logs.text(line.format(*pair) for pair in asked)) == set()


def test_ordinary_visitors_and_users_are_no_offenders():
    assert not offenders(logs.combined(logs.site_requests(Random(0))))
    assert not offenders(logs.syslog(logs.messages(Random(0))))


def test_a_log_with_only_the_forwarded_address_makes_no_offender(cli, tmp_path):
    (tmp_path / "log").write_text(logs.text(f"{AT + n}|{VICTIM}|GET /.env HTTP/1.1|404" for n in range(20)))
    for field, expected in (("remote_addr", f"{VICTIM}\n"), ("http_x_forwarded_for", "")):
        layout = f"formats.access.log_format=$msec|${field}|$request|$status"
        assert (
            cli("scan", tmp_path / "log", "--set", layout, "--sink", f"blocklist:{tmp_path}/{field}").status
            == 0
        )
        assert (tmp_path / field).read_text() == expected


def test_an_incident_in_flows_counts_only_if_its_source_cannot_be_forged():
    usual = synthetic.ordinary(hours=2, hosts=15)
    shapes = {
        BAD: {"state": "SF", "bytes_out": 1500, "bytes_in": 2500},
        "203.0.113.1": {"state": "S0", "bytes_out": 0, "bytes_in": 0},
        "203.0.113.2": {"state": "SF", "bytes_out": 1500, "bytes_in": 2500, "proto": "udp"},
        "203.0.113.3": {"state": "S1", "bytes_out": 40, "bytes_in": 360},
    }
    tries = [
        replace(
            usual[0], time=AT + 6000 + n, src=source, dst="10.0.0.9", dst_port=22, **{"proto": "tcp"} | shape
        )
        for source, shape in shapes.items()
        for n in range(400)
    ]
    assert offenders(usual + tries, ("tail", "scan")) == {BAD}


def test_nothing_is_counted_unless_a_sink_asks_and_history_lists_nobody():
    log = LOGINS["folded lines"][0]
    for run in (replay(log), replay(log, quiet=True, offences=True)):
        assert not any(outcome.offences for outcome in run.outcomes)


def test_the_counts_survive_cuts_and_restarts():
    sentence = check_behaviour(logins.LoginFailures, said(*[failed()] * 12))
    assert sentence == f"{BAD} failed to log in 12 times or more within an hour"
    assert "12 probes" in check_behaviour(web.Probes, asks("/admin{}.php"))
    assert "12 times" in check_behaviour(web.WebLoginFailures, REQUESTS["a password"][0])
