import numpy as np
from pydantic import Field

import streamdet
from streamdet_plugins.detectors.scaling import columns_named

_NEEDS = (
    "regular_calls",
    "period",
    "repeats",
    "host_callers",
    "failed_percent_on_port",
    "inbound",
    "housekeeping",
)
_REPEATS_SPAN_S = 600.0
_CONNECTIONS_PER_CALL = 3.0
_SURPRISE_WHEN_SURE = 4.0
_MAX_SURPRISE = 8.0
_MAX_MATURITY = 2 ** (_MAX_SURPRISE - _SURPRISE_WHEN_SURE)
_INBOUND_PATIENCE = 6.0
_UNANSWERED_PATIENCE = 2.0
_CALLERS_OF_A_PRIVATE_HOST = 2.0


class Beacon(streamdet.Detector):
    """Calls to one address at a steady period. Skips NTP, DNS and the like, and what many hosts poll."""

    name = "beacon"
    changes_rows = False
    calibrated = True
    cumulative = True

    class Options(streamdet.Options):
        min_calls: int = Field(24, ge=2, description="Calls on the beat before it is sure")
        min_span_s: float = Field(3600, gt=0, description="Time on the beat before it is sure")

    def fit(self, window: np.ndarray) -> None:
        self._columns = columns_named(self.features, *_NEEDS)

    def cause(self, row: np.ndarray) -> str:
        return "regular_calls"

    def score(self, rows: np.ndarray) -> np.ndarray:
        regular = np.flatnonzero(rows[:, self._columns[0]] > 0)
        values = np.expm1(rows[regular[:, None], self._columns].astype(np.float64))
        calls, period, repeats, callers, failed_percent, inbound, housekeeping = values.T
        inbound, unanswered = inbound > 0.5, failed_percent > 50
        # 1 when the rhythm has lasted long enough, in calls and in time, to be sure of.
        maturity = np.minimum(calls / self.options.min_calls, calls * period / self.options.min_span_s)
        maturity /= np.where(unanswered, _UNANSWERED_PATIENCE, 1)
        # Time adds only so much, or a poll that many hosts share would get there in the end.
        shared = (
            np.minimum(maturity, _MAX_MATURITY) / np.maximum(callers / _CALLERS_OF_A_PRIVATE_HOST, 1) ** 2
        )
        maturity = np.where(inbound, maturity / _INBOUND_PATIENCE, shared)
        # A busy link is no beacon, though a log with coarse times shows it once a tick.
        per_call = repeats * -np.expm1(-period / _REPEATS_SPAN_S)
        maturity /= np.maximum(per_call / _CONNECTIONS_PER_CALL, 1) ** 3
        maturity[(housekeeping > 0.5) | (inbound & unanswered)] = 0
        scores = np.zeros(len(rows))
        growing, grown = np.minimum(maturity, 1) ** 2, np.log2(np.maximum(maturity, 1))
        scores[regular] = np.minimum(_SURPRISE_WHEN_SURE * growing + grown, _MAX_SURPRISE)
        return scores
