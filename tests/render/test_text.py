import pytest
from render import trees

from sparkid3.core.errors import InputError
from sparkid3.render.wording import percent


def test_text_names_each_branch_in_the_terms_of_its_column():
    assert trees.mixed_tree().to_text().split("\n") == [
        "Tree for y: 12 nodes, 7 leaves, depth 3",
        "plan is missing",
        "|   score <= 0.1 -> no (2 rows, 100%)",
        "|   score > 0.1 -> yes (1.50 rows, 100%)",
        "plan = -1",
        "|   paid = False or missing -> yes (4 rows, 75%)",
        "|   paid = True -> no (2 rows, 100%)",
        "plan in {7, 1152921504606846977}",
        "|   signup <= 2026-03-01 or missing",
        "|   |   signup <= 1969-12-31 -> yes (1 row, 100%)",
        "|   |   signup > 1969-12-31 or missing -> no (4 rows, 100%)",
        "|   signup > 2026-03-01 -> yes (6 rows, 100%)",
    ]


def test_a_rule_combines_the_conditions_on_one_column():
    rules = trees.mixed_tree().to_rules().split("\n")
    assert len(rules) == 7
    assert rules[5] == (
        "IF plan in {7, 1152921504606846977} AND (1969-12-31 < signup <= 2026-03-01 or missing) "
        "THEN y = no (support 4 rows, 19.5%; confidence 100%)"
    )


def test_a_single_leaf_has_one_line_and_one_rule():
    tree = trees.build(trees.YES_NO, [1, 3])
    assert str(tree) == "Tree for y: 1 node, 1 leaf, depth 0\nevery row -> yes (4 rows, 75%)"
    assert tree.to_rules() == "IF TRUE THEN y = yes (support 4 rows, 100%; confidence 75%)"


def test_null_cannot_be_mistaken_for_any_text():
    tree = trees.awkward_tree("x", ["", "null", "(missing)", "a or missing", "a\nb", "a\\nb"])
    assert [child.branch for child in tree.root.children] == [
        "x is missing",
        'x = ""',
        'x = "(missing)"',
        'x = "a\\nb"',
        'x = "a or missing"',
        'x = "a\\\\nb"',
        'x = "null"',
    ]


def test_awkward_values_each_keep_to_one_printable_line():
    tree = trees.awkward_tree()
    for lines in (tree.to_text().split("\n")[1:], tree.to_rules().split("\n")):
        assert len(set(lines)) == tree.n_leaves
        assert all(line.isprintable() for line in lines)
        assert any("= 日本語 " in line for line in lines)


def test_a_float_threshold_is_shown_at_its_own_precision():
    assert "x <= 0.1 ->" in trees.staircase("float", missing=False).to_text()


def test_a_depth_limit_says_what_it_hides():
    lines = trees.mixed_tree().to_text(max_depth=1).split("\n")
    assert lines[3:] == [
        "plan in {7, 1152921504606846977} -> yes (11 rows, 63.6%) ... 4 more nodes",
        "Shown to depth 1 of 3; 8 nodes hidden.",
    ]
    with pytest.raises(InputError, match="max_depth is -1"):
        trees.mixed_tree().to_text(max_depth=-1)


def test_printing_cuts_deep_and_wide_trees_short_but_to_text_does_not():
    deep, wide = trees.balanced(9), trees.awkward_tree("x", [str(n) for n in range(500)])
    assert "Shown to depth 5 of 9; 960 nodes hidden." in str(deep)
    assert "402 nodes hidden" in repr(wide)
    assert "402 nodes hidden" in wide._repr_html_()
    for tree in (deep, wide):
        assert len(str(tree).split("\n")) <= 101
        assert len(tree.to_text().split("\n")) == tree.n_nodes


def test_a_share_is_never_rounded_to_none_or_all():
    shares = [0, 1e-6, 0.5, 0.99999, 1]
    assert [percent(share) for share in shares] == ["0%", "<0.1%", "50%", ">99.9%", "100%"]


def test_bands_and_other_values_are_named_and_merged():
    tree = trees.banded_tree()
    assert tree.root.thresholds == [25, 40]
    assert tree.to_text().split("\n")[1:5] == [
        "age <= 25 -> no (100 rows, 90%)",
        "25 < age <= 40 or missing",
        "|   city in {Oslo, Rome} -> yes (100 rows, 90%)",
        "|   city not in {Oslo, Rome} or missing",
    ]
    assert tree.node(7).takes_others
    assert tree.node(7).rule == (
        "(25 < age <= 40 or missing) and (city not in {Oslo, Rome, Turin} or missing)"
    )
    assert tree.node(6).rule == "(25 < age <= 40 or missing) and city = Turin"
    assert tree.node(7).explain().verdict.endswith("did not pay their charges.")


def test_a_long_list_is_cut_short_for_reading_and_whole_in_rules():
    code = trees.column("code", "integer", range(100))
    split = trees.Split(code, [(list(range(1, 101)), [1, 0]), ([], [0, 1])], others=1)
    tree = trees.build(trees.YES_NO, split)
    assert "code not in {0, 1, 2, 3, 4, 5, ... 94 more} ->" in tree.to_text()
    assert "98, 99} THEN" in tree.to_rules()


def test_a_regression_tree_shows_means_and_deviations():
    tree = trees.as_regression(trees.banded_tree())
    assert "age <= 25 -> 100 (100 rows, sd 150)" in tree.to_text()
    assert "IF age > 40 THEN price = 167 (support 120 rows, 30%; sd 150)" in tree.to_rules()
    assert "120 rows: mean 167, sd 150." in str(tree.node(3).explain())
    assert all("120 rows, sd 150" in picture for picture in (tree.to_dot(), tree.to_svg()))
    assert (tree.predict({"age": 20}), tree.classes, tree.root.counts) == (100.0, [], {})
