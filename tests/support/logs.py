"""Seeded days of lookups, requests and system messages, with attacks to plant in them."""

import json
import string
from datetime import UTC, datetime
from itertools import accumulate

from streamdet._commands.synthetic import HOUR, START

HOURS = 6
LATE = START + 4 * HOUR
DESKTOPS = [f"10.0.1.{n}" for n in range(10, 30)]
BROWSERS = ["Mozilla/5.0 (X11; Linux) Firefox/130.0", "Mozilla/5.0 (Windows NT 10.0) Chrome/129.0"]
_SYLLABLES = [first + second for first in "bdklmnprst" for second in "aeio"]


def stamp(time, layout="%Y-%m-%dT%H:%M:%S.%f+0000"):
    return datetime.fromtimestamp(time, UTC).strftime(layout)


def moments(rng, count):
    return sorted(START + rng.random() * HOURS * HOUR for _ in range(count))


def gibberish(rng, length):
    return "".join(rng.choices(string.ascii_lowercase + "234567", k=length))


def popular(rng, items, count):
    return rng.choices(items, cum_weights=list(accumulate(1 / n for n in range(1, len(items) + 1))), k=count)


def visits(rng, count=4000, sites=600):
    """(time, client, name): a few favourite sites and, if there are many, a long tail."""
    domains = [f"{''.join(rng.choices(_SYLLABLES, k=4))}.example" for _ in range(sites)]
    return [
        (time, rng.choice(DESKTOPS), f"{rng.choice(['www', 'api', 'cdn'])}.{domain}")
        for time, domain in zip(moments(rng, count), popular(rng, domains, count), strict=True)
    ]


def lookups(rng, **shape):
    """(time, client, name, type, rcode)"""
    return [(*visit, "A", "NXDOMAIN" if rng.random() < 0.02 else "NOERROR") for visit in visits(rng, **shape)]


def tunnel(rng, client):
    return [
        (LATE + n * 2, client, f"{gibberish(rng, 50)}.t.burrow.example", "A", "NOERROR") for n in range(200)
    ]


def generated_lookups(rng, client):
    return [(LATE + 900 + n * 3, client, f"{gibberish(rng, 14)}.example", "A", "NXDOMAIN") for n in range(80)]


def requests(rng, **shape):
    """(time, client, site, method, path, status, agent)"""
    return [
        (
            *visit,
            "GET",
            f"/{rng.randrange(40)}",
            rng.choices([200, 304, 404], [90, 8, 2])[0],
            rng.choice(BROWSERS),
        )
        for visit in visits(rng, **shape)
    ]


def site_requests(rng, sessions=500):
    """Visitors to one site, who read a few pages with their images, and now and then log in."""
    rows = []
    for time in moments(rng, sessions):
        client, agent = f"198.51.100.{rng.randrange(1, 250)}", rng.choice(BROWSERS)
        steps = [("POST", "/login", 302)] * rng.choices([0, 1, 3], [80, 18, 2])[0]
        for _ in range(1 + int(rng.expovariate(0.4))):
            page = ("GET", f"/item/{rng.randrange(300)}", rng.choices([200, 404, 500], [96, 3, 1])[0])
            steps += [page, ("GET", f"/img/{rng.randrange(300)}.png", 200)]
        rows += [(time + 9 * n, client, "shop.example", *step, agent) for n, step in enumerate(steps)]
    return rows


def burst(client, at, count, method, path, status, agent=BROWSERS[0], site="shop.example", gap_s=1):
    return [(at + n * gap_s, client, site, method, path.format(n), status, agent) for n in range(count)]


def messages(rng, count=1500):
    """(time, program, message) of a server that runs jobs and has a few users, who sometimes mistype."""
    rows = []
    for time in moments(rng, count):
        user, number = rng.choice(["ana", "bo", "cy"]), rng.randrange(9999)
        origin = f"for {user} from 192.0.2.{len(user) + ord(user[0])} port {40000 + number} ssh2"
        login = [("sshd", f"Failed password {origin}")] * rng.choices([0, 1, 2], [90, 8, 2])[0]
        event = rng.choice(
            [
                [*login, ("sshd", f"Accepted password {origin}")],
                [("CRON", f"pam_unix(cron:session): session opened for user {user} by (uid=0)")],
                [("systemd", f"Started Session {number} of user {user}.")],
                [("postfix/smtp", f"{number:X}A: to=<{user}@mail.example>, delay=0.{number}, status=sent")],
            ]
        )
        rows += [(time + 3 * n, *line) for n, line in enumerate(event)]
    return rows


def guesses(source, at, count, user="root"):
    return [
        (at + 3 * n, "sshd", f"Failed password for {user} from {source} port {50000 + n} ssh2")
        for n in range(count)
    ]


def text(lines):
    return "".join(f"{line}\n" for line in lines)


def zeek_tsv(log, names, rows):
    header = ["#separator \\x09", f"#path\t{log}", "\t".join(["#fields", *names])]
    return text([*header, *("\t".join(map(str, row)) for row in sorted(rows))])


def zeek_json(log, names, rows):
    return text(json.dumps({"_path": log, **dict(zip(names, row, strict=True))}) for row in sorted(rows))


