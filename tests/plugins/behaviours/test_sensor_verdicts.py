"""Suricata's alerts and Zeek's notices weigh by their severity, and by their rarity at the site."""

import json
from dataclasses import replace

import pytest

from streamdet.testing import check_behaviour
from streamdet_plugins.behaviours import sensor
from support import domain, logs
from support.domain import DAY, DC, DESKTOPS, eve, notice, rule, zeek_json
from support.engine import batches_of, new_engine

HOST, OTHER = DESKTOPS[:2]
OUTSIDER = "203.0.113.9"
TROJAN = "ET MALWARE Checkin", "A Network Trojan was detected", 1
EXPLOIT = "ET EXPLOIT Overflow", "Attempted Administrator Privilege Gain", 1
SIGNS = {sign.name: sign for sign in sensor.SIGNS}


def alerts(text):
    return new_engine(detectors=()).process(batches_of(text)).alerts


def accused(text):
    return [alert.entity for alert in alerts(text)]


def as_reply(events, **more):
    (event,) = events
    turned = replace(event, src=event.dst, dst=event.src, port=event.src_port, src_port=event.port)
    return json.dumps(json.loads(eve([turned])) | more)


@pytest.mark.parametrize(
    ("name", "sample", "words"),
    [
        ("rule_of_compromise", eve(rule(0, HOST, OUTSIDER, *TROJAN)), f'"{TROJAN[0]}" with {OUTSIDER}'),
        ("rule", eve(rule(0, HOST, OTHER, *EXPLOIT)), f"{HOST} set off the Suricata rule"),
        ("rule_on_visitor", eve(rule(0, OUTSIDER, HOST, *EXPLOIT)), f"with {HOST}"),
        ("notice", zeek_json(notice(0, HOST, OUTSIDER, "Intel::Notice")), "Zeek notice Intel::Notice"),
    ],
    ids=SIGNS,
)
def test_each_sign_tells_the_same_however_its_log_is_cut_or_restarted(name, sample, words):
    assert words in check_behaviour(SIGNS[name], sample * 3)


@pytest.mark.parametrize("more", [{}, {"direction": "to_client"}])
def test_a_rule_of_compromise_accuses_the_inside_end_even_of_a_reply(more):
    (alert,) = alerts(as_reply(rule(0, HOST, OUTSIDER, *TROJAN), **more))
    assert (alert.entity, alert.behaviour) == (HOST, "sensor_verdict")


def test_an_unanswered_packet_from_a_low_port_is_no_reply():
    assert accused(as_reply(rule(0, HOST, OUTSIDER, *TROJAN), flow={"pkts_toclient": 0})) == []


def test_a_resolver_is_not_accused_of_its_client_s_lookup_but_is_of_its_own():
    own = rule(1, DC, OUTSIDER, *TROJAN, port=53)
    assert accused(eve(rule(0, HOST, DC, *TROJAN, port=53) + own)) == [HOST]
    assert accused(eve(own)) == [DC]


@pytest.mark.parametrize(
    "match",
    [
        ("ET INFO Lookup of an address service", TROJAN[1], 1),
        ("ET POLICY Old runtime", TROJAN[1], 1),
        ("ET USER_AGENTS A library's client", TROJAN[1], 1),
        (*TROJAN, "Minor"),
        (*TROJAN, "Informational"),
        ("Local chat rule", "Potential Corporate Privacy Violation", 1),
        ("SURICATA STREAM bad window", "Generic Protocol Command Decode", 3),
        ("Local rule", "Potentially Bad Traffic", 2),
    ],
)
def test_lesser_rules_are_quiet_however_many_fire(match):
    signature, *rest = match
    events = [rule(n, HOST, f"203.0.113.{n % 7}", f"{signature} {n % 5}", *rest)[0] for n in range(200)]
    assert accused(eve(events)) == []


def test_what_the_internet_tries_is_quiet():
    tries = [rule(n, OUTSIDER, DESKTOPS[n % 20], f"{TROJAN[0]} {n}", *TROJAN[1:])[0] for n in range(200)]
    assert accused(eve(tries)) == []


def test_a_severe_rule_alerts_when_it_is_critical_or_the_third_with_one_peer():
    matches = [rule(n, HOST, OTHER, f"{EXPLOIT[0]} {n}", *EXPLOIT[1:])[0] for n in range(3)]
    assert accused(eve(matches[:2] * 5)) == []
    assert accused(eve(matches)) == [HOST]
    assert accused(eve(rule(0, HOST, OTHER, *EXPLOIT, "Critical"))) == [HOST]


def test_a_rule_that_many_hosts_set_off_every_day_stops_counting_and_another_does_not():
    usual = [rule(day * DAY + 9, host, OUTSIDER, *TROJAN)[0] for day in range(4) for host in DESKTOPS[2:]]
    rare = rule(3.5 * DAY, OTHER, OUTSIDER, "ET MALWARE Another", *TROJAN[1:])
    found = accused(eve(usual + rule(3.5 * DAY, HOST, OUTSIDER, *TROJAN) + rare))
    assert OTHER in found
    assert HOST not in found


@pytest.mark.parametrize(
    ("note", "src", "is_alerted"),
    [
        ("Intel::Notice", HOST, True),
        ("Intel::Notice", OUTSIDER, False),
        ("SSH::Login_By_Password_Guesser", OUTSIDER, True),
        ("SSH::Password_Guessing", OUTSIDER, False),
        ("SSL::Invalid_Server_Cert", HOST, False),
        ("CaptureLoss::Too_Much_Loss", HOST, False),
        ("Local::Something", HOST, False),
    ],
)
def test_a_notice_weighs_by_what_it_means_and_where_its_source_is(note, src, is_alerted):
    events = notice(0, src, OTHER, note)
    assert accused(zeek_json(events)) == accused(*domain.zeek_files(events)) == [src] * is_alerted


def test_a_notice_of_no_one_connection_is_about_its_source():
    (alert,) = alerts(json.dumps({"ts": logs.LATE, "note": "Intel::Notice", "src": HOST, "actions": []}))
    assert alert.summary == f"{HOST} set off the Zeek notice Intel::Notice"


def test_a_weak_verdict_adds_to_another_sign_with_the_same_peer():
    share = domain.mapping(0, HOST, OTHER, "C$")
    assert accused(eve(share)) == []
    assert accused(eve(share + rule(1, HOST, OTHER, "Local rule", "Potentially Bad Traffic", 2))) == [HOST]


def test_one_switch_turns_every_verdict_off(cli, tmp_path):
    third = DESKTOPS[2]
    matches = rule(0, HOST, OUTSIDER, *TROJAN) + rule(0, third, DC, *EXPLOIT, "Critical")
    (tmp_path / "eve.json").write_text(eve(matches))
    (tmp_path / "notice.log").write_text(zeek_json(notice(0, OTHER, OUTSIDER, "Intel::Notice")))
    assert {row["entity"] for row in cli("scan", tmp_path).rows} == {HOST, OTHER, third}
    result = cli("scan", tmp_path, "--set", "behaviours.sensor_verdict.enabled=false")
    assert (result.status, result.rows) == (0, [])
