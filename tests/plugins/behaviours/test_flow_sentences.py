"""The sentence that an alert about a flow carries."""

from collections import defaultdict

import pytest

from streamdet._engine.features.flow_stories import tell_flow
from streamdet._text.amounts import size

FLOW = {"entity": "10.0.0.1", "src": "10.0.0.1", "dst": "10.0.0.9", "dst_port": 445, "proto": "tcp"}


def summary(values, usual=0.0, **fields):
    """`values` are the leading features, strongest first."""
    usuals = defaultdict(lambda: usual)
    return tell_flow(FLOW | fields, defaultdict(float, values), usuals, list(values)).summary


@pytest.mark.parametrize(
    ("entity", "who"), [("10.0.0.1", "10.0.0.1"), ("10.0.0.9", "10.0.0.1"), ("alice", "10.0.0.1 (alice)")]
)
def test_the_source_is_named_as_the_doer_whatever_the_entity_is(entity, who):
    text = summary({"closed_ports_on_host": 80}, entity=entity)
    assert text.startswith(f"{who} scanned 80 closed ports on 10.0.0.9")


@pytest.mark.parametrize(
    ("values", "fields", "words"),
    [
        ({"closed_ports_on_host": 1}, {}, "1 closed port on"),
        ({"dead_ends": 1}, {}, "1 host or port without"),
        ({"dead_hosts_on_port": 50}, {"dst_port": None, "proto": "icmp"}, "50 hosts with icmp without"),
        ({"dead_hosts_on_port": 50}, {"dst_port": None, "proto": None}, "50 hosts without"),
        ({"new_hosts_on_port": 50}, {"dst_port": None, "proto": None}, "tried 50 new hosts"),
        ({"port_rarity": 900, "new_hosts_on_port": 130}, {}, "tried port 445/tcp on 130 new hosts"),
        ({"port_rarity": 900, "new_hosts_on_port": 9}, {}, "1 time in 900 (usually more than 1 in 5)"),
    ],
)
def test_the_sentence_fits_the_flow(values, fields, words):
    assert words in summary(values, usual=4.3, **fields)


def test_a_size_takes_the_unit_that_it_rounds_to():
    assert [size(n) for n in (1, 999, 999_400, 999_600)] == ["1 byte", "999 bytes", "999 kB", "1 MB"]
