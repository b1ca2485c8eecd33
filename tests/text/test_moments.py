from datetime import datetime

import pytest

from streamdet._text.moments import parse_moment


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("90m", "2026-03-02T10:30Z"),
        ("1h 30min ago", "2026-03-02T10:30Z"),
        ("2 days", "2026-02-28T12:00Z"),
        ("Yesterday", "2026-03-01T00:00Z"),
        ("9:15", "2026-03-02T09:15Z"),
        ("2026/03/01 10:00:05 UTC", "2026-03-01T10:00:05Z"),
        ("2026-03-01 10:00 +0200", "2026-03-01T08:00Z"),
        ("20260301T1000Z", "2026-03-01T10:00Z"),
        ("1772438400", "2026-03-02T08:00Z"),
    ],
)
def test_times_are_read_as_people_type_them(typed, meant):
    now = datetime.fromisoformat("2026-03-02T12:00Z").timestamp()
    assert parse_moment(typed, now) == datetime.fromisoformat(meant).timestamp()
