"""How signs add up to a host's case, and how the site's own rates replace their priors."""

import pytest

from streamdet._commands.synthetic import HOUR, START
from streamdet._engine.models.verdicts import Verdict
from support.engine import new_engine, replay
from support.made_up_signs import DAY, HOST, PEER, log, sign

SIGNS = [sign("a", 0.02), sign("b", 0.02), sign("twin", 0.02, theme="a"), sign("grave", 1e-5)]
SIGNS += [sign("fetch", 0.001, "delivery"), sign("call", 0.001), sign("always", 1e-5, learns=False)]


def engine(**settings):
    return new_engine(behaviours=SIGNS, **settings)


def alerts(*requests, **settings):
    return replay(log(*requests), engine(**settings)).alerts


def days(count, hosts=20, doing=()):
    """Ordinary days, on each of which the hosts `doing` show the sign `grave` with a new peer."""
    plain = [(at * 900, "page", f"10.0.1.{at % hosts}") for at in range(count * 96)]
    return plain + [(day * DAY + 99, "grave", who, f"192.0.2.{day}") for day in range(count) for who in doing]


def test_two_weak_signs_with_one_peer_alert_from_the_first_records_and_each_has_its_record():
    (alert,) = alerts((0, "a"), (60, "b"))
    assert (alert.entity, alert.time, alert.severity) == (HOST, START + 60, "medium")
    assert alert.summary in (
        f"{HOST} did {one} with {PEER}; and did {two} with it" for one, two in ("ab", "ba")
    )
    found = [
        (one["behaviour"], one["technique"], one["record"]["uri"]) for one in alert.to_dict()["findings"]
    ]
    assert found == [("a", "T1071", "/a"), ("b", "T1071", "/b")]


@pytest.mark.parametrize(
    "second",
    [(60, "a"), (60, "twin"), (60, "b", HOST, "192.0.2.1"), (60, "b", "10.0.0.8")],
    ids=["a repeat", "the same theme", "another peer", "another host"],
)
def test_they_do_not_add_up_with(second):
    assert alerts((0, "a"), second) == []


def test_a_sign_fades():
    assert alerts(*days(2), (0, "a"), (20 * HOUR, "b")) == []


def test_stages_reinforce_one_another_more_than_repeats():
    assert alerts((0, "call"), (60, "call", HOST, "192.0.2.1")) == []
    (alert,) = alerts((0, "fetch"), (60, "call", HOST, "192.0.2.1"))
    assert alert.summary == f"{HOST} did call with 192.0.2.1. It also did fetch with {PEER}"


def test_thirty_peers_are_one_incident_that_speaks_again_at_a_new_stage():
    spoken = alerts(*((60 * n, "grave", HOST, f"192.0.2.{n}") for n in range(30)), (HOUR, "fetch"))
    assert [alert.time for alert in spoken] == [START, START + HOUR]
    assert len({alert.incident for alert in spoken}) == 1
    assert len(spoken[1].findings) == 10
    assert spoken[1].summary.startswith(f"{HOST} did fetch with {PEER}. It also did grave")


def test_a_site_where_a_sign_is_common_stops_hearing_of_it_but_one_host_cannot_make_it_so():
    def late(doing, name="grave"):
        history = [
            (at, name if sign == "grave" else sign, *ends) for at, sign, *ends in days(10, doing=doing)
        ]
        return [
            alert for alert in alerts(*history, (10 * DAY, name), budget_per_day=100) if alert.entity == HOST
        ]

    assert late(["10.0.1.1"])
    assert not late(["10.0.1.1", "10.0.1.2", "10.0.1.3"])
    assert late(["10.0.1.1", "10.0.1.2", "10.0.1.3"], "always")


def test_a_sign_s_harmless_form_does_not_make_its_grave_form_usual():
    graded = sign("get", 0.3, prior_of=lambda self, record: 1e-5 if record["dst"] == PEER else 0.3)
    history = [(at, "get", host, "192.0.2.1") for at, _, host in days(5)]
    (alert,) = replay(log(*history, (5 * DAY, "get")), new_engine(behaviours=[graded])).alerts
    assert alert.entity == HOST


def test_a_habit_is_told_once_and_does_not_hide_what_comes_later():
    habit = [(day * DAY, "grave") for day in range(21)]
    spoken = alerts(*days(21), *habit, (20.5 * DAY, "grave", HOST, "192.0.2.1"))
    assert [alert.time for alert in spoken] == [START, START + 20.5 * DAY]


def test_what_began_in_history_alerts_when_it_goes_on():
    habit, running = [(n * HOUR, "grave") for n in range(100)], engine()
    history, live = ([one for one in days(5) + habit if (one[0] < 4 * DAY) == past] for past in (True, False))
    assert replay(log(*history), running, quiet=True).alerts == []
    assert len(replay(log(*live), running).alerts) == 1


def test_a_case_survives_a_restart_and_only_changed_cases_are_written():
    replay(log((0, "a"), (1, "a", "10.0.0.8")), first := engine())
    (saved := first.checkpoint()).committed()
    (second := engine()).restore(saved.put)
    assert len(replay(log((60, "b")), second).alerts) == 1
    assert sum(name.startswith("cases/host/") for name in second.checkpoint().put) == 1


def test_an_ok_excuses_those_signs_with_that_peer_for_every_host():
    (update,) = replay(log((0, "a"), (60, "b")), engine()).updates
    (told := engine()).set_verdicts([Verdict(update.incident, False, [update.example])])
    again = [(at, name, "10.0.0.8", peer) for at, peer in ((0, PEER), (99, "192.0.2.1")) for name in "ab"]
    assert [alert.record["id.resp_h"] for alert in replay(log(*again), told).alerts] == ["192.0.2.1"]


def test_a_muted_peer_does_not_hide_another():
    (muting := engine()).is_muted = lambda alert, fields: fields["dst"] == PEER
    (alert,) = replay(log((0, "grave"), (9, "grave", HOST, "192.0.2.1")), muting).alerts
    assert PEER not in alert.summary


def test_a_large_site_shows_on_its_first_day_that_a_weak_sign_is_common():
    crowd = [(1 + n, "a", f"10.1.0.{n}") for n in range(200)]
    assert alerts((0, "fetch"), (300, "a"))
    assert not alerts((0, "fetch"), *crowd, (300, "a"))


def test_cases_are_bounded_and_a_crowd_of_trifles_does_not_push_out_a_real_one(monkeypatch):
    monkeypatch.setattr("streamdet._engine.cases.cases._MAX_ENTRIES", 50)
    crowd = [(1 + n / 100, "a", f"10.1.{n // 250}.{n % 250}") for n in range(500)]
    run = replay(log((0, "fetch"), *crowd, (60, "b")), engine())
    assert [alert.entity for alert in run.alerts] == [HOST]
    assert sum(name.startswith("cases/host/") for name in run.engine.checkpoint().put) <= 50
