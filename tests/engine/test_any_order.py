"""For any interleaving and chunking of several logs, and restarts anywhere, the same incidents come out.

The same means: about the same hosts, as many times. Ids, figures, and which log is first to tell, may differ.
It holds on these conditions:

- Each log keeps its own order, and none is more than three hours behind another.
- No pause in a host's doings is as near as that to the calm that ends an incident.
- Each attack is clearly past the bar and nothing else is near it, as a restart refits the models.
- The budget is not used up, as it goes to whichever comes first.
"""

import os
from collections import defaultdict
from functools import cache
from random import Random

import numpy as np
import pytest

from streamdet._commands import synthetic
from streamdet._commands.synthetic import HOUR, START
from streamdet._daemon.input.batches import sliced
from streamdet._engine.clock import times_of
from support import logs
from support.engine import batches_of, new_engine, restarted

HOURS = 16
SEEDS = range(60 if os.environ.get("STREAMDET_LONG_TESTS") else 2)
SETTINGS = {"detectors": ["tail", "scan", "beacon"]}
TWICE, IN_TWO_LOGS, CASE, OUTSIDER = "10.0.7.1", "10.0.7.2", "10.0.7.3", "203.0.113.5"
OUTBREAK = ("10.0.8.1", "10.0.8.2", "10.0.8.3", "10.0.8.4")


@cache
def whole_logs():
    rng = Random(0)

    def moments(count):
        return [START + rng.random() * HOURS * HOUR for _ in range(count)]

    flows = synthetic.ordinary(hours=HOURS, hosts=4)
    flows += synthetic.port_scan(START + 3 * HOUR, src=TWICE, ports=200)
    flows += synthetic.port_scan(START + 13 * HOUR, src=TWICE, ports=200)
    flows += synthetic.beacon(START + 4 * HOUR, hours=8)
    flows += synthetic.password_guessing(START + 6 * HOUR, src=IN_TWO_LOGS)
    for number, host in enumerate(OUTBREAK):
        flows += synthetic.sweep(START + (9 + number / 2) * HOUR, src=host, hosts=150)
    lookups = [
        (at, rng.choice(logs.DESKTOPS), f"www.site{rng.randrange(20)}.example") for at in moments(4000)
    ]
    for at, host in ((6.1, IN_TWO_LOGS), (4, CASE), (13, CASE)):
        names = (f"{logs.gibberish(rng, 50)}.burrow{host[-1]}.example" for _ in range(80))
        lookups += [(START + at * HOUR + n, host, name) for n, name in enumerate(names)]
    logins = [(at, f"Accepted publickey for ana from 10.0.1.{rng.randrange(9)}") for at in moments(600)]
    logins += [(START + 2 * HOUR + 30 * n, f"Failed password for root from {OUTSIDER}") for n in range(1200)]
    texts = (
        synthetic.zeek_log(flows),
        logs.zeek_dns([(*row, "A", "NOERROR") for row in lookups]),
        "".join(f"{logs.stamp(at)} web sshd[1]: {text} port 5000 ssh2\n" for at, text in sorted(logins)),
    )
    return [batch for text in texts for batch in batches_of(text)]


def interleaved(rng, lag_s):
    """Chunks of each log, of random sizes, that end at most `lag_s` after the earliest unread record."""
    left = {number: (batch, np.fmax.accumulate(times_of(batch))) for number, batch in enumerate(whole_logs())}
    while left:
        limit = min(times[0] for _, times in left.values()) + lag_s
        batch, times = left[number := rng.choice([n for n, (_, times) in left.items() if times[0] <= limit])]
        size = int(times.searchsorted(limit, "right"))
        size = rng.choice([size, size, rng.randint(1, size)])
        yield sliced(batch, 0, size)
        left[number] = sliced(batch, size), times[size:]
        if size == len(batch):
            del left[number]


def incidents(chunks, restarts=()):
    engine, saved, hosts = new_engine(**SETTINGS), {}, defaultdict(set)
    for number, chunk in enumerate(chunks):
        if number in restarts:
            engine = restarted(engine, saved, **SETTINGS)
        for alert in engine.process([chunk]).alerts:
            hosts[alert.incident] |= {alert.entity, *alert.hosts}
    return sorted(tuple(sorted(one)) for one in hosts.values())


@pytest.mark.parametrize("seed", SEEDS)
def test_the_same_incidents_come_out(seed):
    chunks = list(interleaved(rng := Random(seed), (1.5, 3)[seed % 2] * HOUR))
    expected = [(synthetic.BEACON_HOST,), (TWICE,), (TWICE,), (IN_TWO_LOGS,), (CASE,), OUTBREAK, (OUTSIDER,)]
    assert incidents(chunks, rng.sample(range(1, len(chunks)), 3)) == expected
