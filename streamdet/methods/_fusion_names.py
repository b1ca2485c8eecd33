"""Apart from the arithmetic, so that a config is checked without loading Numba."""

FUSIONS = ("product", "min", "minavg", "avg", "maxavg", "max", "sum")
"""From eager to cautious."""
