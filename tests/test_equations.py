"""Each paper's table of equations names code that exists."""

import ast
import re

import pytest

from tests.running import ROOT


def defined_in(body):
    """Functions, classes, methods as Class.method, and constants."""
    for node in body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name
        if isinstance(node, ast.ClassDef):
            yield from (f"{node.name}.{name}" for name in defined_in(node.body))
        if isinstance(node, ast.Assign | ast.AnnAssign):
            yield from map(ast.unparse, node.targets if isinstance(node, ast.Assign) else [node.target])


@pytest.mark.parametrize("page", ["summarize", "mgdil", "cb-mte", "graphs", "graph-synthesis"])
def test_the_table_names_real_code(page):
    text = (ROOT / "docs" / f"{page}.md").read_text()
    table = text.partition("| Paper | Code, under `botkit/` |")[2].partition("\n\n")[0]
    named = re.findall(r"`([\w/]+\.py)`: ((?:`[\w.]+`(?:, )?)+)", table)
    assert 0 < len(named) == table.count(".py`")
    for path, names in named:
        defined = set(defined_in(ast.parse((ROOT / "botkit" / path).read_text()).body))
        assert set(re.findall(r"`([\w.]+)`", names)) <= defined, path
