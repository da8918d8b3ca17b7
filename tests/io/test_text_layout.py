import csv
import gzip
import io
import lzma
import random
from dataclasses import replace

import pytest

from sparkid3.core.errors import InputError
from sparkid3.io.options import ReadOptions
from sparkid3.io.read.text.quoting import Dialect
from sparkid3.io.read.text.rows import Layout, RowFault, RowReader
from sparkid3.io.read.text.splits import FileRange, Split

PLAIN = "city,size,wet\nZürich,12,yes\nKöln,7,no\nMálaga,30,no\n"
VALUES = {"city": ["Zürich", "Köln", "Málaga"], "size": [12, 7, 30], "wet": ["yes", "no", "no"]}
SAVED_AS = {
    "semicolons": PLAIN.replace(",", ";"),
    "tabs": PLAIN.replace(",", "\t"),
    "bars": PLAIN.replace(",", "|"),
    "separator line": "sep=:\r\n" + PLAIN.replace(",", ":"),
    "byte order mark": PLAIN.encode("utf-8-sig"),
    "utf-16": PLAIN.encode("utf-16"),
    "utf-16, big-endian": ("\ufeff" + PLAIN).encode("utf-16-be"),
    "loose accents": PLAIN.replace("ü", "u\u0308"),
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
    "footer": PLAIN + '\nSource: survey\n"Rounded, by hand"\n\n',
    "padded footer": (PLAIN + "Total,49,\n,,\nSource: survey,,\n").replace("\n", "\r\n"),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_table_reads_the_same_however_it_was_saved(parse, form):
    assert parse(SAVED_AS[form]).values == VALUES


def test_the_notes_say_what_was_assumed(parse):
    notes = parse(("Rainfall\n\n" + PLAIN.replace(",", ";")).encode("utf-16")).notes
    assert "utf-16" in notes and "';'" in notes and "'Rainfall'" in notes


def test_a_named_encoding_and_separator_are_obeyed(parse):
    parsed = parse("a:b\nŁódź:x,y\n".encode("cp1250"), encoding="cp1250", separator=":")
    assert parsed.values == {"a": ["Łódź"], "b": ["x,y"]}


def test_quoted_cells_keep_separators_quotes_and_line_breaks(parse):
    parsed = parse('a,b\n"x,y","say ""hi"""\n"two\nlines",5" disk\n')
    assert parsed.values == {"a": ["x,y", "two\nlines"], "b": ['say "hi"', '5" disk']}


def test_an_unnamed_index_column_is_kept(parse):
    assert parse(",a\n0,x\n1,y\n").values == {"_c0": [0, 1], "a": ["x", "y"]}


@pytest.mark.parametrize(
    ("text", "settings", "values"),
    [
        ('a,b\n"TV 32\\"",C:\\x\n', {}, {"a": ['TV 32"'], "b": ["C:\\x"]}),
        ('a,b\n"x,\\\\y",""""\n', {}, {"a": ["x,\\\\y"], "b": ['"']}),
        ('a,b\n"x,\\\\y",z\n', {"escape": "\\"}, {"a": ["x,\\y"], "b": ["z"]}),
        ('a\tb\n1\t"big\n2\t5"\n', {"quote": "none"}, {"a": [1, 2], "b": ['"big', '5"']}),
        ('a\tb\n1\t"big\n2\t5"\n', {"quote": '"'}, {"a": [1], "b": ["big\n2\t5"]}),
        ("a,b\n'x,y',1\n", {"quote": "'", "separator": ","}, {"a": ["x,y"], "b": [1]}),
        ("1,x\n2,x\n", {"header": False}, {"_c0": [1, 2], "_c1": ["x", "x"]}),
        ("7,x\n2,x\n", {"header": True}, {"7": [2], "x": ["x"]}),
        ("0,1,2\n5,6,9\n", {}, {"0": [5], "1": [6], "2": [9]}),
        ('"y","n"\n"NA",1\nNA,NA\n', {}, {"y": ["NA", None], "n": [1, None]}),
        ('"y","n"\nZA,1\nNA,2\n', {}, {"y": ["ZA", "NA"], "n": [1, 2]}),
        ('"y","n"\n"p","u",1\n"q","v",2\n', {}, {"_c0": ["p", "q"], "y": ["u", "v"], "n": [1, 2]}),
    ],
)
def test_quotes_and_headers_are_read_as_their_writer_meant(parse, text, settings, values):
    assert parse(text, **settings).values == values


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
        (["a,b\n1,2\n", b"a,b\n\xe9,2\n"], "Line 2 of 1.csv is not utf-8 .* --encoding"),
        ([PLAIN.encode() + b"\xff,1,no\n"], "Line 5 of 0.csv is not utf-8"),
        (["a,b\nx,1\nŁódź,2\n".encode("cp1250")], "Line 3 .* --encoding"),
        ([PLAIN.encode("utf-16-le")], "Line 1 .* --encoding"),
        (['a,b\n1,2\n"Weird Al" Y,3\n'], "Line 3 .* after the closing quote.*--quote none"),
        (['a\tb\n1\t"big\n2\tx\n3\ty\n4\t5"\n5\tz\n'], "Line 2 .* look like rows.*--quote none"),
        (['a,b\n1,"x,\\\\y"\n'], "backslash.*--escape"),
        (["5.1,3.5,setosa\n4.9,3.0,setosa\n"], "looks like data.*header=False"),
        (["low,small,no\nlow,big,no\nhigh,small,yes\n"], "looks like data.*header=False"),
        ([gzip.compress(PLAIN.encode())], "Add .gz"),
        ([lzma.compress(PLAIN.encode())], "xz"),
        ([b"ARROW1\0\0\xff"], "Feather"),
        ([b"<stata_dta><header>"], "Stata"),
        (["% Weather\n@RELATION w\n"], "--format arff"),
        (["a,a\n1,2\n"], "several columns named 'a'"),
        (["a,b\n"], "no rows"),
        ([" \n\n"], "is empty"),
        ([b"PK\x03\x04\x14\0"], "--format xlsx"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(parse, contents, message):
    with pytest.raises(InputError, match=message):
        parse(*contents)


@pytest.mark.parametrize(
    "setting",
    [
        {"format": "a b"},
        {"quote": "both"},
        {"escape": ""},
        {"header": "no"},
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
    return FileRange.of(str(path))


def cells_of(parts):
    splits = [part.split() if isinstance(part, FileRange) else part for part in parts]
    tables = RowReader(Layout("utf-8", Dialect(","), ("a", "b"))).tables(splits)
    return [list(row.values()) for table in tables for row in table.to_pylist()]


def test_byte_ranges_of_any_size_hold_each_row_once(tmp_path):
    table = [[str(i), "é, " * (i % 7)] for i in range(30)]
    file = saved(tmp_path, table)
    for size in range(5, 60):
        assert cells_of(file.cut(size)) == table


def test_a_split_is_either_right_or_known_to_be_inside_a_cell(tmp_path):
    table = [[str(i), "x\n1,2\ny" if i % 9 == 4 else "z"] for i in range(30)]
    file = saved(tmp_path, table)
    outcomes = set()
    for size in range(20, 90):
        try:
            outcomes.add(cells_of(file.cut(size)) == table)
        except RowFault:
            outcomes.add("noticed")
    assert outcomes == {True, "noticed"}


def test_a_quoted_cell_may_span_blocks(tmp_path):
    choose = random.Random(1).choices
    table = [[str(i), "".join(choose('ab,"\né', k=20))] for i in range(60)]
    content = b"".join(saved(tmp_path, table).split().chunks)
    chunks = [content[start : start + 17] for start in range(0, len(content), 17)]
    assert cells_of([Split("t.csv", chunks)]) == table


def test_a_file_rewritten_between_passes_is_an_error(tmp_path):
    file = saved(tmp_path, [["1", "2"]])
    with pytest.raises(InputError, match="changed between two passes"):
        cells_of([replace(file, modified=file.modified - 1)])
