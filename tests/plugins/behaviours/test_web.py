"""Signs of break-ins on the web, and the everyday requests that look like them."""

import json
from random import Random

import polars as pl
import pytest

from streamdet_plugins.behaviours import web
from streamdet_plugins.behaviours.web.payloads import attacks_in
from support import logs
from support.logs import START
from support.signs import alerts, sentence, shown

CLIENT, SERVER = "203.0.113.9", "10.0.0.1"


def get(path, status=200, size=900, **more):
    return {"method": "GET", "path": path, "status": status, "size": size, "client": CLIENT, **more}


def post(path, status=200, size=900, **more):
    return get(path, status, size, method="POST", **more)


def timed(requests):
    """After an hour in which the site has had another visitor."""
    first = get("/", client="198.51.100.1", referrer="https://search.example/")
    return [
        *((START + 600 * n, first) for n in range(6)),
        *((START + 3600 + n, one) for n, one in enumerate(requests)),
    ]


def access(requests):
    return logs.text(
        f"{one['client']} - {one.get('user', '-')} [{logs.stamp(time, '%d/%b/%Y:%H:%M:%S +0000')}] "
        f'"{one["method"]} {one["path"]} HTTP/1.1" {one["status"]} {one["size"]} '
        f'"{one.get("referrer", "-")}" "curl"'
        for time, one in timed(requests)
    )


def zeek(requests):
    columns = {"id.orig_h": "client", "method": "method", "uri": "path", "status_code": "status"}
    columns |= {
        "response_body_len": "size",
        "referrer": "referrer",
        "username": "user",
        "orig_filenames": "file",
    }
    rows = [(time, SERVER, *(one.get(key, "-") for key in columns.values())) for time, one in timed(requests)]
    return logs.zeek_tsv("http", ["ts", "id.resp_h", *columns], rows)


def eve(requests):
    keys = {
        "http_method": "method",
        "url": "path",
        "status": "status",
        "length": "size",
        "http_refer": "referrer",
    }
    return logs.text(
        json.dumps(
            {"timestamp": logs.stamp(time), "flow_id": 1, "event_type": "http", "src_ip": one["client"]}
            | {"dest_ip": SERVER, "http": {key: one[name] for key, name in keys.items() if name in one}}
        )
        for time, one in timed(requests)
    )


def iis(requests):
    header = "#Fields: date time c-ip cs-method cs-uri-stem cs-uri-query sc-status sc-bytes cs(Referer)\n"
    return header + logs.text(
        f"{logs.stamp(time, '%Y-%m-%d %H:%M:%S')} {one['client']} {one['method']} {path} {query or '-'} "
        f"{one['status']} {one['size']} {one.get('referrer', '-')}"
        for time, one in timed(requests)
        for path, _, query in [one["path"].partition("?")]
    )


def commands(path, *texts):
    return [get(f"{path}={text}", size=50 + 7 * n) for n, text in enumerate(texts)]


def unions(count, size):
    return [get(f"/item?id=1%27+union+select+{n}--+", size=size(n)) for n in range(count)]


PROBES = [get(f"/missing{n}.php", 404, 150) for n in range(15)]
REFUSALS = [get("/admin/", 401, 300)] * 30
UPLOAD = [post("/upload.php"), get("/files/a.php", size=20)]
ATTACKS = {
    "probe_answered": ([*PROBES, get("/.env", size=77)], "was served /.env, which nobody else has fetched"),
    "web_login_after_guessing": (
        [*REFUSALS, get("/admin/")],
        "logged in at /admin/ after 30 failed attempts",
    ),
    "web_guessing": ([post("/login")] * 700, "may be guessing passwords"),
    "injection_answered": (unions(9, lambda n: 1000 + n), "unusual answers to attacks"),
    "injection_attempts": (unions(200, lambda _: 900), "such as SQL injection in /item"),
    "commands_to_script": (
        commands("/a.jsp?x", "whoami", "ls+-la", "cat+/etc/hosts"),
        "shell commands to /a.jsp",
    ),
    "posts_to_lone_script": (
        [post("/lib/a.aspx", size=n) for n in range(1, 9)],
        "keeps posting to /lib/a.aspx",
    ),
}
SIGNS = ATTACKS | {
    "uploaded_script": (UPLOAD, "uploaded something, and was then the first to be served /files/a.php"),
    "script_in_upload": ([post("/profile", file="a.php.jpg")], 'uploaded the script "a.php.jpg" to /profile'),
}


