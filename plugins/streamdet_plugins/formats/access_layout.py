"""The layout of an access log as one pattern for Polars, whose engine takes linear time."""

import re

from streamdet_plugins.formats.common import GREP_PREFIX

_QUOTED = r'(?:[^"\\]|\\.)*'
_ADDRESS = r"[A-Za-z0-9_.:%-]+"
# What `docker compose logs`, `docker logs -t` and Kubernetes put before a line.
_CONTAINER = r"(?:[A-Za-z0-9_.-]+ +\| )?(?:[0-9]{4}-[0-9-]{5}T[0-9:.]+[Z+-][0-9:]* (?:stdout F )?)?"

STOCK = (
    rf"^{GREP_PREFIX}{_CONTAINER}"
    # A virtual host may come first, and a proxy may have listed several clients.
    rf"(?:(?P<host>[^ ,]+) )??(?P<remote_addr>{_ADDRESS})(?P<relays>(?:, ?{_ADDRESS})+)? "
    # The client chooses its user name, spaces and brackets included. lighttpd has the site before it.
    r"(?:- (?P<remote_user>.*?)|(?:[^ .:]+|[A-Za-z0-9.-]*[A-Za-z](?::[0-9]+)?) [^ ]+) "
    rf'\[(?P<time>[^\[\]]+)\] +"(?P<request>{_QUOTED})" (?P<status>[0-9]{{3}}|-) (?P<size>[0-9]+|-)'
)
"""The common log format. What follows it is read by `STOCK_TAIL`."""
STOCK_TAIL = (
    rf'^ "(?P<referer>{_QUOTED})" "(?P<user_agent>{_QUOTED})"?'
    rf'(?: "(?P<forwarded_for>{_QUOTED}[.:][0-9a-fA-F]+\]?)")?'
)

_NGINX = {
    **dict.fromkeys(("time_local", "time_iso8601", "msec"), "time"),
    **dict.fromkeys(("body_bytes_sent", "bytes_sent"), "size"),
    **dict.fromkeys(("request_uri", "uri"), "path"),
    **dict.fromkeys(("http_host", "server_name"), "host"),
    **{"request_method": "method", "http_referer": "referer", "http_user_agent": "user_agent"},
    "http_x_forwarded_for": "forwarded_for",
}
_APACHE = {
    **dict.fromkeys("ha", "remote_addr"),
    **dict.fromkeys("bBO", "size"),
    **dict.fromkeys("vV", "host"),
    **{"l": "ident", "u": "remote_user", "t": "time", "r": "request", "s": "status", "m": "method"},
    **{"U": "path", "q": "query", "H": "protocol", "p": "port", "D": "microseconds", "T": "seconds"},
}
_VARIABLE = re.compile(r"\$\{?(\w+)\}?|%[<>!0-9,]*(?:\{([^}]*)\})?([a-zA-Z])", re.ASCII)
_SPACED_TIME = r"[^ ]+ [+-][0-9]{4}"
# Values that hold the space or comma that may also end them.
_SHAPES = {"time_local": _SPACED_TIME, "request": r"[^ ]+ [^ ]+ [^ ]+|[^ ]*"}
_LIST = r"[^ ,]*(?:(?:, | : )[^ ,]+)*"


def compile_layout(log_format: str) -> tuple[str, list[str]]:
    """The pattern for nginx's `log_format` or Apache's `LogFormat`, and its fields. Raises ValueError."""
    layout = _bare(log_format)
    literals = _VARIABLE.split(layout)[::4]
    pattern, names = "^" + _literal(literals[0]), list[str]()
    for variable, following in zip(_VARIABLE.finditer(layout), literals[1:], strict=True):
        name, value = _name(variable), _value(variable, following[:1])
        group = f"(?:{value})" if name in names else f"(?P<{name}>{value})"
        pattern += (rf"\[{group}\]" if variable[0] == "%t" else group) + _literal(following)
        names += [name] * (name not in names)
    if not {"remote_addr", "forwarded_for"} & set(names):
        raise ValueError("it must have the client's address: $remote_addr for nginx, %h or %a for Apache")
    return pattern, names


def _bare(log_format: str) -> str:
    """The layout alone, also out of a whole directive as it stands in the server's config."""
    text = log_format.strip()
    if text.startswith(("log_format", "'")):
        strings = re.findall(r"""'([^']*)'|"((?:[^"\\]|\\.)*)\"""", text)
        text = "".join(single or double for single, double in strings)
    elif text.startswith("LogFormat"):
        text = text.partition('"')[2].rpartition('"')[0]
    return text.replace('\\"', '"').replace("\\t", "\t")


def _name(variable: re.Match[str]) -> str:
    nginx, argument, letter = variable.groups()
    if letter == "i" and argument:
        nginx = "http_" + re.sub(r"[^a-z0-9]", "_", argument.lower())
    name = _NGINX.get(nginx, nginx) if nginx else _APACHE.get(letter, f"field_{letter}")
    return f"field_{name}" if name[0].isdigit() else name


def _value(variable: re.Match[str], stop: str) -> str:
    name = _name(variable)
    if stop == '"':
        return _QUOTED
    if variable[0] == "%t":
        return _SPACED_TIME
    if name == "time" and variable[2]:
        return " ".join(["[^ ]+"] * len(variable[2].split()))
    if name == "remote_addr" and stop == ":":
        return r"\[[^\] ]*\]|[0-9a-fA-F.]*:[0-9a-fA-F.:]*[0-9a-fA-F:]|[^:]*"
    if stop in (" ", ""):
        listed = name == "forwarded_for" or name.startswith("upstream_")
        return _LIST if listed else _SHAPES.get(variable[1] or name, "[^ ]*")
    return f"[^{_literal(stop)}]*"


def _literal(text: str) -> str:
    return "".join(char if char.isalnum() else rf"\x{{{ord(char):x}}}" for char in text)
