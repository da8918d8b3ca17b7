from datetime import UTC, date, datetime

import pytest

from sparkid3.core.errors import InputError
from sparkid3.io.read.text import profile

JAN_31 = date(2024, 1, 31)


def column(cells, separator=";"):
    return f"x{separator}y\n" + "".join(f'"{cell}"{separator}k\n' for cell in cells)


@pytest.mark.parametrize(
    ("cells", "kind", "values"),
    [
        (["TRUE", "false", "?", "NA"], "boolean", [True, False, None, None]),
        (["Yes", "No"], "string", ["Yes", "No"]),
        (["1", "+2", "\u22123", "", "n/a"], "integer", [1, 2, -3, None, None]),
        (["1.0", "2", "3e2"], "integer", [1, 2, 300]),
        (["9223372036854775807", "9007199254740993.0"], "integer", [2**63 - 1, 2**53 + 1]),
        (["9223372036854775808", "1"], "string", ["9223372036854775808", "1"]),
        (["007", "12"], "string", ["007", "12"]),
        (["0.5", ".25", "1e-3", "-Inf", "NaN"], "double", [0.5, 0.25, 0.001, float("-inf"), None]),
        (["1e30", "1"], "double", [1e30, 1.0]),
        (["1,234.5", "1,000"], "double", [1234.5, 1000.0]),
        (["1.234,5", "1.000", "0,25"], "double", [1234.5, 1000.0, 0.25]),
        (["1\u00a0234", "1'000'000"], "integer", [1234, 1_000_000]),
        (["NA", "ZA", "?", "null"], "string", ["NA", "ZA", None, "null"]),
        (["", "?"], "string", [None, None]),
        (["2024-01-31", "2024/1/31", "31 Jan 2024", "January 31, 2024"], "date", [JAN_31] * 4),
        (["31.01.2024", "01/02/2024", "31-JAN-24"], "date", [JAN_31, date(2024, 2, 1), JAN_31]),
        (["1/31/24", "1/2/1950", "NA"], "date", [JAN_31, date(1950, 1, 2), None]),
        (["13.5%", "-2 %", "0", "#NULL!", "#DIV/0!"], "double", [13.5, -2, 0, None, None]),
        (["$1,200", "($5)", "-$7", "30"], "integer", [1200, -5, -7, 30]),
        (["1.200,50 €", "3 €"], "double", [1200.5, 3]),
        (["12 kg", "7kg"], "integer", [12, 7]),
        (["1 year", "2 years"], "integer", [1, 2]),
        (["12A", "7A"], "string", ["12A", "7A"]),
        (["annual", "annual.", "annual", "#VALUE!"], "string", [*["annual"] * 3, None]),
        (["true", "false."], "boolean", [True, False]),
        (["None", "None", "None", "1", "2"], "string", ["None", "None", "None", "1", "2"]),
        (["31JAN2024", "31jan24", "45322"], "date", [JAN_31] * 3),
        (["Dec-2011", "March 2012"], "date", [date(2011, 12, 1), date(2012, 3, 1)]),
        (["31JAN2024:08:30:00"], "timestamp_ntz", [datetime(2024, 1, 31, 8, 30)]),
        (["01/01/2024"], "date", [date(2024, 1, 1)]),
        (
            ["2024-01-31T08:30:00.25", "1/31/2024 12:05 AM", "1/31/2024 1:05 pm", "2024-01-31"],
            "timestamp_ntz",
            [
                datetime(2024, 1, 31, 8, 30, 0, 250_000),
                datetime(2024, 1, 31, 0, 5),
                datetime(2024, 1, 31, 13, 5),
                datetime(2024, 1, 31),
            ],
        ),
        (
            ["2024-01-31T12:00:00Z", "2024-01-31 08:30:00-03:30", "2024-01-31 13:00+0100"],
            "timestamp",
            [datetime(2024, 1, 31, 12, tzinfo=UTC)] * 3,
        ),
    ],
)
def test_a_column_takes_the_type_that_fits_all_its_cells(parse, cells, kind, values):
    parsed = parse(column(cells))
    assert (parsed.kinds["x"], parsed.values["x"]) == (kind, values)


