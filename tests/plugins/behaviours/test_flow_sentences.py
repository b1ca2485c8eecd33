"""The sentence that an alert about a flow carries."""

import numpy as np
import pytest

from streamdet._engine.features.stories import Narrator
from streamdet._text.amounts import size
from support.engine import batches_of, features_for


def summary(leading, flows, **roles):
    """For the last of some flows, each `dst,port,proto,state`. Every feature is usually 4.3."""
    rows = (f"{1772438400 + n},10.0.0.1,alice,{flow}\n" for n, flow in enumerate(flows))
    (batch,) = batches_of("ts,src_ip,who,dst_ip,dst_port,proto,conn_state\n" + "".join(rows), **roles)
    features = features_for(batch)
    rows, usual = features.extract(batch), np.full(len(features.names), np.log1p(4.3))
    narrator = Narrator(features, batch, rows, len(batch) - 1, rows.matrix[-1], usual)
    return narrator.tell([features.names.index(name) for name in leading]).summary


def sweep(hosts, port="445", proto="tcp", state="S0"):
    return [f"10.0.1.{n},{port},{proto},{state}" for n in range(hosts)]


OTHERS = [f"10.0.2.{n},{1000 + n},tcp,SF" for n in range(99)]


@pytest.mark.parametrize(
    ("entity", "who"), [("src_ip", "10.0.0.1"), ("dst_ip", "10.0.0.1"), ("who", "10.0.0.1 (alice)")]
)
def test_the_source_is_named_as_the_doer_whatever_the_entity_is(entity, who):
    text = summary(["closed_ports_on_host"], [f"10.0.0.9,{n + 1},tcp,S0" for n in range(80)], entity=entity)
    assert text.startswith(f"{who} scanned 80 closed ports on 10.0.0.9 in 79 s")


@pytest.mark.parametrize(
    ("leading", "flows", "words"),
    [
        (["closed_ports_on_host"], sweep(1), "scanned 1 closed port on 10.0.1.0"),
        (["dead_ends"], sweep(1), "1 host or port without"),
        (["dead_hosts_on_port"], sweep(50, "", "icmp"), "50 hosts with icmp without"),
        (["dead_hosts_on_port"], sweep(50, "", ""), "50 hosts without"),
        (["new_hosts_on_port"], sweep(50, "", ""), "tried 50 new hosts"),
        (["new_hosts_on_port"], sweep(130), "scanned 130 hosts for port 445/tcp"),
        (
            ["port_rarity", "new_hosts_on_port"],
            OTHERS + sweep(130, state="SF"),
            "tried port 445/tcp on 130 new hosts",
        ),
        (["port_rarity", "new_hosts_on_port"], OTHERS + sweep(9), "1 time in 100 (usually more than 1 in 5)"),
        (["flows"], sweep(50), "made about 48 connections in 10 min (usually no more than 5 in 10 min)"),
    ],
)
def test_the_sentence_fits_the_flow(leading, flows, words):
    assert words in summary(leading, flows)


def test_a_size_takes_the_unit_that_it_rounds_to():
    assert [size(n) for n in (1, 999, 999_400, 999_600)] == ["1 byte", "999 bytes", "999 kB", "1 MB"]
