"""A table that a common writer saved reads back the same, or is refused. It never differs."""

import csv
import io
import random

import pandas as pd
import pytest

from sparkid3.core.errors import InputError

FRAGMENTS = ['"', '""', ",", ";", "\t", "\n", "\r\n", "\\", "\\\\", '\\"', " ", "'", "|", "é", "ab"]
NAMES = ["first", "second", "third"]


def random_table(seed):
    """Few kinds of fragment in each table, so that some tables leave their dialect in doubt."""
    draw = random.Random(seed)
    fragments = ["ab", *draw.sample(FRAGMENTS, draw.randint(1, 5))]

    def cell():
        return "".join(draw.choices(fragments, k=draw.randint(1, 4))).strip() or "ab"

    rows = [[cell() for _ in NAMES] for _ in range(draw.randint(1, 8))]
    return rows, draw.choice(",;\t")


def by_csv_module(rows, separator, quoting=csv.QUOTE_MINIMAL):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=quoting).writerows([NAMES, *rows])
    return text.getvalue()


def by_csv_module_all_quoted(rows, separator):
    return by_csv_module(rows, separator, csv.QUOTE_ALL)


def by_pandas(rows, separator):
    return pd.DataFrame(rows, columns=NAMES).to_csv(sep=separator, index=False)


def share_read(parse, files, **remedy):
    """Checks every file, and that the options which a refusal names do mend it."""
    read = 0
    for content, rows, separator in files:
        expected = dict(zip(NAMES, map(list, zip(*rows, strict=True)), strict=True))
        try:
            values = parse(content, text_cols=NAMES).values
            read += 1
        except InputError as error:
            assert any(f"--{name}" in str(error) for name in ("escape", "quote", "separator"))
            values = parse(
                content, text_cols=NAMES, separator=separator, quote='"', **remedy
            ).values
        assert values == expected, content
    return read / len(files)


@pytest.mark.parametrize("write", [by_csv_module, by_csv_module_all_quoted, by_pandas])
def test_what_python_writes(parse, write):
    files = [(write(*table), *table) for table in map(random_table, range(200))]
    assert share_read(parse, files, escape='"') > 0.8


def test_what_spark_writes(parse, spark, tmp_path):
    tables, files = dict(enumerate(map(random_table, range(200)))), []
    for separator in ",;\t":
        chosen = {key: rows for key, (rows, own) in tables.items() if own == separator}
        keyed = [(key, i, *row) for key, rows in chosen.items() for i, row in enumerate(rows)]
        frame = spark.createDataFrame(keyed, ["key", "i", *NAMES]).coalesce(1)
        writer = frame.sortWithinPartitions("key", "i").drop("i").write.partitionBy("key")
        writer.csv(str(tmp_path), mode="append", header=True, sep=separator)
    for key, table in tables.items():
        files.append((next(tmp_path.glob(f"key={key}/*.csv")).read_bytes(), *table))
    assert share_read(parse, files, escape="\\") > 0.7