@pytest.mark.parametrize(
    ("cells", "message", "remedy", "first"),
    [
        (
            ["01/02/2024"],
            "'x' holds '01/02/2024'.*--date-order",
            {"date_order": "mdy"},
            date(2024, 1, 2),
        ),
        (["1.234", "5"], "'x' holds '1.234'.*--decimal", {"decimal": ","}, 1234),
        (["1,234", "5"], "'x' holds '1,234'.*--decimal", {"decimal": ","}, 1.234),
        (["tbd", "1", "2", "3"], "'x' holds numbers.*'tbd'", {"missing": "tbd"}, None),
        (
            ["2024-02-30", *["2024-01-31"] * 3],
            "dates.*'2024-02-30'",
            {"text_cols": ["X"]},
            "2024-02-30",
        ),
        (
            ["2024-01-31 10:00", "2024-01-31 10:00Z"],
            "with a zone",
            {"skip_cols": ["x"]},
            "2024-01-31 10:00",
        ),
        (
            ["7 lb", *(f"{n} kg" for n in range(30))],
            "'x' holds numbers.*'7 lb'",
            {"missing": ["7 lb"]},
            None,
        ),
        (
            ["2024-01-31", "45000", "31000", "52000"],
            "'x' holds numbers.*'2024-01-31'",
            {"missing": "2024-01-31"},
            None,
        ),
        (["k", "K", "K"], "'x' holds 'K' and 'k'.*--letter-case", {"letter_case": "fold"}, "K"),
        (["aa", "Aa", "Aa"], "--letter-case", {"letter_case": "keep"}, "aa"),
        (["k", "K", "K"], "--letter-case", {"only_cols": ["y", "absent"]}, "k"),
    ],
)
def test_a_doubtful_column_stops_until_an_option_settles_it(parse, cells, message, remedy, first):
    with pytest.raises(InputError, match=message):
        parse(column(cells))
    assert parse(column(cells), **remedy).values["x"][0] == first


def test_a_doubtful_column_follows_the_other_columns(parse):
    parsed = parse("a;b;c;d\n1.234;0,5;01/02/2024;31/01/2024\n")
    assert (parsed.values["a"], parsed.values["c"]) == ([1234], [date(2024, 2, 1)])
    assert "'a' is read with a decimal comma" in parsed.notes
    assert "'c' is read with the day first" in parsed.notes


def test_three_decimals_in_a_comma_separated_file_are_decimals(parse):
    assert parse(column(["1.234"], ",")).values["x"] == [1.234]


@pytest.mark.parametrize("cells", [["0", "1", "2", "3+"] * 5, ["12 kg", "7 lb"], ["5%", "0.5"]])
def test_numbers_that_stay_a_category_are_remarked_on(parse, cells):
    parsed = parse(column(cells))
    assert parsed.values["x"] == cells
    assert "'x' looks like numbers but is read as a category" in parsed.notes


def test_a_spreadsheets_numbers_of_days_are_dates_if_the_name_says_so(parse):
    parsed = parse("start_date,pay\n" + "".join(f"{45322 + n},{45322 + n}\n" for n in range(30)))
    assert (parsed.values["start_date"][0], parsed.values["pay"][0]) == (JAN_31, 45322)
    assert "'pay' is read as numbers" in parsed.notes and "'45322'" in parsed.notes


def test_a_label_that_is_often_none_is_not_left_out_quietly(parse):
    text = column(["None", "1", "2", "1"])
    with pytest.raises(InputError, match=r"label 'x'.*--missing=None"):
        parse(text, label_col="X")
    assert parse(text, label_col="x", missing=["None"]).values["x"] == [None, 1, 2, 1]
    assert parse(text, label_col="x", text_cols=["x"]).values["x"][0] == "None"


def test_the_missing_setting_replaces_the_question_mark(parse):
    assert parse(column(["NA", "?", ""]), missing=["NA"]).values["x"] == [None, "?", None]


def test_spellings_follow_the_commonest_across_files(parse):
    parsed = parse(column(["SUNNY", "SUNNY", "no"]), column([*["Sunny"] * 3, "No", "No"]))
    assert parsed.values["x"] == ["Sunny", "Sunny", "No", "Sunny", "Sunny", "Sunny", "No", "No"]
    assert "2 spelling(s)" in parsed.notes and "'no', read as 'No'" in parsed.notes


def test_the_order_of_files_decides_nothing(parse):
    files = ["a,b,c\n1,1,rain\n", "a,b,c\n2.5,01,Rain\n"]
    forward, backward = parse(*files), parse(*files[::-1])
    assert forward.values == {"a": [1.0, 2.5], "b": ["1", "01"], "c": ["Rain", "Rain"]}
    assert backward.values == {name: cells[::-1] for name, cells in forward.values.items()}
    assert backward.notes == forward.notes


def test_a_column_past_the_budget_keeps_its_spellings(parse, monkeypatch):
    monkeypatch.setattr(profile, "MOST_SPELLINGS", 3)
    parsed = parse(column(["one", "ONE"]), column(["two", "three"]))
    assert parsed.values["x"] == ["one", "ONE", "two", "three"]
    assert "letter case is left as it is" in parsed.notes
