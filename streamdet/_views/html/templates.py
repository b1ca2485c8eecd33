"""The templates and styles that the report and the live page share.

Log text reaches a page only through auto-escaping. Should that ever fail, each page's content security
policy still lets only its own script and styles run.
"""

from __future__ import annotations

from importlib.resources import files

import jinja2

from streamdet._state.incidents import Incident
from streamdet._text.amounts import counted, length_of_time, size
from streamdet._text.escaping import printable
from streamdet._views import wording
from streamdet._views.html import charts, glossary, records
from streamdet._views.html.rhythm import rhythm_of
from streamdet._views.series import Series, series_of

PACKAGE = "streamdet._views.html"

_INCIDENT_COLUMNS = 64
_LEAST_INCIDENT_COLUMNS = 16


def environment(*packages: str) -> jinja2.Environment:
    """With the shared templates, and those in the `assets` of other packages.

    `link` and `linked` give plain text, as a report has no pages to link to.
    """
    made = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(one, "assets") for one in (*packages, PACKAGE)]),
        autoescape=True,
        auto_reload=False,
        undefined=jinja2.StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    made.filters |= {"number": "{:,}".format, "short": wording.short, "stamp": _stamp}
    made.globals |= {
        "charts": charts,
        "glossary": glossary,
        "raw": records,
        "say": wording,
        "counted": counted,
        "length_of_time": length_of_time,
        "size": size,
        "rhythm_of": rhythm_of,
        "series_of": _incident_series,
        "state_of": state_of,
        "link": wording.short,
        "linked": str,
    }
    return made


def asset(name: str, package: str = PACKAGE) -> str:
    return (files(package) / "assets" / name).read_text(encoding="utf-8")


def state_of(incident: Incident) -> str:
    return incident.verdict or ("muted" if incident.muted else "open")


def _incident_series(incident: Incident) -> Series | None:
    activity = incident.activity
    return series_of(activity.steps, activity.step_s, _INCIDENT_COLUMNS, at_least=_LEAST_INCIDENT_COLUMNS)


def _stamp(time: str | None, *, seconds: bool = False) -> str:
    """From RFC 3339."""
    return (time or "").replace("T", " ")[: 19 if seconds else 16]


def _visible(value: object) -> object:
    """Control characters, such as one that reverses the text after it, are shown as escapes."""
    return printable(value) if type(value) is str and not value.isprintable() else value
