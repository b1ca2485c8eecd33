"""Desktops on the Internet, as Zeek's conn, dns, ssl and http logs show them together."""

from collections import defaultdict
from random import Random

from streamdet._commands.synthetic import HOUR, START
from support import logs

DAY = 24 * HOUR
RESOLVER = "10.0.0.2"
_ENDS = ["ts", "uid", "id.orig_h", "id.orig_p", "id.resp_h", "id.resp_p"]
_COLUMNS = {
    "conn": "proto service duration orig_bytes resp_bytes conn_state history orig_pkts resp_pkts",
    "dns": "query qtype_name rcode_name answers",
    "ssl": "server_name established subject issuer",
    "http": "method host uri referrer user_agent status_code resp_mime_types",
    "ftp": "user command arg reply_code",
}


class Sensor:
    """Times are seconds from the start."""

    def __init__(self, seed=0):
        self.rng, self._rows, self._count = Random(seed), defaultdict(list), 0

    def connect(self, at, host, peer, port=443, **conn):
        """Returns the ends, for the rows of other logs."""
        self._count += 1
        ends = START + at, f"C{self._count}", host, 32768 + self._count % 28000, peer, port
        usual = {"proto": "tcp", "service": "-", "duration": 1.0, "sent": self.rng.randrange(400, 4000)}
        usual |= {"got": self.rng.randrange(2000, 90000), "state": "SF", "history": "ShADadFf"}
        self._rows["conn"].append((*ends, *(usual | {"packets": 9, "packets_back": 9} | conn).values()))
        return ends

    def miss(self, at, host, peer, port, **conn):
        unanswered = {"sent": 0, "got": 0, "state": "S0", "history": "S", "packets": 1, "packets_back": 0}
        self.connect(at, host, peer, port, **unanswered | conn)

    def look_up(self, at, host, name, answer="-", type_="A", rcode="NOERROR"):
        ends = START + at, "-", host, 5353, RESOLVER, 53
        self._rows["dns"].append((*ends, name, type_, rcode, answer))

    def tls(self, at, host, peer, name="-", port=443, issuer="CN=Authority", **conn):
        ends = self.connect(at, host, peer, port, service="ssl", **conn)
        self._rows["ssl"].append((*ends, name, "T", "CN=server", issuer))

    def http(self, at, host, peer, name, path, method="GET", content="text/html", port=80, **conn):
        ends = self.connect(at, host, peer, port, service="http", **conn)
        self._rows["http"].append((*ends, method, name, path, "-", logs.BROWSERS[0], 200, content))

    def ftp(self, at, host, peer, command, argument):
        self._rows["ftp"].append(
            (*self.connect(at, host, peer, 21, service="ftp"), "ana", command, argument, 226)
        )

    def visit(self, at, host, name, peer, **conn):
        self.look_up(at, host, name, peer)
        self.tls(at + 0.1, host, peer, name, **conn)

    def write(self, directory):
        directory.mkdir(exist_ok=True)
        for log, rows in self._rows.items():
            (directory / f"{log}.log").write_text(logs.zeek_tsv(log, [*_ENDS, *_COLUMNS[log].split()], rows))
        return directory


def office(days, hosts=6, seed=0):
    """Browsing with a long tail, and what is harmless but looks bad: polls, updates, calls and backups."""
    sensor, desktops = Sensor(seed), logs.DESKTOPS[:hosts]
    rng, sites = sensor.rng, range(3000)
    for day in range(days):
        for host in desktops:
            for site in logs.popular(rng, sites, 40 if day % 7 < 5 else 4):
                _browse(sensor, day * DAY + rng.random() * 9 * HOUR, host, site)
            _keep_house(sensor, day, host)
    return sensor


def _browse(sensor, at, host, site):
    peer = f"198.18.{site // 250}.{1 + site % 250}"
    names = ["www"] if site % 3 == 2 else ["www", "cdn"]
    for _ in range(1 + int(sensor.rng.expovariate(0.5))):
        for name in names:
            sensor.visit(at, host, f"{name}.site{site}.com", peer)
        at += sensor.rng.expovariate(1 / 70)


def _keep_house(sensor, day, host):
    rng, began = sensor.rng, day * DAY + sensor.rng.random() * 600
    for at in range(0, int(9 * HOUR), 900):
        sensor.visit(began + at, host, "status.vendor.com", "192.0.2.10", sent=512)
        sensor.connect(began + at + 9, host, "192.0.2.123", 123, proto="udp", service="ntp", sent=48, got=48)
    sensor.visit(began, host, "push.vendor.com", "192.0.2.11", duration=8 * HOUR)
    if day % 7 == 1:
        sensor.look_up(began + 50, host, "updates.vendor.com", "192.0.2.12")
        path, content = f"/patch{day}.exe", "application/x-dosexec"
        sensor.http(began + 51, host, "192.0.2.12", "updates.vendor.com", path, content=content)
    if rng.random() < 0.3:
        call = {"proto": "udp", "duration": 2400, "sent": 9e7, "got": 8e7, "history": "Dd"}
        sensor.connect(began + 4 * HOUR, host, f"198.19.0.{rng.randrange(1, 250)}", 3478, **call)
    if rng.random() < 0.2:
        sensor.visit(began + 6 * HOUR, host, "photos.vendor.com", "192.0.2.13", sent=8_000_000, duration=40)
