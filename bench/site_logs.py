"""Made-up days in the logs of an ordinary site, and how fast each is parsed: `python -m bench.site_logs`."""

from __future__ import annotations

import json
import random
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import streamdet
from streamdet._daemon.input.decoder import Decoder
from streamdet._daemon.plugins.registry import Registry
from streamdet._daemon.plugins.requests import requests_of

START = 1772445600
ATTACKER = {"firewall": "10.0.0.66", "dns": "10.0.0.66", "http": "10.0.0.66"}
OUTSIDER = "203.0.113.66"
AGENT = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"


@dataclass(frozen=True)
class Event:
    at: float
    src: str
    dst: str = "198.51.100.7"
    sport: int = 50000
    dport: int = 443
    name: str = "www.example.com"
    path: str = "/"
    user: str = "ann"
    bad: bool = False

    def when(self, layout: str = "%Y-%m-%dT%H:%M:%SZ") -> str:
        return datetime.fromtimestamp(self.at, UTC).strftime(layout)

    def say(self, good: object, bad: object) -> object:
        return bad if self.bad else good


def pf(e: Event) -> str:
    return (
        f"{e.when()} fw filterlog[71]: 4,,,1000000103,em1,match,{e.say('pass', 'block')},in,4,0x0,,64,7,0,DF,"
        f"6,tcp,60,{e.src},{e.dst},{e.sport},{e.dport},0,S,1234567,,64240,,mss;sackOK;TS;nop;wscale"
    )


def fortigate(e: Event) -> str:
    return (
        f'<189>{e.when("date=%Y-%m-%d time=%H:%M:%S")} devname="fw" eventtime={e.at:.0f}000000000 tz="+0000" '
        f'logid="0000000013" type="traffic" subtype="forward" srcip={e.src} srcport={e.sport} srcintf="lan" '
        f'dstip={e.dst} dstport={e.dport} dstcountry="United States" proto=6 '
        f'action="{e.say("close", "deny")}" '
        f"policyid=1 duration=2 sentbyte=900 rcvdbyte={e.say(4000, 0)} sentpkt=9 rcvdpkt=8"
    )


def cef(e: Event) -> str:
    return (
        f"CEF:0|Maker|Wall|1|100|traffic|3|rt={e.at:.0f}000 src={e.src} spt={e.sport} dst={e.dst} "
        f"dpt={e.dport} proto=TCP act={e.say('Accept', 'Drop')} msg=rule one"
    )


def mikrotik(e: Event) -> str:
    return (
        f"{e.when()} gw firewall,info {e.say('accept', 'drop')} forward: in:lan out:wan, "
        f"connection-state:new "
        f"proto TCP (SYN), {e.src}:{e.sport}->{e.dst}:{e.dport}, len 60"
    )


def asa(e: Event) -> str:
    src, dst = f"{e.src}/{e.sport}", f"{e.dst}/{e.dport}"
    built = f"6-302013: Built outbound TCP connection 9 for outside:{dst} ({dst}) to inside:{src} ({src})"
    denied = f'4-106023: Deny tcp src inside:{src} dst outside:{dst} by access-group "in" [0x0, 0x0]'
    return f"<166>{e.when('%b %d %Y %H:%M:%S')}: %ASA-{e.say(built, denied)}"


def palo_alto(e: Event) -> str:
    at = e.when("%Y/%m/%d %H:%M:%S")
    return (
        f"<14>{e.when('%b %d %H:%M:%S')} pa 1,{at},0001,TRAFFIC,{e.say('end', 'drop')},2561,"
        f"{at},{e.src},{e.dst},"
        f"0.0.0.0,0.0.0.0,web,,,ssl,vsys1,trust,untrust,ae1,ae2,default,{at},7,1,{e.sport},{e.dport},0,0,0x0,"
        f"tcp,{e.say('allow', 'deny')},4900,900,{e.say(4000, 0)},17,{at},2,any,0,1,0x0,,,0,9,8,tcp-fin"
    )


def ulogd(e: Event) -> str:
    ends = {"src_ip": e.src, "dest_ip": e.dst, "src_port": e.sport, "dest_port": e.dport, "ip.protocol": 6}
    return json.dumps({"timestamp": e.when(), "oob.in": "lan", "oob.prefix": e.say("accept", "drop")} | ends)


