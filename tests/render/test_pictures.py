import html
import json
import re
from itertools import combinations
from xml.etree import ElementTree

from render import trees

from sparkid3.render.palette import OTHER, Palette
from sparkid3.render.wording import quoted

SVG = "{http://www.w3.org/2000/svg}"


def test_svg_is_well_formed_and_keeps_awkward_values_as_text():
    picture = ElementTree.fromstring(trees.awkward_tree().to_svg())
    assert {part.tag.removeprefix(SVG) for part in picture.iter()} == {
        *("svg", "g", "rect", "path", "text")
    }
    texts = {text.text for text in picture.iter(f"{SVG}text")}
    assert texts >= {quoted(text) for text in trees.AWKWARD_TEXTS}


def test_svg_boxes_lie_inside_the_picture_and_apart():
    for tree in (trees.mixed_tree(), trees.balanced(6), trees.build(trees.YES_NO, [1, 0])):
        picture = ElementTree.fromstring(tree.to_svg())
        boxes = []
        for group in picture.iter(f"{SVG}g"):
            x, y = map(int, re.findall(r"\d+", group.get("transform")))
            box = group.find(f"{SVG}rect")
            boxes.append((x, y, x + int(box.get("width")), y + int(box.get("height"))))
        assert len(boxes) == tree.n_nodes
        assert max(box[2] for box in boxes) < int(picture.get("width"))
        assert max(box[3] for box in boxes) < int(picture.get("height"))
        for a, b in combinations(boxes, 2):
            assert a[2] < b[0] or b[2] < a[0] or a[3] < b[1] or b[3] < a[1]


def test_svg_moves_long_text_to_a_tooltip():
    picture = ElementTree.fromstring(trees.awkward_tree("x", ["long" * 100]).to_svg())
    assert int(picture.get("width")) < 1500
    assert "long" * 100 in picture.find(f".//{SVG}title").text


def test_dot_has_an_edge_per_branch_with_its_value_intact():
    tree = trees.awkward_tree()
    edges = re.findall(r'^  0 -> \d+ \[label=("(?:[^"\\]|\\["\\])*")\];$', tree.to_dot(), re.M)
    labels = [html.unescape(json.loads(edge)) for edge in edges]
    assert labels == ["missing", *map(quoted, sorted(trees.AWKWARD_TEXTS))]


def test_pictures_to_a_depth_say_what_they_hide():
    tree = trees.mixed_tree()
    assert tree.to_dot(max_depth=1).count(" -> ") == 3
    for picture in (tree.to_dot(max_depth=1), tree.to_svg(max_depth=1)):
        assert "11 rows, 4 more nodes" in picture
        assert "8 nodes hidden" in picture


def test_the_largest_classes_get_colours_and_the_rest_share_one():
    flat = trees.build(trees.column("y", "integer", range(12)), range(1, 13)).flat
    palette = Palette.of(flat)
    assert palette.names == [*map(str, range(4, 12)), "4 other classes"]
    assert palette.counts.tolist() == [[*range(5, 13), 10]]
    assert palette.colours[-1] == OTHER and palette.node_colours == [palette.colours[-2]]
