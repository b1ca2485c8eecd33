"""Numbers as people say them."""


def rounded(value: float) -> float:
    """Whole from ten upwards, and three significant figures below."""
    value = round(value) if abs(value) >= 10 else float(f"{value:.3g}")
    return int(value) if value == int(value) and abs(value) < 1e15 else float(value)


def count(value: float) -> str:
    return f"{round(value):,}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def size(byte_count: float) -> str:
    for unit, factor in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if byte_count >= 0.9995 * factor:  # what would round to "1,000 kB" is 1 MB
            return f"{_short(byte_count / factor)} {unit}"
    return "1 byte" if round(byte_count) == 1 else f"{count(byte_count)} bytes"


def length_of_time(seconds: float) -> str:
    for unit, factor, least in (("days", 86400, 2), ("h", 3600, 1.5), ("min", 60, 10)):
        if seconds >= least * factor:
            return f"{_short(seconds / factor)} {unit}"
    return f"{_short(seconds)} s"


def _short(value: float) -> str:
    return count(value) if value >= 10 else f"{value:.2g}"
