"""Seeded damage and seeded cuts: the cuts never matter, and nothing but `UsageError` is raised."""

import json
import os
import random

import pytest

from streamdet import UsageError
from support.decoding import CASES, FORMATS, collect, decode, decoder

EFFORT = 40 if os.environ.get("STREAMDET_LONG_TESTS") else 1
JUNK = [
    *(
        b"",
        b"-",
        b'"',
        b'""',
        b",",
        b"\t",
        b";",
        b"\n",
        b"\r",
        b"\0",
        b"\xff",
        b"\xef\xbb\xbf",
        b"#",
        b"\\",
        b" ",
    ),
    *(b"{", b"}", b"[", b":", b"NaN", b"1e999", b"9" * 40, b"0x1f", b"null", b"\\ud800", b"1,5", b"\xd9\xa3"),
    *(b"\nTotal", b"\n#fields\t", b"\n{}\n", b"\xc2\xa0", b"\x1c", b".0", b"+"),
]
ARGUS = b"StartTime,Dur,Proto,SrcAddr,Sport,DstAddr,Dport,State,TotBytes,SrcBytes\n" + b"".join(
    b"2026/03/02 10:0%d:07.25,0.5,tcp,192.0.2.1,0x10,2001:db8::%d,80,S_RA,90,60\n" % (n, n) for n in range(6)
)
FIREWALL = b"".join(
    b"Dec 31 10:00:0%d gw kernel: [UFW BLOCK] IN=eth0 OUT= SRC=192.0.2.1 DST=192.0.2.2 LEN=60 TTL=9 "
    b"PROTO=TCP SPT=80 DPT=4000%d ACK URGP=0\nJan  1 10:00:00 gw sshd[1]: Invalid user a from ::1\n" % (n, n)
    for n in range(3)
)
JOURNAL = b'{"__REALTIME_TIMESTAMP":"1772445600000000","_HOSTNAME":"gw","MESSAGE":[104,105]}\n' * 3
SEEDS = {"argus": ARGUS, "firewall": FIREWALL, "journal": JOURNAL} | {
    path.name: path.read_bytes().lstrip(b"\0").rstrip(b"\n") + b"\n" for path in sorted(CASES.iterdir())
}


def damaged(data, rng):
    lines = data.splitlines(keepends=True)
    data = bytearray(b"".join(lines + lines[1:] * (rng.choice([40, 40, 300]) // len(lines))))
    for _ in range(rng.randrange(30)):
        at = rng.randrange(len(data))
        data[at : at + rng.choice([0, 0, 1, 5])] = rng.choice(JUNK)
    return bytes(data)


def outcome(data, cuts=(), **settings):
    try:
        result = decode(data, cuts, **settings)
    except UsageError:
        return None
    json.dumps([result.records, result.fields, result.table], allow_nan=False, ensure_ascii=False).encode()
    lines = data.count(b"\n") + bool(data.rpartition(b"\n")[2].strip(b"\0"))
    assert len(result.records) + result.skipped + len(result.rejected) == lines
    return result


def check_cuts(name, seed):
    rng = random.Random(f"{name}{seed}")
    data = damaged(SEEDS[name], rng)
    whole = outcome(data)
    assert outcome(data, sorted(rng.sample(range(len(data)), rng.choice([3, 25])))) == whole
    return whole is not None


@pytest.mark.parametrize("name", SEEDS)
def test_any_cutting_of_a_damaged_log_gives_the_same_records(name):
    assert sum(check_cuts(name, seed) for seed in range(5 * EFFORT)) >= 3


@pytest.mark.parametrize("forced", [None, *FORMATS])
def test_arbitrary_bytes_are_accounted_for_or_refused(forced):
    rng = random.Random(forced or "")
    for _ in range(25 * EFFORT):
        pieces = rng.choices([*JUNK, b"\n", b"a", b"1", b'{"ts":1}', rng.randbytes(9)], k=rng.randrange(300))
        data = b"".join(pieces)
        assert outcome(data, range(1, len(data), 37), forced=forced) == outcome(data, forced=forced)


def resumed(data, cuts):
    """As if the process were killed at each cut, and began again from its checkpoint."""
    reader, parts, start = decoder(), [], 0
    for end in [*cuts, len(data)]:
        parts.append(reader.feed(data[start:end]))
        state = json.loads(json.dumps(reader.state(), allow_nan=False, sort_keys=True))
        reader, start = decoder(), end - state["pending_bytes"]
        reader.restore(state)
    parts += [reader.feed(data[start:]), reader.finish()]
    return collect(parts, reader.format_name)


@pytest.mark.parametrize("name", SEEDS)
def test_resuming_from_a_checkpoint_anywhere_gives_the_same_records(name):
    rng = random.Random(name)
    for data in (SEEDS[name], damaged(SEEDS[name], rng), damaged(SEEDS[name], rng)):
        if whole := outcome(data):
            assert resumed(data, sorted(rng.sample(range(len(data)), 8))) == whole


def test_a_checkpoint_inside_an_overlong_line_rejects_it_once():
    data = ARGUS + b"x" * (3 << 20) + b"\n" + ARGUS.partition(b"\n")[2]
    result = resumed(data, [1000, 2 << 20])
    assert (len(result.records), result.rejected) == (12, [(8, "line_too_long")])


def test_the_checkpoint_stays_at_the_last_whole_line():
    data, reader = (CASES / "unterminated-last-line.csv").read_bytes(), decoder()
    reader.feed(data)
    assert len(data) - reader.state()["pending_bytes"] == 125