def zeek_dns(rows, write=zeek_tsv):
    return write("dns", ["ts", "id.orig_h", "query", "qtype_name", "rcode_name"], rows)


def zeek_http(rows, write=zeek_tsv):
    return write("http", ["ts", "id.orig_h", "host", "method", "uri", "status_code", "user_agent"], rows)


def zeek_ssl(rows, write=zeek_tsv):
    return write("ssl", ["ts", "id.orig_h", "server_name"], [row[:3] for row in rows])


def _eve(time, src, kind, body, dst="192.0.2.53", port=53):
    ends = {"src_ip": src, "src_port": 40000, "dest_ip": dst, "dest_port": port, "proto": "TCP"}
    event = {"timestamp": stamp(time), "flow_id": 1, "event_type": kind, **ends, kind: body}
    return json.dumps(event, separators=(",", ":"))


def eve_dns(rows):
    return text(
        _eve(time, src, "dns", {"type": part, "rrname": name, "rrtype": type_, **more})
        for time, src, name, type_, rcode in sorted(rows)
        for part, more in (("query", {}), ("answer", {"rcode": rcode}))
    )


def eve_http(rows):
    keys = ("hostname", "http_method", "url", "status", "http_user_agent")
    return text(
        _eve(time, src, "http", dict(zip(keys, rest, strict=True))) for time, src, *rest in sorted(rows)
    )


def eve_tls(rows):
    return text(_eve(time, src, "tls", {"sni": name}) for time, src, name, *_ in sorted(rows))


def eve_flows(flows):
    def body(flow):
        sizes = {"bytes_toserver": flow.bytes_out, "bytes_toclient": flow.bytes_in}
        times = {"start": stamp(flow.time), "end": stamp(flow.time + flow.duration)}
        return sizes | times | {"state": "established" if flow.state == "SF" else "new"}

    return text(_eve(one.time, one.src, "flow", body(one), one.dst, one.dst_port) for one in _in_order(flows))


def combined(rows):
    return text(
        f"{src} - - [{stamp(time, '%d/%b/%Y:%H:%M:%S +0000')}] "
        f'"{method} {path} HTTP/1.1" {status} 900 "-" "{agent}"'
        for time, src, _, method, path, status, agent in sorted(rows)
    )


def access_json(rows):
    keys = ("msec", "remote_addr", "host", "request_method", "request_uri", "status", "http_user_agent")
    return text(json.dumps(dict(zip(keys, row, strict=True))) for row in sorted(rows))


def syslog(rows):
    return text(
        f"{stamp(time, '%b %e %H:%M:%S')} gw {program}[7]: {said}" for time, program, said in sorted(rows)
    )


def journal(rows):
    keys = ("__REALTIME_TIMESTAMP", "_HOSTNAME", "SYSLOG_IDENTIFIER", "MESSAGE")
    entries = ((str(int(time * 1e6)), "gw", *rest) for time, *rest in sorted(rows))
    return text(json.dumps(dict(zip(keys, entry, strict=True))) for entry in entries)


def knocks(rng, count=1500):
    """(time, source, destination, port): the Internet's noise at a few addresses."""
    ports = [22, 23, 80, 443, 445, 3389, *rng.sample(range(1024, 30000), 200)]
    return [
        (time, f"198.18.{rng.randrange(4)}.{rng.randrange(200)}", f"10.0.0.{rng.randrange(1, 4)}", port)
        for time, port in zip(moments(rng, count), popular(rng, ports, count), strict=True)
    ]


def ufw(rows):
    return text(
        f"{stamp(time)} gw kernel: [UFW BLOCK] IN=eth0 OUT= MAC=00:01 SRC={src} DST={dst} LEN=60 TOS=0x00 "
        f"PREC=0x00 TTL=50 ID=1 PROTO=TCP SPT=51000 DPT={port} WINDOW=1024 RES=0x00 SYN URGP=0 "
        for time, src, dst, port in sorted(rows)
    )


def vpc(flows):
    """A row for each direction."""
    rows = []
    for number, flow in enumerate(_in_order(flows)):
        port, protocol = 32768 + number % 28000, 6 if flow.proto == "tcp" else 17
        span = f"{flow.time:.0f} {flow.time + flow.duration:.0f}"
        action = "ACCEPT" if flow.state == "SF" else "REJECT"
        rows.append(
            f"{flow.src} {flow.dst} {port} {flow.dst_port} {protocol} 9 {flow.bytes_out} {span} {action}"
        )
        if action == "ACCEPT":
            rows.append(
                f"{flow.dst} {flow.src} {flow.dst_port} {port} {protocol} 9 {flow.bytes_in} {span} {action}"
            )
    return text(f"2 012345678901 eni-0a1b2c3d {row} OK" for row in rows)


def flow_csv(header, states):
    """A writer for a dialect whose columns come in this order, and that words success and failure so."""

    def write(flows):
        rows = (
            f"{one.time:.3f},{one.src},{one.dst},{one.dst_port},{one.proto},{one.bytes_out},{one.bytes_in},"
            + states[one.state != "SF"]
            for one in _in_order(flows)
        )
        return text([header, *rows])

    return write


def _in_order(flows):
    return sorted(flows, key=lambda flow: flow.time)
