"""Built-in behaviours keep the contract, and the checks catch others. Signs and offences have own tests."""

from random import Random

import numpy as np
import pytest

import streamdet
from streamdet._commands import synthetic
from streamdet._commands.synthetic import START, Flow
from streamdet.testing import check_behaviour, check_kind
from streamdet_plugins.behaviours import streamdet_behaviours
from support import logs
from support.logs import LATE, burst

RNG, HOST = Random(0), logs.DESKTOPS[0]
FLOWS = synthetic.sweep(START, hosts=20) + synthetic.upload(START) + synthetic.beacon(START, hours=1)
FLOWS += [
    *synthetic.password_guessing(START, tries=20),
    Flow(START, "192.0.2.1", HOST, 53, 1, 9, 9, proto="udp"),
]
FLOWS += [Flow(START, HOST, f"10.0.5.{n}", 445, 1, 9, 9) for n in range(20)]
LOOKUPS = logs.lookups(RNG, count=400, sites=2) + logs.generated_lookups(RNG, HOST)
LOOKUPS += [(time, who, name, "TXT", code) for time, who, name, _, code in logs.tunnel(RNG, HOST)]
LOOKUPS += [(LATE + n, HOST, f"{n}.2.0.192.in-addr.arpa", "PTR", "NOERROR") for n in range(30)]
REQUESTS = logs.requests(RNG, count=500, sites=2) + burst(HOST, LATE, 30, "GET", "/{}.php", 404, agent="odd")
REQUESTS += burst(HOST, LATE + 100, 40, "POST", "/login", 500) + burst(
    HOST, LATE + 200, 100, "GET", "/a{}", 200
)
REQUESTS += [row for n in range(20) for row in burst(f"10.0.2.{n}", LATE + 900 + n, 1, "GET", "/", 502)]
MESSAGES = logs.messages(RNG, 1200) + [(LATE + n, "kernel", "the disk is on fire") for n in range(60)]
LOGINS = [row for n in range(12) for row in logs.guesses("192.0.2.9", LATE + n, 1, f"user{n}")]
LOGINS += [row for n in range(20) for row in logs.guesses(f"203.0.113.{n}", LATE + n, 1)]
LOGINS += [(LATE + 99, "sshd", "Accepted password for bo from 192.0.2.9 port 5 ssh2")]
HTTP_COLUMNS = "ts id.orig_h host method uri status_code user_agent request_body_len response_body_len"
SAMPLES = {
    "flow": synthetic.zeek_log(FLOWS),
    "dns": logs.zeek_dns(LOOKUPS),
    "http": logs.zeek_tsv("http", HTTP_COLUMNS.split(), [(*row, 10**6, 10**6) for row in REQUESTS]),
    "tls": logs.zeek_tsv(
        "ssl", ["ts", "id.orig_h", "established"], [(LATE + n, HOST, "F") for n in range(30)]
    ),
    "syslog": logs.syslog(MESSAGES),
    "login": logs.syslog(LOGINS),
}


@pytest.mark.parametrize(
    "cls",
    [one for one in streamdet_behaviours() if not issubclass(one, streamdet.Sign | streamdet.Offence)],
    ids=lambda cls: cls.name,
)
def test_each_built_in_passes(cls):
    assert check_behaviour(cls, next(SAMPLES[kind] for kind in cls.kinds if kind in SAMPLES))


class Long(streamdet.Behaviour):
    name, kinds, says = "long", ("dns",), "{who} asked for {name}"

    def measure(self, records):
        return records.text("name").str.len_chars()


class OwnMemory(Long):
    seen = 0

    def measure(self, records):
        self.seen += len(records)
        return np.arange(self.seen - len(records), self.seen)


@pytest.mark.parametrize(
    ("members", "words"),
    [
        ({"kinds": ()}, "reads no records"),
        ({"kinds": "tls"}, "Its kinds are: dns"),
        ({"says": ""}, "no sentence"),
        ({"says": "{who} asked for {nmae}"}, "a field that the record lacks"),
        ({"says": "{who} asked for {name:bytes}"}, "could not tell what it saw"),
        ({"stage": "exfiltration"}, "none of discovery"),
        ({"technique": "1071"}, "like T1046"),
        ({"tolerated": 1000}, "measured nothing"),
        ({"measure": lambda self, records: np.arange(len(records))}, "how the log is cut"),
        ({"measure": OwnMemory.measure, "seen": 0}, "after a restart"),
        (
            {"measure": lambda self, records: [ord(name[0]) for name in records.text("name")]},
            "lack its fields",
        ),
    ],
)
def test_a_faulty_behaviour_is_told_what_is_wrong(members, words):
    with pytest.raises(AssertionError, match=words):
        check_behaviour(type("Faulty", (Long,), members), SAMPLES["dns"])


class Reverse(streamdet.Sign):
    name, kinds, says, tolerated = "reverse", "dns", "{who} looked up {value} addresses {when}", 3
    asked = streamdet.Tally("1h")

    def measure(self, records):
        wanted = records.matches("name", r"\.arpa$")
        return self.asked.add(records, records.entities, wanted).where(wanted)


REVERSE_LOOKUPS = logs.zeek_dns(LOOKUPS[-30:])


def test_a_sign_is_told_at_its_strongest():
    # A sign is told anew each time that its fading count doubles: at the 4th, 9th and 19th of the 30.
    assert check_behaviour(Reverse, REVERSE_LOOKUPS) == f"{HOST} looked up 19 addresses in 18 s"


@pytest.mark.parametrize(
    ("members", "words"),
    [
        ({"prior": 0}, "share of hosts' days"),
        ({"tolerated": 1000}, "no record of the sample shows it"),
        ({"says": "{who} asked {peer}"}, "a field that the record lacks"),
        ({"prior_of": lambda self, record: record["nmae"]}, "KeyError"),
        ({"host": lambda self, records: records.text("scr")}, 'Did you mean "src"'),
        ({"rated_by": "nmae"}, 'Did you mean "name"'),
        ({"measure": lambda self, records: np.arange(len(records))}, "how the log is cut"),
        ({"measure": OwnMemory.measure, "seen": 0}, "after a restart"),
    ],
)
def test_a_faulty_sign_is_told_what_is_wrong(members, words):
    with pytest.raises(AssertionError, match=words):
        check_behaviour(type("Faulty", (Reverse,), members), REVERSE_LOOKUPS)


class Print(streamdet.Kind):
    name, logs, fields = "print_job", ("printer",), ("title",)


def test_a_kind_must_find_its_log_and_its_fields():
    def sample(log, column):
        return logs.zeek_tsv(log, ["ts", "id.orig_h", column], [(LATE, HOST, "plan")])

    check_kind(Print, sample("printer", "title"))
    with pytest.raises(AssertionError, match="Is `logs` right"):
        check_kind(Print, sample("plotter", "title"))
    with pytest.raises(AssertionError, match="no record has the field title"):
        check_kind(Print, sample("printer", "subject"))
