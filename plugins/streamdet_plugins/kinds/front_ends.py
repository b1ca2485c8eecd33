"""Notices a site whose log names its proxies in place of its visitors."""

import logging

import numpy as np

import streamdet
from streamdet.parsing import pl

log = logging.getLogger(__name__)

_REQUESTS = 200
_FEW_PROXIES, _NEARLY_ALL, _LEAST_CLIENTS = 8, 0.9, 5


class FrontEnds(streamdet.Tracker[None]):
    """Looks at one stretch of requests in each ten. It only warns, so it saves nothing."""

    name = "front_ends"

    def __init__(self) -> None:
        super().__init__()
        self._stretch: list[tuple[str, str]] = []
        self._next, self._has_warned = 0, False

    def measure(self, records: streamdet.Records) -> None:
        while self._next < len(records) and not self._has_warned:
            at = np.arange(self._next, min(self._next + _REQUESTS - len(self._stretch), len(records)))
            self._stretch += zip(records.text("entity")[at], records.text("forwarded_for")[at], strict=True)
            self._next += len(at)
            if len(self._stretch) == _REQUESTS:
                self._judge()
                self._stretch, self._next = [], self._next + 9 * _REQUESTS
        self._next -= len(records)

    def _judge(self) -> None:
        forwarded = [(src, header) for src, header in self._stretch if _names_another(src, header)]
        busiest = pl.Series("src", [src for src, _ in forwarded], pl.String).value_counts()
        busiest = busiest.sort("count", "src", descending=[True, False]).head(_FEW_PROXIES)
        clients = {header for _, header in forwarded}
        if busiest["count"].sum() >= _NEARLY_ALL * _REQUESTS and len(clients) >= _LEAST_CLIENTS:
            self._has_warned = True
            log.warning(
                "nearly all requests come from %s, forwarding for others. To judge the clients, "
                "name each proxy of yours with --trusted-proxy.",
                ", ".join(f"{src!r:.48}".strip("'") for src in busiest["src"]),
            )


def _names_another(src: str, header: str) -> bool:
    return ("." in header or ":" in header) and src not in header.replace(",", " ").split()
