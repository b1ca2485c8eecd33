"""Message parsers, as another package would write them."""

import json

import pytest

import streamdet
from streamdet.testing import check_message
from support.decoding import T0, decode, decoder
from support.plugins import registry_with
from support.sources import append
from support.tutorials import TUNNELLER, dnsmasq_lines, documented, from_the_docs

HEAD = "2026-03-02T10:00:00Z gw "
QUERY = "dnsmasq[8]: query[A] Example.com from 10.0.0.2"
GUESS = "sshd[12]: Failed password for root from 203.0.113.1 port 5 ssh2"
PACKET = "kernel: IN=eth0 OUT= SRC=203.0.113.1 DST=10.0.0.1 LEN=40 PROTO=TCP SPT=50000 DPT=22 SYN"
FILTERED = (
    "filterlog[9]: 5,,,1,em0,match,block,in,4,0x0,,64,1,0,DF,6,tcp,60,203.0.113.7,10.0.0.1,50000,23,0,S"
)
REQUEST = 'nginx: 10.0.0.1 - - [02/Mar/2026:10:00:00 +0000] "GET /a HTTP/1.1" 404 5 "-" "curl"'


Queries, Filterlog = from_the_docs("Queries"), from_the_docs("Filterlog")


def log_of(*messages):
    return "".join(f"{HEAD}{message}\n" for message in messages)


def parser(**members):
    return type("Mine", (streamdet.MessageParser,), {"name": "mine", **members})


def test_a_parser_takes_its_program_s_messages_and_the_others_stay_plain():
    log = log_of(QUERY, "dnsmasq[8]: started", QUERY.replace("dnsmasq", "web"))
    result = decode(log, registry=registry_with(Queries))
    assert result.kinds == ["dns", "syslog", "syslog"]
    ends = {"entity": "10.0.0.2", "src": "10.0.0.2"}
    assert result.filled[0] == {"time": T0, **ends, "name": "example.com", "query_type": "A"}
    assert (result.records[0]["host"], result.records[0]["name"]) == ("gw", "Example.com")
    assert result.fields[1:] == decode(log).fields[1:]


def test_the_journal_s_messages_go_to_the_same_parsers():
    entry = {"__REALTIME_TIMESTAMP": f"{T0}000000", "_COMM": "dnsmasq", "MESSAGE": QUERY.partition(": ")[2]}
    registry = registry_with(Queries)
    assert (
        decode(json.dumps(entry), registry=registry).filled == decode(log_of(QUERY), registry=registry).filled
    )


def test_a_user_s_parser_comes_before_the_built_in_ones():
    mine = parser(program="ssh*", pattern={r"for root from (?P<src>\S+)": {"login": "refused_user"}})
    result = decode(log_of(GUESS, GUESS.replace("root", "ann")), registry=registry_with(mine))
    assert result.column("login") == ["refused_user", "bad_password"]
    assert result.column("entity") == ["203.0.113.1"] * 2


def test_parsers_of_one_kind_share_a_batch_however_the_stream_is_cut():
    log, registry = log_of(FILTERED, PACKET, GUESS, FILTERED, REQUEST) * 10, registry_with(Filterlog)
    packets, _, _ = decoder(registry=registry).feed(log.encode()).batches
    assert packets.lines.tolist()[:4] == [1, 2, 4, 6]
    assert packets.fields["dst_port", "failed"].rows()[:3] == [(23, True), (22, True), (23, True)]
    assert [packets.record(at)["program"] for at in range(3)] == ["filterlog", "kernel", "filterlog"]
    assert decode(log, range(1, len(log), 97), registry=registry) == decode(log, registry=registry)


def _read(self, text):
    return {"user": text.split()[1]}


def _read_many(self, rows):
    return {"user": rows["text"].str.split(" ").list.get(1)}


@pytest.mark.parametrize("method", [{"read": _read}, {"read_many": _read_many}])
def test_a_parser_that_raises_costs_only_that_line_and_is_named_once(caplog, method):
    log = log_of(*["app: hello ann"] * 20, "app: short", GUESS, "app: hello bob", "app: short")
    result = decode(log, registry=registry_with(parser(program="app", fields=("user",), **method)))
    assert result.column("user")[19:] == ["ann", None, "root", "bob", None]
    (message,) = caplog.messages
    assert message.startswith('message parser "mine" raised ')
    assert "at its line" in message


