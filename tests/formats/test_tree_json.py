import json
from dataclasses import fields, is_dataclass, replace
from datetime import date
from pathlib import Path

import numpy as np
import pytest
from render import trees
from support.fitting import fit_arrays, read_reference

from sparkid3.core.errors import InputError
from sparkid3.formats.tree import tree_from_json, tree_to_dict
from sparkid3.tree import Tree

VERSION_1 = Path(__file__).with_name("tree-version-1.json").read_text()


def assert_same(left, right):
    if is_dataclass(left):
        for field in fields(left):
            assert_same(getattr(left, field.name), getattr(right, field.name))
    elif isinstance(left, tuple):
        for pair in zip(left, right, strict=True):
            assert_same(*pair)
    elif isinstance(left, np.ndarray):
        assert repr(left.tolist()) == repr(right.tolist())  # repr tells 1 from 1.0
    else:
        assert left == right


@pytest.mark.parametrize(
    "tree",
    [
        trees.mixed_tree(),
        trees.awkward_tree(),
        trees.build(trees.YES_NO, [1, 0]),
        *(trees.staircase(kind, missing=True) for kind in trees.ORDERED_VALUES),
    ],
)
def test_every_field_survives_as_strict_json(tree):
    text = tree.to_json()
    json.loads(text, parse_constant=pytest.fail)
    assert_same(tree.flat, Tree.from_json(text).flat)


@pytest.mark.parametrize("options", [{"textbook": True}, {"merge_values": True}])
def test_a_fitted_tree_survives(shared_data, options):
    table, expected = read_reference(shared_data, "credit-g")
    flat = fit_arrays(table, expected["label"], **options)
    assert_same(flat, Tree.from_json(Tree(flat).to_json()).flat)


def test_weights_letter_case_and_any_float32_survive():
    flat = trees.balanced(10).flat
    bits = np.random.default_rng(0).integers(0, 0x7F800000, len(flat.weighed.data), np.uint32)
    flat.weighed.data["gain"] = bits.view(np.float32)
    flat.weighed.data["score"][0] = -np.inf
    label = replace(flat.label, letter_case="keep")
    flat = replace(flat, class_weights=np.arange(1, 8) / 3, label=label)
    assert_same(flat, Tree.from_json(Tree(flat).to_json()).flat)


def test_classes_absent_from_a_node_take_no_space():
    tree = trees.awkward_tree("x", [str(number) for number in range(500)])
    assert len(tree_to_dict(tree.flat)["counts"]["count"]) == 2 * tree.n_leaves


def test_a_stored_version_1_tree_still_loads():
    tree = Tree.from_json(VERSION_1)
    assert_same(tree.flat, replace(trees.mixed_tree().flat, positive=0))  # then the rarest class
    row = {"plan": 2**60 + 1, "paid": None, "signup": date(1969, 12, 31), "score": None}
    assert tree.predict(row) == "yes"
    assert tree.predict({**row, "signup": None}) == "no"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (VERSION_1[:200], "cut short"),
        ("", "cut short"),
        (b"\x80\x04pickle", "not JSON"),
        ("[" * 100_000, "not JSON"),
        ("[]", "not a stored tree"),
        ('{"format": "sparkid3-tree", "version": 99}', "version 99.*Upgrade"),
        ('{"format": "sparkid3-tree", "version": 1}', "'nodes' is absent"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_other_text_is_refused_with_the_cause(text, message):
    with pytest.raises(InputError, match=message):
        Tree.from_json(text)


@pytest.mark.parametrize(
    ("group", "name", "index", "value", "message"),
    [
        ("nodes", "parent", 2, 5, "level by level"),
        ("nodes", "parent", 1, -1, "level by level"),
        ("nodes", "feature", 0, -1, "a leaf has children"),
        ("nodes", "feature", 0, 9, "'feature' holds a number out of range"),
        ("nodes", "cut", 1, 4, "threshold is out of range"),
        ("nodes", "cut", 1, 1.5, "'cut' is malformed"),
        ("nodes", "prediction", 0, 2, "'prediction' holds"),
        ("nodes", "reason", 0, 99, "'reason' holds"),
        ("codes", "code", 0, 4, "value is unknown"),
        ("codes", "code", 0, 1, "two branches"),
        ("codes", "lengths", 1, 2, "'code' has"),
        ("counts", "count", 0, -1, "not a positive number"),
        ("label", "values", 0, "zebra", "out of order"),
    ],
)
def test_a_damaged_structure_is_refused(group, name, index, value, message):
    data = json.loads(VERSION_1)
    data[group][name][index] = value
    with pytest.raises(InputError, match=f"damaged: .*{message}"):
        tree_from_json(data)


@pytest.mark.parametrize("wrong", [None, "x", [[]], {}, 2**70])
def test_a_field_of_the_wrong_type_is_an_input_error(wrong):
    for group in ("label", "nodes", "codes", "counts", "weighed"):
        for name in json.loads(VERSION_1)[group].keys() - {"name", "missing_share"}:
            data = json.loads(VERSION_1)
            data[group][name] = wrong
            with pytest.raises(InputError, match="damaged"):
                tree_from_json(data)


def test_a_date_beyond_the_calendar_is_refused():
    data = json.loads(VERSION_1)
    signup = next(feature for feature in data["features"] if feature["name"] == "signup")
    signup["values"][0] = -(10**9)
    with pytest.raises(InputError, match="damaged"):
        tree_from_json(data)


def test_a_stored_version_2_tree_still_loads():
    text = Path(__file__).with_name("tree-version-2.json").read_text()
    tree = Tree.from_json(text)
    shares = tree.predict_proba({"contract": "monthly", "support_calls": 4})
    assert shares["yes"] == pytest.approx(0.860985, abs=1e-6)
    assert tree.root.children[0].branch == "contract in {annual, two-year}"
