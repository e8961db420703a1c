"""Lays out a table as plain text."""

from collections.abc import Sequence

from botkit.streams.printable import printable


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """A line for each row: its name on the left, and its figures to the right."""
    cells = [[printable(" ".join(cell.split())) for cell in row] for row in rows]
    first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
    return ["  ".join([name.ljust(first), *map(str.rjust, figures, widths)]) for name, *figures in cells]
