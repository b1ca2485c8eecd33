"""Signs that concern no one peer."""

from __future__ import annotations

from typing import TYPE_CHECKING

import streamdet

if TYPE_CHECKING:
    import polars as pl


class HostSign(streamdet.Sign):
    def peer(self, records: streamdet.Records) -> pl.Series:
        return records.text("entity").str.head(0)
