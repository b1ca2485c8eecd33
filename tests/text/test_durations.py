import pytest

from streamdet._daemon.config.units import parse_span
from streamdet._engine.settings import Span
from streamdet._text.durations import parse_duration


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("90m", 5400),
        ("1h30m", 5400),
        (" 1 Hour 30 MIN ", 5400),
        ("1.5H", 5400),
        ("2w", 14 * 86400),
        ("1mo", 30 * 86400),
        ("1y", 365 * 86400),
    ],
)
def test_a_duration_means_the_same_in_every_setting(text, seconds):
    assert parse_duration(text) == seconds
    assert parse_span(text) == Span(seconds, "seconds")


@pytest.mark.parametrize("text", ["", "h", "0s", "-1h", "1h30", "3 fortnights", "1e3s"])
@pytest.mark.parametrize("parse", [parse_duration, parse_span])
def test_what_is_no_duration_is_refused_with_an_example(parse, text):
    with pytest.raises(ValueError, match=r"^should be"):
        parse(text)


@pytest.mark.parametrize(("text", "seconds"), [("5M", 300), ("5 M", 300), ("1H30M", 5400), ("1M30s", 90)])
def test_a_capital_m_is_refused_only_where_it_could_be_millions_of_records(text, seconds):
    assert parse_duration(text) == seconds
    with pytest.raises(ValueError, match="number of records"):
        parse_span(text)
