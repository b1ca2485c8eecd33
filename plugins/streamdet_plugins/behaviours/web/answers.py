"""What a site's own visitors asked for, and whether the answer was out of the ordinary."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

import streamdet
from streamdet.parsing import pl
from streamdet_plugins.behaviours.web.visits import Visits


@dataclass(frozen=True)
class Answer:
    file: pl.Series
    """The path without its query."""
    query: pl.Series
    target: np.ndarray
    """A key for the site and the file."""
    ran: np.ndarray
    """A visitor's request was carried out, or broke what it reached."""
    is_served: np.ndarray
    is_first: np.ndarray
    """The file had not been served before."""
    is_unlike: np.ndarray
    """The site had given no answer of this size. A site that answers everything with one page fails this."""


class Answers(streamdet.Tracker[Answer]):
    name = "answers"
    files, sizes = streamdet.Seen("30d", 1 << 18), streamdet.Seen("1d")

    def measure(self, records: streamdet.Records) -> Answer:
        visit, status = records.tracked(Visits), records.number("status")
        file, query = records.text("path").str.splitn("?", 2).struct.unnest()
        if records.kind == "access":  # IIS logs the query apart
            query = query.zip_with(query.is_not_null(), records.text("query_string"))
        query = query.fill_null("")
        target, size = records.key(visit.site, file), records.number("bytes_in")
        served = ~visit.is_browsing & (status >= 200) & (status < 300)
        ran = served | (~visit.is_browsing & (status == 500))
        unlike = self.sizes.first(records, records.key(visit.site, size.astype(np.int64)), ran & (size > 0))
        return Answer(file, query, target, ran, served, self.files.first(records, target, served), unlike)


class SiteSign(streamdet.Sign):
    """What a visitor does to a site."""

    kinds: ClassVar[Sequence[str]] = ("access", "http")
