import ipaddress

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamdet._commands import synthetic
from streamdet._commands.synthetic import START, Flow
from streamdet._engine.features.sides import Sides, address_words
from streamdet.counting import Table, mix, touch
from streamdet.counting._keys import as_bytes, text_keys
from streamdet.counting._table import KEY
from support.engine import batches_of, features_for


def last_row(text):
    batches = batches_of(text)
    feature_set = features_for(batches[0])
    matrix = [feature_set.extract(batch).matrix for batch in batches][-1]
    assert np.isfinite(matrix).all()
    return {feature.name: value for feature, value in zip(feature_set.features, matrix[-1], strict=True)}


def sides(frame, home_nets):
    return Sides(home_nets).classify(
        *(address_words(as_bytes(frame[end])) for end in ("src", "dst")), *np.zeros((2, len(frame)), bool)
    )


def counts(flows):
    return {name: np.expm1(value) for name, value in last_row(flows).items()}


def test_a_sweep_and_a_port_scan_are_counted_apart():
    sweep = counts(synthetic.sweep(START, hosts=50, gap_s=0))
    assert [
        sweep[name] for name in ("new_hosts", "dead_hosts_on_port", "closed_ports_on_host")
    ] == pytest.approx([50, 50, 1])
    scan = counts(synthetic.port_scan(START, ports=50, gap_s=0))
    assert [
        scan[name] for name in ("new_hosts", "dead_hosts_on_port", "closed_ports_on_host")
    ] == pytest.approx([1, 1, 50])


def test_an_answer_cancels_a_miss_and_a_retry_is_not_a_new_one():
    misses = synthetic.sweep(START, hosts=20, gap_s=0)
    answers = [Flow(START, synthetic.SWEEPER, f"192.0.2.{n}", 3389, 1, 9, 9) for n in range(5)]
    assert counts(misses + misses + answers)["dead_hosts_on_port"] == pytest.approx(15)


def test_a_steady_count_is_the_number_in_ten_minutes():
    flows = [Flow(START + 3 * n, "10.0.0.1", "192.0.2.1", 443, 1, 9, 9) for n in range(2000)]
    assert counts(flows)["flows"] == pytest.approx(200, rel=0.01)


def test_a_table_fills_gaps_with_the_mean_and_gives_categories_their_rarity():
    rows = [f"{n % 2 * 10},red\n" for n in range(99)]
    row = last_row("size,colour\n" + "".join(rows) + ",blue\n")
    assert row["size"] == pytest.approx(5, abs=0.1)
    assert np.expm1(row["colour_rarity"]) == pytest.approx(100, rel=0.01)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.ip_addresses(), st.integers(0, 128), st.integers(0, 127), st.booleans())
def test_home_networks_agree_with_the_standard_library(address, prefix, flipped_bit, exploded):
    network = ipaddress.ip_network((address, prefix % (address.max_prefixlen + 1)), strict=False)
    other = type(address)(int(address) ^ 1 << flipped_bit % address.max_prefixlen)
    frame = pl.DataFrame(
        {"src": [address.exploded if exploded else str(address)], "dst": [str(other).upper()]}
    )
    src_inside, dst_inside, _ = sides(frame, [network])
    assert (src_inside[0], dst_inside[0]) == (True, other in network)


def test_a_site_on_public_addresses_is_worked_out_from_its_traffic():
    site, world = [f"198.18.3.{n % 9}" for n in range(100)], [f"{20 + n}.1.2.3" for n in range(100)]
    frame = pl.DataFrame({"src": site[:50] + world[50:], "dst": world[:50] + site[50:]})
    src_inside, dst_inside, _ = sides(frame, [])
    assert src_inside[1:].tolist() == [True] * 49 + [False] * 50
    assert dst_inside[1:].tolist() == [False] * 49 + [True] * 50


def test_a_flood_of_one_off_keys_does_not_evict_a_regular():
    table, regular = Table(64).rows, mix(-1, 0)
    for _ in range(5):
        touch(table, regular, 0.0)
    for n in range(5000):
        touch(table, mix(n, 0), n / 10)
    assert (table[:, KEY] > 0).all()
    assert touch(table, regular, 500.0)[1] == 500


def test_keys_depend_on_the_text_alone():
    keys = text_keys(pl.Series(["ab", "c", None, "é", "ab", "a", "bc"]))
    assert len(set(keys)) == 6
    assert keys[0] == keys[4] == text_keys(pl.Series(["ab"]))[0]