def dnsmasq(e: Event) -> str:
    said = (f"query[A] {e.name} from {e.src}", f"forwarded {e.name} to 192.0.2.53")
    lines = (*said, f"reply {e.name} is {e.say(e.dst, 'NXDOMAIN')}")
    return "\n".join(f"{e.when('%b %d %H:%M:%S')} dnsmasq[61]: {line}" for line in lines)


def unbound(e: Event) -> str:
    return f"[{e.at:.0f}] unbound[6:0] info: {e.src} {e.name}. A IN {e.say('NOERROR', 'NXDOMAIN')} 0.01 0 60"


def bind(e: Event) -> str:
    return (
        f"{e.when('%d-%b-%Y %H:%M:%S')}.000 queries: info: client @0x7f10 {e.src}#{e.sport} ({e.name}): "
        f"query: {e.name} IN A +E(0)K (10.0.0.1)"
    )


def adguard(e: Event) -> str:
    answer = e.say("AAGBgAABAAEAAAAA", "AAGBgwABAAAAAAAA")
    return json.dumps({"T": e.when(), "QH": e.name, "QT": "A", "Answer": answer, "IP": e.src, "Result": {}})


def haproxy(e: Event) -> str:
    return (
        f"{e.src}:{e.sport} [{e.when('%d/%b/%Y:%H:%M:%S')}.000] www~ app/one 0/0/1/5/6 {e.say(200, 404)} 900 "
        f'- - ---- 1/1/0/0/0 0/0 "GET {e.path} HTTP/1.1"'
    )


def proxy_manager(e: Event) -> str:
    return (
        f"[{e.when('%d/%b/%Y:%H:%M:%S')} +0000] - {e.say('200 200', '404 404')} - GET https example.org "
        f'"{e.path}" [Client {e.src}] [Length 900] [Gzip -] [Sent-to 10.0.0.8] "{AGENT}" "-"'
    )


def balancer(e: Event) -> str:
    return (
        f"h2 {e.when()} app/web/01 {e.src}:{e.sport} 10.0.0.8:80 0.001 0.005 0.000 "
        f"{e.say('200 200', '404 404')} "
        f'300 900 "GET https://example.org:443{e.path} HTTP/2.0" "{AGENT}" '
        f'TLS_AES_128_GCM_SHA256 TLSv1.3 - "-"'
    )


def squid(e: Event) -> str:
    return (
        f"{e.at:.3f}     45 {e.src} TCP_MISS/{e.say(200, 404)} 900 GET http://{e.name}{e.path} - "
        f"HIER_DIRECT/{e.dst} text/html"
    )


def dovecot(e: Event) -> str:
    said = e.say("Login", "Disconnected: Connection closed (auth failed, 1 attempts in 2 secs)")
    return (
        f"{e.when('%b %d %H:%M:%S')} imap-login: Info: {said}: user=<{e.user}>, "
        f"method=PLAIN, rip={e.src}, TLS"
    )


def exim(e: Event) -> str:
    client = f"(pc) [{e.src}]:{e.sport}"
    sent = f"1vAbCd-000123-4X <= {e.user}@example.org H={client} P=esmtpsa A=plain:{e.user} S=900"
    failed = f"plain authenticator failed for {client}: 535 Incorrect authentication data (set_id={e.user})"
    return f"{e.when('%Y-%m-%d %H:%M:%S')} {e.say(sent, failed)}"


def openvpn(e: Event) -> str:
    passed = f"TLS: Username/Password authentication succeeded for username '{e.user}'"
    failed = "TLS Auth Error: Auth Username/Password verification failed for peer"
    return f"{e.when('%Y-%m-%d %H:%M:%S')} {e.src}:{e.sport} {e.say(passed, failed)}"


def vsftpd(e: Event) -> str:
    return (
        f"{e.when('%a %b %d %H:%M:%S %Y')} [pid 7] [{e.user}] {e.say('OK', 'FAIL')} LOGIN: "
        f'Client "::ffff:{e.src}"'
    )


