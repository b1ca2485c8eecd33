"""The tutorial's message parser, and a log for it."""

import hashlib
import re
from pathlib import Path

from streamdet._text.moments import rfc3339
from support.decoding import T0

TUNNELLER = "10.0.0.66"
_PAGE = (Path(__file__).parents[2] / "docs/parsers.md").read_text()


def documented(cls):
    """The source of the page's example that defines this class."""
    blocks = re.findall(r"```python\n(.*?)```", _PAGE, re.DOTALL)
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


def from_the_docs(cls):
    exec(documented(cls), namespace := {"__name__": "docs"})
    return namespace[cls]
