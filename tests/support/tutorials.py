"""The tutorials' plugins, and logs for them."""

import hashlib
import json
import re
from pathlib import Path

from streamdet._text.moments import rfc3339
from support.decoding import T0
from support.logs import stamp

TUNNELLER, HUNTER, STAGED = "10.0.0.66", "203.0.113.99", "10.0.0.77"
_PAGES = "".join(
    (Path(__file__).parents[2] / f"docs/{name}.md").read_text() for name in ("parsers", "behaviours")
)


def documented(cls):
    """The source of the docs' example that defines this class."""
    blocks = re.findall(r"```python\n(.*?)```", _PAGES, re.DOTALL)
    return "import streamdet\n" + next(block for block in blocks if f"class {cls}(" in block)


def dnsmasq_lines():
    """3,000 queries. In the last 500, one host runs a tunnel."""
    lines = []
    for n in range(3000):
        name, client = f"www.site{n % 37}.com", f"10.0.0.{n % 11 + 2}"
        if n > 2500 and n % 2:
            name, client = f"{hashlib.sha1(bytes(n)).hexdigest()}.tunnel.net", TUNNELLER
        lines.append(f"{rfc3339(T0 + n * 10)} router dnsmasq[812]: query[A] {name} from {client}\n")
    return lines


def access_lines():
    """1,500 requests. From the 1,400th, one visitor asks for 40 backups."""
    lines = []
    for n in range(1500):
        who, path = (
            (HUNTER, f"/db{n}.sql") if 1400 <= n < 1440 else (f"198.51.100.{n % 97}", f"/page/{n % 11}")
        )
        when = stamp(T0 + 10 * n, "%d/%b/%Y:%H:%M:%S +0000")
        lines.append(f'{who} - - [{when}] "GET {path} HTTP/1.1" 200 900 "-" "curl"\n')
    return lines


def stager_logs(at=T0):
    """A request and a handshake, in each of which one host shows one of the tutorial's signs."""
    ends = {"id.orig_h": STAGED, "id.resp_h": "203.0.113.9"}
    request = {
        "_path": "http",
        "ts": at,
        "host": "get.example.com",
        "uri": "/a",
        "user_agent": "PowerShell/7",
    }
    handshake = {"_path": "ssl", "ts": at + 60, "server_name": "get.example.com", "version": "TLSv10"}
    return [json.dumps(one | ends) + "\n" for one in (request, handshake)]


def from_the_docs(cls):
    exec(documented(cls), namespace := {"__name__": "docs"})
    return namespace[cls]
