"""A tree as an SVG picture, root on the left, so that it grows downwards like a page."""

from xml.etree.ElementTree import Element, SubElement, tostring

from engine.inspection.tree_text import describe_outcome, on_one_line, shorten
from engine.results import TreeNode, TreeView

_BOX_WIDTH, _BOX_HEIGHT, _COLUMN_PITCH, _ROW_PITCH, _MARGIN = 300, 60, 348, 68, 8
_LINE_PITCH, _MOST_CHARACTERS = 16, 38
_INK, _FAINT_INK, _LINE, _SPLIT_FILL, _LEAF_FILL = "#1c2620", "#5b6a61", "#a9b8ae", "#ffffff", "#e6f2ea"


def tree_svg(view: TreeView) -> str:
    corners = _lay_out(view.nodes)
    width = max(x for x, _ in corners) + _BOX_WIDTH + _MARGIN
    height = max(y for _, y in corners) + _BOX_HEIGHT + _MARGIN
    size = {"width": f"{width:g}", "height": f"{height:g}", "viewBox": f"0 0 {width:g} {height:g}"}
    font = {"font-family": "system-ui, sans-serif", "font-size": "12"}
    picture = Element("svg", {"xmlns": "http://www.w3.org/2000/svg", "role": "img", **size, **font})
    SubElement(picture, "title").text = f"A decision tree with {view.n_leaves} leaves"
    SubElement(picture, "rect", width="100%", height="100%", fill=_SPLIT_FILL)
    for node, corner in zip(view.nodes, corners, strict=True):
        for child, answer in (node.left, "yes"), (node.right, "no"):
            if child is not None:
                _draw_branch(picture, corner, corners[child], answer)
        _draw_box(picture, node, corner)
    return tostring(picture, encoding="unicode")


def _lay_out(nodes: list[TreeNode]) -> list[tuple[float, float]]:
    """Each box's corner. Every leaf has a row of its own, and a split sits midway between its children."""
    depths, rows, n_leaves, pending = [0] * len(nodes), [0.0] * len(nodes), 0, [0]
    while pending:
        node = nodes[place := pending.pop()]
        if node.left is None or node.right is None:
            rows[place], n_leaves = n_leaves, n_leaves + 1
        else:
            depths[node.left] = depths[node.right] = depths[place] + 1
            pending += [node.right, node.left]
    for place, node in reversed(list(enumerate(nodes))):
        if node.left is not None and node.right is not None:
            rows[place] = (rows[node.left] + rows[node.right]) / 2
    return [
        (_MARGIN + depth * _COLUMN_PITCH, _MARGIN + row * _ROW_PITCH)
        for depth, row in zip(depths, rows, strict=True)
    ]


def _draw_branch(
    picture: Element, parent: tuple[float, float], child: tuple[float, float], answer: str
) -> None:
    start, middle = parent[0] + _BOX_WIDTH, _BOX_HEIGHT / 2
    path = f"M{start} {parent[1] + middle}h14V{child[1] + middle}H{child[0]}"
    SubElement(picture, "path", d=path, fill="none", stroke=_LINE)
    SubElement(
        picture, "text", x=f"{start + 20}", y=f"{child[1] + middle - 5}", fill=_FAINT_INK
    ).text = answer


def _draw_box(picture: Element, node: TreeNode, corner: tuple[float, float]) -> None:
    prediction, support = describe_outcome(node)
    if node.rule is None or node.column is None:
        lines, fill = [prediction, support], _SPLIT_FILL if node.cut else _LEAF_FILL
    else:
        # The test has a line of its own, so that a long name never cuts a threshold short.
        name = on_one_line(node.column)
        lines, fill = [name, node.rule[len(name) + 1 :], f"{prediction}, {support}"], _SPLIT_FILL
    box = SubElement(picture, "g", transform=f"translate({corner[0]} {corner[1]})")
    SubElement(box, "title").text = _for_xml(" ".join(lines[:-1]) + f"; {lines[-1]}")
    SubElement(box, "rect", width=f"{_BOX_WIDTH}", height=f"{_BOX_HEIGHT}", rx="8", fill=fill, stroke=_LINE)
    for place, line in enumerate(lines, 1):
        style = {"fill": _FAINT_INK} if place == len(lines) else {"fill": _INK, "font-weight": "600"}
        y = _BOX_HEIGHT / 2 + (place - len(lines) / 2) * _LINE_PITCH - 4
        SubElement(box, "text", style, x="10", y=f"{y:g}").text = shorten(_for_xml(line), _MOST_CHARACTERS)


def _for_xml(text: str) -> str:
    """XML cannot hold control characters, even escaped."""
    return "".join(character if character.isprintable() else " " for character in text)
