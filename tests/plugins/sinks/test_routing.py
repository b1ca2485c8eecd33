import json

import pytest

import streamdet
from streamdet._daemon.output.route import Route
from support.state import alert

ALERTS = {
    "scan": alert("1", behaviour="scan", entity="10.1.0.5", side="inside", grade="high"),
    "guess": alert("2", behaviour="password_guessing", entity="203.0.113.9", side="outside", grade="low"),
    "v6": alert("3", behaviour="scan", entity="2001:db8:1:2::/64", side="outside", grade="medium"),
    "outbreak": alert(
        "4",
        behaviour="beacon",
        entity="10.2.0.1",
        hosts=["10.2.0.1", "10.1.0.7"],
        side="inside",
        grade="critical",
    ),
    "named": alert("5", behaviour="new_account", entity="web1", grade="high"),
    "digest": alert("6", behaviour="digest", entity=None, grade="low"),
}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("behaviour=scan", "scan v6"),
        ("behaviour=Password Guessing, digest", "guess digest"),
        ("behaviour=beacon&behaviour=new-account&", "outbreak named"),
        ("behaviour=!digest,-scan", "guess outbreak named"),
        ("side=Outside", "guess v6"),
        ("side=!outside", "scan outbreak named digest"),
        ("network=10.1.0.0/16", "scan outbreak"),
        ("network=203.0.113.9 2001:db8::/32", "guess v6"),
        ("network=2001:db8:1:2::7", "v6"),
        ("network=10.0.0.0/8,!10.1.0.0/16", "outbreak"),
        ("network=!10.0.0.0/8", "guess v6 named digest"),
        ("side=inside&min-severity=critical", "outbreak"),
        ({"behaviour": ["scan", "beacon"], "side": "inside", "network": ["10.2.0.0/16"]}, "outbreak"),
    ],
)
def test_a_sink_gets_what_all_its_filters_take(deliver, tmp_path, caplog, options, expected):
    path = tmp_path / "out"
    deliver(
        {"to": str(path), **options} if isinstance(options, dict) else f"{path}#{options}", *ALERTS.values()
    )
    got = [json.loads(line)["id"] for line in path.read_text().splitlines()]
    assert got == [ALERTS[name].id for name in expected.split()]
    assert not caplog.records


def test_a_table_filters_all_sinks_of_a_kind(outputs, tmp_path):
    made = outputs(f"{tmp_path}/a", f"{tmp_path}/b#side=outside", "-", sinks={"file": {"side": ["inside"]}})
    assert [queue.destination.wants(ALERTS["guess"]) for queue in made.queues] == [False, True, True]


@pytest.mark.parametrize(
    ("sink", "words"),
    [
        ("-#side=insde", 'side: "insde" is not a side. Did you mean "inside"?\n'),
        ("-#network=10.0.0.0/33", 'network: "10.0.0.0/33" is not an address or a network'),
        ("-#behaviour=", "behaviour: is empty"),
        ("-#behavior=scan", 'Did you mean "behaviour"?'),
        ("out#side=inside#behaviour=scan", "side: options follow one #"),
        ("out?side=inside", "side: options follow one #"),
        ("out#side", "side: options follow one #"),
    ],
)
def test_a_mistake_in_a_filter_is_refused(cli, sink, words):
    result = cli("validate", f"--sink={sink}")
    assert result.status == 2
    assert words in result.err


def test_an_unknown_behaviour_gets_a_warning_and_a_suggestion(cli):
    result = cli("validate", "--sink=-#behaviour=becon,failed_logins&side=inside")
    assert result.status == 0
    assert 'no alert is known as "becon". Did you mean "beacon"?' in result.err
    assert 'Its alerts say "password_guessing"' in result.err
    assert "(low and above; behaviour becon,failed_logins; side inside)" in result.err


def test_a_plugin_has_the_filters_unless_it_has_such_an_option_itself():
    class Chat(streamdet.Sink):
        class Options(streamdet.Options):
            network: str = "libera"

    route = Route.of(Chat.Options(network="oftc", side="inside"), "low")
    assert [route.takes(ALERTS[name]) for name in ("scan", "guess")] == [True, False]
