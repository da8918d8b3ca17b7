import csv
import gzip
import io
import random
from collections import Counter

import pytest

from sparkid3.core.errors import InputError
from sparkid3.io import rows
from sparkid3.io.listing import byte_ranges
from sparkid3.io.options import ReadOptions
from sparkid3.io.pieces import Piece, read_blocks

PLAIN = "city,size,wet\nZürich,12,yes\nKöln,7,no\nMálaga,30,no\n"
VALUES = {"city": ["Zürich", "Köln", "Málaga"], "size": [12, 7, 30], "wet": ["yes", "no", "no"]}
SAVED_AS = {
    "semicolons": PLAIN.replace(",", ";"),
    "tabs": PLAIN.replace(",", "\t"),
    "bars": PLAIN.replace(",", "|"),
    "separator line": "sep=:\r\n" + PLAIN.replace(",", ":"),
    "byte order mark": PLAIN.encode("utf-8-sig"),
    "utf-16": PLAIN.encode("utf-16"),
    "windows-1252": PLAIN.encode("cp1252"),
    "loose accents": PLAIN.replace("ü", "u\u0308"),
    "gzip": gzip.compress(PLAIN.encode()),
    "crlf": PLAIN.replace("\n", "\r\n"),
    "cr": PLAIN.replace("\n", "\r"),
    "no last line end": PLAIN.strip(),
    "title": "Rainfall,,\n,,\n" + PLAIN,
    "export details": "# Exported, today\nBy,me\n\n" + PLAIN,
    "blank rows": PLAIN.replace("yes\n", "yes\n\n   \n,,\n") + " , ,\n",
    "padding": PLAIN.replace(",", " , "),
    "padding before quotes": PLAIN.replace(",", ", ").replace("yes", '"yes"'),
    "closing separators": PLAIN.replace("\n", ",\n"),
    "closing separators below the header": PLAIN.replace("\n", ",\n").replace(",\n", "\n", 1),
    "totals": PLAIN + "Total,49.5,\n",
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_table_reads_the_same_however_it_was_saved(parse, form):
    assert parse(SAVED_AS[form]).values == VALUES


def test_the_notes_say_what_was_assumed(parse):
    notes = parse(("Rainfall\n\n" + PLAIN.replace(",", ";")).encode("cp1252")).notes
    assert "cp1252" in notes and "';'" in notes and "'Rainfall'" in notes


def test_a_named_encoding_and_separator_are_obeyed(parse):
    parsed = parse("a:b\nŁódź:x,y\n".encode("cp1250"), encoding="cp1250", separator=":")
    assert parsed.values == {"a": ["Łódź"], "b": ["x,y"]}


def test_quoted_cells_keep_separators_quotes_and_line_breaks(parse):
    parsed = parse('a,b\n"x,y","say ""hi"""\n"two\nlines",5" disk\n')
    assert parsed.values == {"a": ["x,y", "two\nlines"], "b": ['say "hi"', '5" disk']}


def test_an_unnamed_index_column_is_kept(parse):
    assert parse(",a\n0,x\n1,y\n").values == {"_c0": [0, 1], "a": ["x", "y"]}


def test_files_are_matched_by_column_name(parse):
    parsed = parse("a,b\n1,x\n", "", "a,b\n", "Export\n\nB,A\ny,2\n")
    assert parsed.values == {"a": [1, 2], "b": ["x", "y"]}


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (['a,b\n"1\n1",2\n\n3,4,5\n6,7\n'], r"Line 5 of 0.csv, '3,4,5', has 3 cell"),
        (["a,b\n1,2\n", "a,b\n1,2\n3\n"], r"Line 3 of 1.csv, '3', has 1 cell"),
        (["a,b\n1,2,3\n4,5,6\n7,8,9\n"], "Line 2 of 0.csv"),
        (['a,b\n1,2\n3,"x\n4,5\n'], "Line 3 .* never closed"),
        (["a,b\n1,2\n", "a,c\n1,2\n"], r"1.csv .* differ in \['b', 'c'\]"),
        (["a,b\n1,2\n", b"a,b\n\xe9,2\n"], "1.csv is not all utf-8 .* --encoding"),
        ([gzip.compress(PLAIN.encode())[:-12]], "must be complete"),
        (["a,a\n1,2\n"], "several columns named 'a'"),
        (["a,b\n"], "no rows"),
        ([" \n\n"], "is empty"),
        ([b"PK\x03\x04\x14\0"], "Save the table as CSV"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(parse, contents, message):
    with pytest.raises(InputError, match=message):
        parse(*contents)


@pytest.mark.parametrize(
    "setting",
    [
        {"format": "xlsx"},
        {"separator": "::"},
        {"encoding": "klingon"},
        {"encoding": "hex"},
        {"letter_case": "upper"},
        {"decimal": ";"},
        {"date_order": "ydm"},
    ],
)
def test_a_bad_option_is_refused_by_name(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        ReadOptions(**setting)


def saved(tmp_path, table):
    text = io.StringIO()
    csv.writer(text).writerows([["a", "b"], *table])
    path = tmp_path / "t.csv"
    path.write_bytes(text.getvalue().encode())
    return Piece(str(path), path.stat().st_size, modified=path.stat().st_mtime_ns)


def cells_of(pieces):
    tables = rows.read_cells(pieces, rows.Layout("utf-8", ",", ("a", "b")), Counter())
    return [list(row.values()) for table in tables for row in table.to_pylist()]


def test_byte_ranges_of_any_size_hold_each_row_once(tmp_path):
    table = [[str(i), "é, " * (i % 7)] for i in range(30)]
    file = saved(tmp_path, table)
    for size in range(5, 60):
        assert cells_of(byte_ranges(file, size)) == table


def test_a_split_is_either_right_or_known_to_be_inside_a_cell(tmp_path):
    table = [[str(i), "x\n1,2\ny" if i % 9 == 4 else "z"] for i in range(30)]
    file = saved(tmp_path, table)
    outcomes = set()
    for size in range(20, 90):
        try:
            outcomes.add(cells_of(byte_ranges(file, size)) == table)
        except rows.SplitInsideCell:
            outcomes.add("noticed")
    assert outcomes == {True, "noticed"}


def test_a_quoted_cell_may_span_blocks(tmp_path, monkeypatch):
    choose = random.Random(1).choices
    table = [[str(i), "".join(choose('ab,"\né', k=20))] for i in range(60)]
    monkeypatch.setattr(rows, "read_blocks", lambda *given: read_blocks(*given[:2], 16))
    assert cells_of([saved(tmp_path, table)]) == table


def test_a_file_rewritten_between_passes_is_an_error(tmp_path):
    file = saved(tmp_path, [["1", "2"]])
    with pytest.raises(InputError, match="changed between two passes"):
        cells_of([Piece(file.path, file.size, modified=file.modified - 1)])
