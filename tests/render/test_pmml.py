from xml.etree import ElementTree

import pytest
from render import trees

from sparkid3.core.errors import InputError

PMML = "{http://www.dmg.org/PMML-4_4}"


def test_awkward_names_and_values_stay_text():
    texts = [text for text in trees.AWKWARD_TEXTS if "\0" not in text and "\x1b" not in text]
    tree = trees.awkward_tree(texts=texts)
    document = ElementTree.fromstring(tree.to_pmml())
    assert document.get("version") == "4.4"
    tests = document.iter(f"{PMML}SimplePredicate")
    assert {t.get("value") for t in tests if t.get("field") == tree.root.feature} == {*texts, None}


def test_what_xml_cannot_hold_is_refused():
    with pytest.raises(InputError, match="XML cannot hold the control character"):
        trees.awkward_tree().to_pmml()


def test_an_output_never_takes_a_columns_name():
    document = ElementTree.fromstring(trees.awkward_tree("leaf", ["a"]).to_pmml())
    assert [field.get("name") for field in document.iter(f"{PMML}OutputField")][-1] == "leaf_"


def test_a_deep_tree_needs_no_recursion():
    assert trees.chain(2000, [trees.ruler("x", 2001)]).to_pmml().count("</Node>") == 4001
