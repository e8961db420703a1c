"""The list of commands in `botkit --help`, which imports none of them."""

import ast
from pathlib import Path


def module_of(command: str) -> str:
    return command.replace("-", "_")


def summary_of(command: str) -> str:
    """The first line of its help: of the one docstring in its source that holds examples."""
    source = ast.parse(Path(__file__).with_name(f"{module_of(command)}.py").read_bytes())
    docstrings = (ast.get_docstring(node) or "" for node in source.body if isinstance(node, ast.FunctionDef))
    return next(text for text in docstrings if "\b" in text).partition("\n")[0]