@pytest.mark.parametrize("name", [sign.name for sign in web.SIGNS])
def test_each_sign_says_what_it_saw_however_the_log_is_cut_or_restarted(name):
    requests, expected = SIGNS[name]
    assert expected in sentence(name, zeek(requests))


@pytest.mark.parametrize("write", [access, zeek, eve, iis])
@pytest.mark.parametrize("name", ATTACKS)
def test_an_attack_alerts_with_no_baseline_in_any_log(name, write):
    log = write(ATTACKS[name][0])
    assert name in shown(log)
    assert alerts(log)[0].startswith(CLIENT)


@pytest.mark.parametrize(
    "requests",
    [
        [*[post("/login")] * 12, post("/login", 302)],
        [*(get("/admin/", 401, user=f"user{n % 3}") for n in range(6)), get("/admin/", user="user1")],
        [get("/static/..%2f..%2fetc/passwd", size=1234)],
        [post("/profile", file="a.jsp"), get("/files/a.jsp", size=20)],
        commands("/a.php?q", "d2hvYW1p", "dW5hbWUgLWE="),
    ],
    ids=["a form", "a few names", "a traversal", "a script that is then run", "commands in Base64"],
)
def test_a_short_break_in_alerts(requests):
    assert alerts(zeek(requests))[0].startswith(CLIENT)


@pytest.mark.parametrize(("script", "is_shell"), [("/new/a.jsp", True), ("/admin/save.jsp", False)])
def test_with_no_referrers_a_browser_s_new_script_is_a_shell_only_in_a_new_folder(script, is_shell):
    visit = [get("/admin/"), get("/admin/logo.png"), post("/admin/upload")]
    log = access([*visit, *(post(script, size=n) for n in range(1, 9))]).replace(
        ' "https://search.example/"', ' "-"'
    )
    assert any(script in alert for alert in alerts(log)) == is_shell


EVERYDAY = {
    "a typo": [post("/login"), post("/login"), post("/login", 302)],
    "challenges": [get(f"/app/{n}", status) for n in range(40) for status in (401, 401, 200)],
    "attacks that are refused": [get(f"/?id={n}%27+or+1=1--+", 403) for n in range(8)],
    "a page that ignores its query": [get(f"/index.php?c={text}") for text in ("whoami", "uname", "ls+-l")],
    "a script that a page leads to": [
        post("/cart.php", size=n, referrer="http://a.example/") for n in range(20)
    ],
    "a known script with a new argument": [
        *(get("/index.php", client=f"198.51.100.{n}") for n in range(5)),
        *(post("/index.php/notes/7", size=n) for n in range(20)),
    ],
    "a page that polls": [get(f"/api/me?{1759312677586 + n}") for n in range(400)],
    "a client that lists folders": [
        get(f"/dav/{status}/{n}", status, method="PROPFIND") for n in range(60) for status in (404, 207, 404)
    ],
    "a client that syncs files": [
        get(f"/dav/{n}", status, method=method)
        for n in range(60)
        for method, status in (("HEAD", 404), ("PUT", 201))
    ],
}


@pytest.mark.parametrize("name", EVERYDAY)
def test_everyday_requests_make_no_alert(name):
    usual = logs.combined(row for row in logs.site_requests(Random(4), 900) if row[0] < START + 3600)
    assert alerts(usual + access(EVERYDAY[name]).split("\n", 6)[6]) == []


def test_a_program_that_renews_its_token_has_not_broken_in():
    assert alerts(access([get("/api", 401), get("/api"), *[get("/api", 401)] * 30, get("/api")])) == []


def test_browsing_is_neither_scraping_nor_an_attack():
    desktop, rows = logs.DESKTOPS[0], logs.requests(Random(3))
    rows += logs.burst(desktop, logs.LATE, 600, "GET", "/ad?id={}&to=javascript:a", 200, site=rows[0][2])
    assert alerts(logs.eve_http(rows).replace("192.0.2.53", "93.184.216.34")) == []


@pytest.mark.parametrize(
    ("path", "attack"),
    [
        ("/a?id=1%2527%20UNION/**/SELECT%201", "SQL injection"),
        ("/a?host=x;cat+/etc/hosts", "command injection"),
        ("/a?x=${jndi:ldap://x}", "code injection"),
        ("/%2e%2e/%2e%2e/secret", "path traversal"),
        ("/a?q=%3Cscript%3E", "script injection"),
        ("/search?q=rock+and+roll+union+station", None),
        ("/search?q=o'brien+or+smith&sort=id;desc", None),
        ("/docs/../index.html", None),
    ],
)
def test_classes_of_attack(path, attack):
    assert attacks_in(pl.Series([path])).to_list() == [attack]
