"""The words that dates have for months and zones."""

# journalctl and spreadsheets write a month in the user's language. These are its short forms in English,
# German, French, Spanish, Italian, Portuguese and Dutch.
_MONTH_WORDS = (
    *("jan jän janv ene gen", "feb févr fév fev", "mar mär mrz mars mrt", "apr avr avril abr"),
    *("may mai mag mei", "jun juin giu", "jul juil lug", "aug août ago"),
    *("sep sept set", "oct okt ott out", "nov", "dec dez déc dic"),
)
MONTHS = {word: number for number, words in enumerate(_MONTH_WORDS, 1) for word in words.split()}

ZONES = {
    **{"wet": "+00", "west": "+01", "cet": "+01", "cest": "+02", "eet": "+02", "eest": "+03", "msk": "+03"},
    **{"est": "-05", "edt": "-04", "cdt": "-05", "mst": "-07", "mdt": "-06", "pst": "-08", "pdt": "-07"},
    **{"hkt": "+08", "jst": "+09", "kst": "+09", "aest": "+10", "aedt": "+11", "nzst": "+12", "nzdt": "+13"},
}
"""Without those, such as CST and IST, that several large countries each use for their own."""


def month_of(word: str) -> int | None:
    """From 1, for a name in lower case."""
    return MONTHS.get(word) or MONTHS.get(word[:3])
