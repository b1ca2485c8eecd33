"""A request is put down to its client, and not to the proxy that passed it on."""

import json

import pytest

from support.decoding import T0, decode

PROXY, EDGE, CLIENT, FORGED = "192.0.2.1", "192.0.2.2", "203.0.113.9", "198.51.100.7"
TRUSTED = ("192.0.2.0/28",)


def combined(peer, header, path="/a", status=200):
    return (
        f'{peer} - - [02/Mar/2026:10:00:00 +0000] "GET {path} HTTP/1.1" {status} 9 "-" "curl/8" "{header}"\n'
    )


def caddy(peer, header):
    request = {
        "remote_ip": peer,
        "method": "GET",
        "uri": "/a",
        "headers": {"X-Forwarded-For": header.split(", ")},
    }
    return json.dumps({"ts": T0, "request": request, "status": 200})


def nginx_json(peer, header):
    return json.dumps(
        {"remote_addr": peer, "request": "GET /a", "status": 200, "http_x_forwarded_for": header}
    )


def iis(peer, header):
    names = "date time c-ip cs-method cs-uri-stem sc-status X-Forwarded-For"
    return f"#Fields: {names}\n2026-03-02 10:00:00 {peer} GET /a 200 {header.replace(' ', '+')}\n"


def syslog(peer, header):
    return f"2026-03-02T10:00:00Z web nginx: {combined(peer, header)}"


@pytest.mark.parametrize("layout", [combined, caddy, nginx_json, iis, syslog])
@pytest.mark.parametrize(
    ("peer", "header", "client"),
    [
        (PROXY, f"{FORGED}, {CLIENT}, {EDGE}", CLIENT),
        (PROXY, f"unknown, {CLIENT}:4711", CLIENT),
        (PROXY, "2001:DB8::0:1", "2001:db8::1"),
        (PROXY, "-", PROXY),
        (CLIENT, FORGED, CLIENT),
    ],
)
def test_the_header_is_read_from_the_right_past_trusted_proxies(layout, peer, header, client):
    result = decode(layout(peer, header), trusted_proxies=TRUSTED)
    assert (result.column("entity"), result.column("src")) == ([client], [client])


@pytest.mark.parametrize("layout", [combined, caddy, nginx_json, iis, syslog])
def test_without_a_list_only_private_addresses_are_passed(layout):
    result = decode(layout(PROXY, f"{FORGED}, {CLIENT}, 10.0.0.5"), entity="forwarded_for")
    assert result.column("entity") == [CLIENT]


@pytest.mark.parametrize(
    ("flags", "listed"), [(("--trusted-proxy", PROXY), f"{CLIENT}\n"), (("--entity", "forwarded_for"), "")]
)
def test_only_a_client_that_a_trusted_proxy_names_is_blocked(cli, tmp_path, flags, listed):
    headers = (f"{FORGED}, {CLIENT}", "-") if listed else (CLIENT,)
    (tmp_path / "log").write_text("".join(combined(PROXY, one, "/.env", 404) * 20 for one in headers))
    assert cli("scan", tmp_path / "log", *flags, "--sink", f"blocklist:{tmp_path}/list").status == 0
    assert (tmp_path / "list").read_text() == listed


def test_a_site_behind_a_proxy_is_told_so_once(cli, tmp_path):
    (tmp_path / "log").write_text("".join(combined(PROXY, f"203.0.113.{n % 30}") for n in range(220)))
    assert cli("scan", tmp_path / "log").err.count(f"nearly all requests come from {PROXY}") == 1
    assert "nearly all" not in cli("scan", tmp_path / "log", "--trusted-proxy", PROXY).err
