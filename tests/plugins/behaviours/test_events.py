"""What the feature sets of lookups, requests and messages promise."""

import json
import random
from random import Random

import numpy as np
import polars as pl
import pytest
from drain3.drain import Drain

from streamdet_plugins.behaviours.syslog.miner import Miner
from streamdet_plugins.behaviours.syslog.templates import Templates
from streamdet_plugins.kinds.registered import domains_of
from support import logs
from support.decoding import decoder
from support.engine import features_for

RNG = Random(0)
PROBES = logs.burst("10.0.1.10", logs.LATE, 50, "GET", "/{}.php", 404)
LOGS = {
    "dns": logs.zeek_dns(logs.lookups(RNG, count=300) + logs.tunnel(RNG, "10.0.1.10")),
    "http": logs.zeek_http(logs.requests(RNG, count=300) + PROBES),
    "tls": logs.eve_tls(logs.lookups(RNG, count=300) + logs.generated_lookups(RNG, "10.0.1.10")),
    "access": logs.combined(logs.site_requests(RNG, 50) + PROBES),
    "syslog": logs.syslog(
        [
            *logs.messages(RNG, 1500),
            *logs.guesses("192.0.2.9", logs.LATE, 30),
            *(row for n in range(9) for row in logs.guesses("192.0.2.8", logs.LATE + n, 1, f"user{n}")),
            (logs.LATE, "new", "news"),
        ]
    ),
}


LOGS["login"] = LOGS["syslog"]


def matrix_of(kind, log, cuts):
    reader, edges = decoder(), [0, *cuts, len(log)]
    parts = [reader.feed(log[start:end].encode()) for start, end in zip(edges, edges[1:], strict=False)]  # noqa: RUF007
    batches = [
        batch for parsed in (*parts, reader.finish()) for batch in parsed.batches if batch.kind == kind
    ]
    features = features_for(batches[0])
    return np.concatenate([features.extract(batch).matrix for batch in batches])


@pytest.mark.parametrize("kind", LOGS)
def test_features_do_not_depend_on_the_batches(kind):
    log = LOGS[kind]
    whole = matrix_of(kind, log, [])
    assert np.isfinite(whole).all()
    assert whole.any(axis=0).sum() >= (1 if kind == "syslog" else 2)
    assert np.array_equal(whole, matrix_of(kind, log, sorted(Random(kind).sample(range(len(log)), 30))))


def test_a_domain_is_what_its_owner_registered():
    names = [
        "a.b.example.org",
        "www.shop.co.uk",
        "printer.local",
        "1.2.0.192.in-addr.arpa",
        "192.0.2.1",
        "wpad",
    ]
    assert domains_of(pl.Series(names)).to_list() == ["example.org", "shop.co.uk", "", "", "", ""]


def test_each_customer_of_a_shared_domain_is_a_domain():
    names = [
        "a.one.duckdns.org",
        "two.duckdns.org",
        "x.y.workers.dev",
        "duckdns.org",
        "a.b.c.d.e.f.g.h.example.com",
    ]
    expected = ["one.duckdns.org", "two.duckdns.org", "y.workers.dev", "duckdns.org", "example.com"]
    assert domains_of(pl.Series(names)).to_list() == expected


def numbers(templates, *messages):
    return templates.numbers(pl.Series(["app"] * len(messages)), pl.Series(messages), np.zeros(len(messages)))


def test_messages_share_a_template_whatever_their_values_also_after_a_restore():
    first, second = Templates(), Templates()
    before = numbers(first, "lease 17 given to ana", "disk is full", "lease 9 given to bo", "disk is full")
    second.restore(json.loads(json.dumps(first.state())))
    assert [*before, *numbers(second, "lease 3 given to cy", "fan has stopped")] == [1, 2, 1, 2, 1, 3]


def random_messages(count, letters, word_length):
    rng = random.Random(1)
    return [" ".join("".join(rng.choices(letters, k=word_length)) for _ in range(8)) for _ in range(count)]


def test_within_its_limits_the_miner_groups_as_drain_does():
    miner, drain = Miner(), Drain(sim_th=0.5)
    messages = random_messages(400, "abcde", 1)
    assert [*map(miner.number_of, messages)] == [drain.add_log_message(one)[0].cluster_id for one in messages]


def test_a_flood_of_distinct_messages_evicts_itself_and_is_counted():
    templates, usual = Templates(), "the lease of the printer went to {}"
    numbers(templates, usual.format("ana"), usual.format("bo"), *random_messages(1000, "abcdefgh", 6))
    assert (len(templates.state()["clusters"]), templates.take_evictions()) == (128, 1001 - 128)
    assert numbers(templates, usual.format("cy")) == [1]
