"""Kernels that cut cells out of long logs, several times faster than Polars, and with the same results."""

from streamdet.parsing._bulk.threshold import threshold

__all__ = ["threshold"]
