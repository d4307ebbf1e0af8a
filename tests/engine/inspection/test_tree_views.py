from xml.etree import ElementTree

import polars as pl

import engine
from tests.engine import naive

FRAME = pl.DataFrame({"<b>\n": ["a&b", "a&b", "c", "c", "c"], "size": [1, 1, 1, 2, None]})
MODEL_OPTIONS = {"labels": ["x", "x", "y", "z\x01", "z\x01"], "criterion": "entropy", **naive.FULL_TREE}


def view(depth=None):
    return engine.view_tree(engine.train(FRAME, **MODEL_OPTIONS), 0, depth)


def test_rules_use_the_callers_names_on_one_line_each():
    frame = pl.DataFrame({"the\ncolour": ["red"] * 3 + ["blue"] * 2, "size": [1, 1, 2, 1, 1]})
    model = engine.train(frame, ["a", "a", "b", "c", "c"], **naive.FULL_TREE)

    assert engine.tree_rules(engine.view_tree(model, 0)).splitlines() == [
        'if "the\\ncolour" not in {"blue"}:',
        "    if size <= 1.5 or missing:",
        '        predict "a"  # 100% of weight 2',
        "    else:",
        '        predict "b"  # 100% of weight 1',
        "else:",
        '    predict "c"  # 100% of weight 2',
    ]


def test_a_cut_off_view_keeps_the_whole_trees_size():
    [root] = view(0).nodes

    assert (view(0).n_leaves, view(0).depth) == (3, 2)
    assert root.cut
    assert not any(node.cut for node in view().nodes)
    assert root.shares == {"x": 0.4, "y": 0.2, "z\x01": 0.4}


def test_the_picture_keeps_text_as_text():
    picture = ElementTree.fromstring(engine.tree_svg(view()))

    assert {element.tag.split("}")[1] for element in picture.iter()} == {
        "svg",
        "title",
        "rect",
        "path",
        "text",
        "g",
    }
    assert '"<b>\\n" not in' in "".join(picture.itertext())