def cowrie(e: Event) -> str:
    said = e.say("Remote SSH version: SSH-2.0-Go", f"login attempt [b'{e.user}'/b'secret'] failed")
    return f"{e.when()} [HoneyPotSSHTransport,3,{e.src}] {said}"


def cowrie_json(e: Event) -> str:
    event = e.say("cowrie.session.connect", "cowrie.login.failed")
    return json.dumps(
        {"eventid": event, "username": e.user, "timestamp": e.when(), "src_ip": e.src, "session": "a1"}
    )


def docker(e: Event) -> str:
    return json.dumps({"log": proxy_manager(e) + "\n", "stream": "stdout", "time": e.when()})


def cri(e: Event) -> str:
    return f"{e.when()} stdout F {haproxy(e)}"


def filebeat(e: Event) -> str:
    return json.dumps({"@timestamp": e.when(), "@metadata": {"beat": "filebeat"}, "message": pf(e)})


def eve_in_syslog(e: Event) -> str:
    lookup = {"type": "query", "rrname": e.name, "rrtype": "A"}
    event = {
        "timestamp": e.when(),
        "event_type": "dns",
        "src_ip": e.src,
        "dest_ip": "10.0.0.1",
        "dns": lookup,
    }
    return f"{e.when()} fw suricata[9]: {json.dumps(event)}"


Writer = Callable[[Event], str]
_BY_KIND: dict[str, tuple[Writer, ...]] = {
    "firewall": (pf, fortigate, cef, mikrotik, asa, palo_alto, ulogd, filebeat),
    "dns": (dnsmasq, unbound, bind, adguard, eve_in_syslog),
    "access": (haproxy, proxy_manager, balancer, docker, cri),
    "http": (squid,),
    "login": (dovecot, exim, openvpn, vsftpd, cowrie, cowrie_json),
}
LOGS = {writer.__name__: (kind, writer) for kind, writers in _BY_KIND.items() for writer in writers}


def benign(kind: str, count: int) -> Iterator[Event]:
    """A day of twenty clients, with a mishap now and then."""
    rng = random.Random(1)
    for at in sorted(rng.randrange(86_400) for _ in range(count)):
        client, site = rng.randrange(20), int(rng.paretovariate(0.7)) % 60
        src = f"10.0.0.{client + 10}" if kind in ATTACKER else f"192.0.2.{client + 10}"
        event = Event(START + at, src, f"198.51.100.{site + 1}", rng.randrange(40_000, 60_000))
        yield replace(
            event,
            name=f"www.shop{site}.com",
            path=f"/page/{site}",
            user=f"user{client}",
            bad=rng.random() < 0.01,
        )


def attack(kind: str) -> Iterator[Event]:
    """A scan, generated domains, probing or guessing, whichever its kind shows, late in the day."""
    rng = random.Random(2)
    for step in range(200):
        word = "".join(rng.choices("bcdfghjklmnpqrstvwxz", k=14))
        event = Event(
            START + 70_000 + step, ATTACKER.get(kind, OUTSIDER), f"10.0.1.{step + 1}", 40_000 + step
        )
        yield replace(event, dport=445, name=f"{word}.com", path=f"/{word}.php", user=word, bad=True)


def day(name: str, count: int, *, attacked: bool = False) -> str:
    kind, writer = LOGS[name]
    events = [*benign(kind, count), *(attack(kind) if attacked else ())]
    return "".join(writer(event) + "\n" for event in sorted(events, key=lambda event: event.at))


def main() -> None:
    registry = Registry.installed()
    roles = streamdet.Roles(requests=requests_of(registry))
    for name in sys.argv[1:] or LOGS:
        data = day(name, 20_000).encode()
        decoder = Decoder(registry.formats, stream=name, roles=roles)
        decoder.feed(data[: data.index(b"\n", 50_000) + 1])
        began = time.process_time()
        for start in range(0, len(data), 1 << 20):
            decoder.feed(data[start : start + (1 << 20)])
        lines = data.count(b"\n")
        print(f"{name:15} {lines / (time.process_time() - began):9,.0f} lines a CPU-second")


if __name__ == "__main__":
    main()