@pytest.mark.parametrize(
    ("members", "problem"),
    [
        ({"pattern": "(?P<src>a"}, "is not valid: unclosed group"),
        ({"pattern": "(?<=a)b"}, "look-around"),
        ({"pattern": ("a", {"failed": True})}, "`pattern` should be"),
        ({}, "no `pattern`"),
        ({"read": _read}, "no `fields`"),
        ({"pattern": "(?P<a>.)", "fields": {"src": "b"}}, 'no pattern has a group for the field "src"'),
        ({"pattern": ".", "__init__": lambda *_: 1 / 0}, "ZeroDivisionError"),
    ],
)
def test_a_parser_that_cannot_work_is_named_and_left_out(caplog, members, problem):
    assert decode(log_of(GUESS), registry=registry_with(parser(**members))) == decode(log_of(GUESS))
    (message,) = caplog.messages
    assert "is left out" in message
    assert problem in message
    with pytest.raises(AssertionError, match="Mine: "):
        check_message(parser(**members), log_of(GUESS))


def test_a_misspelt_kind_is_named_once(caplog):
    registry = registry_with(
        type("Badges", (streamdet.Kind,), {"name": "badges"}), parser(kind="badge", pattern=".")
    )
    decoder(registry=registry), decoder(registry=registry)
    (message,) = caplog.messages
    assert 'unknown kind "badge". Did you mean "badges"?' in message


def test_a_parser_takes_options_and_can_be_switched_off(cli, tmp_path):
    (log := tmp_path / "log").write_text(log_of(GUESS, PACKET, "app: hello"))
    (plugin := tmp_path / "mine.py").write_text(
        "import streamdet\n"
        "class Mine(streamdet.MessageParser):\n"
        "    name, program, fields = 'mine', 'app', ('user',)\n"
        "    class Options(streamdet.Options):\n"
        "        user: str = 'nobody'\n"
        "    def read(self, text): return {'user': self.options.user}\n"
    )

    def users(setting):
        rows = cli("inspect", log, "--records", "--plugin", plugin, "--set", f"messages.{setting}").rows
        return [row.get("user") for row in rows]

    assert users("mine.user=ann") == ["root", None, "ann"]
    assert users("mine.enabled=false") == ["root", None, None]
    assert users("logins.enabled=false") == [None, None, "nobody"]


def test_a_parser_in_one_file_finds_an_attack_across_a_restart(cli, tmp_path):
    (plugin := tmp_path / "queries.py").write_text(documented("Queries"))
    log, lines = tmp_path / "dns.log", dnsmasq_lines()
    watch = ("watch", log, "--from-start", "--once", "--state", tmp_path / "state", "--plugin", plugin)
    log.write_text("".join(lines[:2450]))
    assert cli(*watch).rows == []
    # Too few to warm up on, so an alert shows that what was learned has been kept.
    append(log, "".join(lines[2450:2690]).encode())
    assert {alert["entity"] for alert in cli(*watch).rows} == {TUNNELLER}
    assert cli("status", "--state", tmp_path / "state", "--json").rows[0]["good"] == 2690


def test_built_in_parsers_pass_their_check(registry):
    samples = {
        **{"packets": PACKET, "web_requests": REQUEST},
        "mail_logins": "dovecot: imap-login: Login: user=<ana>, method=PLAIN, rip=192.0.2.1, lip=10.0.0.1",
        "ftp_logins": 'vsftpd[3]: [ana] OK LOGIN: Client "192.0.2.2"',
        "accounts": "usermod[4]: add 'ana' to group 'sudo'",
        "logins": GUESS,
    }
    found = {name: check_message(registry.messages[name], log_of(line)) for name, line in samples.items()}
    assert [fields["entity"] for (fields,) in found.values()] == [
        *("203.0.113.1", "10.0.0.1", "192.0.2.1", "192.0.2.2", "gw", "203.0.113.1")
    ]


@pytest.mark.parametrize(
    ("cls", "sample", "problem"),
    [
        (Queries, log_of(QUERY, GUESS), "read nothing from line 2 .* program is 'sshd'"),
        (Queries, "query[A] a.test from 10.0.0.1", "line 1 of the sample was rejected"),
        (parser(fields=("user",), read=_read), log_of("app: hello ann"), "its code raised IndexError"),
        (parser(pattern="(?P<user>h)", record=lambda *_: {"a": {1}}), log_of("app: hello"), "as JSON"),
    ],
)
def test_the_check_says_what_is_wrong(cls, sample, problem):
    with pytest.raises(AssertionError, match=problem):
        check_message(cls, sample)
