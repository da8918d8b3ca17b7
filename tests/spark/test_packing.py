"""Strings reach Python, and return to the JVM, exactly as they were."""

from itertools import batched

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from chispa import assert_df_equality
from support.fitting import fit_arrays
from support.frames import frame_of
from support.trees import whole_form

from sparkid3 import ID3Classifier, InputError
from sparkid3.spark import predict as prediction
from sparkid3.spark.arrow.packing import split_joined

AWKWARD = [None, "null", "", "a", "A", "a ", "\x00", "\xff", "\\", '"', "'", "${x}", "語", "😀"]


def joined(columns):
    cells = [column.cast(pa.binary()).fill_null(b"\xfe") for column in columns]
    parts = [part for group in batched(cells, 4, strict=False) for part in (*group, b"\xfd")]
    return pc.binary_join_element_wise(*parts, b"\xff")


@pytest.mark.parametrize("rows", [1, 300, 20_000])
def test_joined_strings_split_back_into_their_columns(rows):
    rng = np.random.default_rng(rows)
    values = pa.array([*AWKWARD, *map(str, range(5000))])
    columns = [values.take(rng.integers(0, size, rows)) for size in (1, 3, 14, 2, 5000, 4, 4, 9, 2)]
    columns.append(values.take(np.arange(rows) // 1000 * 200))
    cells = joined(columns)
    chunks = pa.chunked_array([cells[rows // 10 : rows // 2], cells[rows // 2 :]])
    split = split_joined(chunks, len(columns))
    assert [c.to_pylist() for (c,) in split] == [c[rows // 10 :].to_pylist() for c in columns]


@pytest.mark.parametrize("damage", [b"\xff", b"\xfd", b"\xc3"])
def test_bytes_that_are_not_utf8_are_refused(damage):
    cells = pa.array([b"a\xffb\xffc\xff\xfd"] * 9000 + [b"a\xffb" + damage + b"\xffc\xff\xfd"])
    with pytest.raises(InputError, match="not UTF-8"):
        split_joined(pa.chunked_array([cells]), 3)


def test_the_general_route_keeps_nulls_in_packed_numbers_and_in_shared_labels(spark, tmp_path):
    rng, rows = np.random.default_rng(1), 4000

    def with_nulls(values):
        return pa.array(values, mask=rng.random(rows) < 0.1)

    columns = {f"n{i}": with_nulls(rng.integers(0, 4, rows) + 2**60 * i) for i in range(3)}
    columns |= {f"x{i}": with_nulls(rng.normal(size=rows)) for i in range(3)}
    columns |= {f"s{i}": with_nulls(rng.choice(["a", "b"], rows)) for i in range(3)}
    table = pa.table(columns | {"label": with_nulls(rng.choice(["yes", "no"], rows))})
    direct = frame_of(spark, table, tmp_path)
    expected = fit_arrays(table, "label", textbook=True, max_depth=4)
    for budget in (0, 128):
        classifier = ID3Classifier(textbook=True, maxDepth=4, driverBudgetMB=budget)
        assert whole_form(classifier.fit(direct.where("true")).tree) == whole_form(expected)


def test_transform_hands_back_known_unseen_and_null_strings(spark, tmp_path, monkeypatch):
    monkeypatch.setattr(prediction, "BATCH_CELLS", 250)
    rng = np.random.default_rng(0)
    codes = rng.integers(0, len(AWKWARD), (11, 3000))
    columns = {f"x{i}": pa.array(AWKWARD).take(c) for i, c in enumerate(codes)}
    columns["many"] = pa.array(np.arange(3000) % 300).cast(pa.string())
    table = pa.table({**columns, "label": rng.integers(0, 2, 3000), "row": np.arange(3000)})
    classifier = ID3Classifier(textbook=True, excludeCols=["row"], leafCol="leaf")
    model = classifier.fit(frame_of(spark, table, tmp_path / "a"))
    assert len(model.tree.flat.used) > 8
    for name, step, unseen in (("x1", 7, "new"), ("x9", 5, "NULL")):
        changed = pc.if_else(np.arange(3000) % step == 0, unseen, table[name])
        table = table.set_column(table.column_names.index(name), name, changed)
    direct = frame_of(spark, table[:600], tmp_path / "b")
    scored = model.transform(direct).orderBy("row")
    assert_df_equality(scored.select(direct.columns), direct.orderBy("row"))
    assert scored.collect() == model.transform(direct.where("true")).orderBy("row").collect()
