"""The user's own tables: CSV, TSV, workbooks, Parquet and JSON. See docs/tables.md.

`containers` opens a file as tables, `header` finds their column names, `layout` says which column holds which field,
`batches` reads the cells, and `records` makes pieces of accounts. `outside_scores` reads another method's scores.
"""

from botkit.sources.tables.scores import outside_scores

__all__ = ["outside_scores"]
