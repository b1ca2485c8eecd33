"""A file as people save it gives the clean file's result, or a message that names the doubt."""

import pydantic
import pytest

from streamdet import UsageError
from support.decoding import FORMATS, T0, decode

HEAD = "ts,src,rate,verb\n"
ROWS = "".join(f"{T0 + n},192.0.2.{n},{n}.25,GET\n" for n in range(1, 21))
CLEAN = HEAD + ROWS
SAVED = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "padded": CLEAN.replace(",", " , "),
    "decimal commas": CLEAN.replace(",", ";").replace(".25", ",25"),
    "all quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators on rows": HEAD + ROWS.replace("\n", ",\n"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n,,,\n\n"),
    "title": "Traffic report\nExported: 2 March, by ops\n\n" + CLEAN,
    "padded title": "Traffic report,,,\n,,,\n" + CLEAN,
    "excel hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "comments": "# made by a script\n#" + CLEAN + "# done\n",
    "units row": HEAD + "s,,kB/s,\n" + ROWS,
    "full-width digits": CLEAN.replace("1.25", "\uff11.\uff12\uff15"),
    "rule": HEAD + "--,---,-,\n" + ROWS,
    "totals": CLEAN + "Total,,215,\n",
    "summary": CLEAN + "Summary\nrows,bytes\n20,215\n",
    "repeated header": CLEAN.replace(",3.25,GET\n", ",3.25,GET\n\ufeff" + HEAD),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_saved_file_reads_as_the_clean_one(way):
    assert decode(SAVED[way]).meaning == decode(CLEAN).meaning


def times(*stamps, **options):
    text = "time;n\n" + "".join(f"{stamp};1\n" for stamp in stamps)
    return decode(text, options={"csv": options})


@pytest.mark.parametrize(
    "stamp",
    [
        *("1773482405", "1773482405000", "1773482405000000", "1773482405000000000", "1.773482405e9"),
        *("2026-03-14T10:00:05Z", "2026-03-14 11:00:05+01:00", "2026-03-14T05:00:05.000-0500"),
        *("2026/03/14 10:00:05", "14/03/2026 10:00:05", "3/14/26 10:00:05 AM", "14.03.2026 10:00:05"),
        *("14/Mar/2026:10:00:05 +0000", "Sat, 14 Mar 2026 10:00:05 GMT", "Sat Mar 14 10:00:05 2026"),
        *("March 14th, 2026 10:00:05", "20260314100005", "20260314T100005Z", "2026-03-14 10:00:05,000"),
    ],
)
def test_every_spelling_of_a_time_is_the_same_instant(stamp):
    for count in (1, 20):
        assert times(*[stamp] * count).column("time") == [1773482405] * count


@pytest.mark.parametrize(
    "stamp", ["soon", "-5", "1e300", "inf", "1969-12-31 23:59:59", "2026-02-30 10:00:00"]
)
def test_a_useless_time_rejects_its_line(stamp):
    result = times(T0, T0, stamp, "")
    assert (result.column("time"), result.rejected) == ([T0, T0, None], [(4, "bad_time")])


def test_one_plain_date_settles_the_order_for_all():
    assert times("02/03/2026 10:00", "13/03/2026 10:00").column("time")[0] == T0
    assert times("03/02/2026 10:00", "03/13/2026 10:00").column("time")[0] == T0


def test_a_date_that_turns_ambiguous_late_is_not_guessed():
    assert times(*["03/03/2026 10:00"] * 300, "03/04/2026 10:00").rejected == [(302, "ambiguous_date")]


def test_the_zone_applies_to_times_that_name_none():
    stamps = ["2026-03-02 11:00:00", "2026-03-02 10:00:00Z", "2026-07-02 12:00:00"] * 8
    assert times(*stamps, timezone="Europe/Prague").column("time") == [T0, T0, T0 + 122 * 86400] * 8
    with pytest.raises(pydantic.ValidationError, match="not a time zone"):
        FORMATS["csv"].Options(timezone="Mars/Base")


def test_date_and_time_may_have_a_column_each():
    result = decode("Date,Time,n\n2026-03-02,10:00:00,1\n")
    assert (result.fields, result.table) == ([{"time": T0}], [{"n": 1}])


def test_a_time_of_day_alone_is_refused():
    with pytest.raises(UsageError, match="'10:00:00' in column 'time' is not a date"):
        times("10:00:00")


def test_what_is_not_a_finite_number_is_missing():
    cells = ["1", "Infinity", "-inf", "NaN", "N/A", "", "1e999", "1 234.5", '"1,234.5"']
    result = decode("k,n\n" + "".join(f"1,{cell}\n" for cell in cells))
    assert [row["n"] for row in result.table] == [1, *[None] * 6, 1234.5, 1234.5]


def test_a_comma_that_could_be_either_mark_is_not_guessed():
    text = "a;b\n1,234;5\n"
    with pytest.raises(UsageError, match=r"formats\.csv\.decimal=comma"):
        decode(text)
    assert decode(text, options={"csv": {"decimal": "point"}}).table[0]["a"] == 1234
    assert decode(text + "0,5;1.000\n").table == [{"a": 1.234, "b": 5}, {"a": 0.5, "b": 1000}]


def test_a_spreadsheets_day_number_is_not_taken_for_seconds():
    with pytest.raises(UsageError, match=r"formats\.csv\.numeric_time=spreadsheet"):
        times("46083.4166666667")
    assert times("46083.4166666667", numeric_time="spreadsheet").column("time") == [T0]
    assert times("46083.5", numeric_time="epoch").column("time") == [46083.5]
    assert times("46083.5", "1e300", "-4", "x", numeric_time="spreadsheet").lines == [2]
    assert times("20260302").column("time") == [T0 - 10 * 3600]


def test_total_may_be_a_column_or_a_common_value():
    assert decode("total,n\n1,2\n").table == [{"total": 1, "n": 2}]
    assert len(decode("cpu,load\n" + "cpu0,1\ntotal,2\n" * 3).records) == 6
