"""CSV tables of accounts and of edges, in which no account's text can become a formula."""

import csv
import logging
import re
from typing import IO

from botkit.evaluation.export.network import Network
from botkit.evaluation.export.table import Cell, Table

log = logging.getLogger(__name__)

# A spreadsheet that splits on semicolons or tabs starts a cell after each, and after a line break, quoted or not.
# In East Asian locales the full-width signs start a formula too.
_FORMULA = re.compile(r"""(?:^|(?<=[;\t\r\n]))(?=[ "]*[=+\-@\uff1d\uff0b\uff0d\uff20])""")
_SEPARATOR = re.compile(r"[;\t\r\n]")
_NEGATIVE = re.compile(r"-[0-9]+(\.[0-9]+)?")
# Spreadsheets keep 15 digits, drop leading zeros, and read 12e3 as a number.
_DIGITS = re.compile(r"-?[0-9]{12,200}|0[0-9]{1,200}|[0-9]{1,200}[eE][0-9]{1,3}")


def _cell(value: Cell | None, excel: bool) -> Cell | None:
    if not isinstance(value, str):
        return str(value).lower() if isinstance(value, bool) else value
    if excel and _DIGITS.fullmatch(value):
        return f'="{value}"'
    # Trying _FORMULA at every place of every text takes a fifth of an export's time.
    if not (_FORMULA.match(value) or _SEPARATOR.search(value)):
        return value
    return value if _NEGATIVE.fullmatch(value) else _FORMULA.sub("'", value)


def write_accounts(table: Table, file: IO[str], excel: bool) -> None:
    columns, writer, at_risk = list(table.columns()), csv.writer(file), False
    writer.writerow([_cell(name, excel) for name in columns])
    for row in table.rows():
        writer.writerow([_cell(row.get(name), excel) for name in columns])
        at_risk = at_risk or bool(_DIGITS.fullmatch(str(row["id"])))
    if at_risk and not excel:
        log.info("a spreadsheet would round some of these ids. To open the file in one, add --excel")


def write_edges(network: Network, with_scores: bool, file: IO[str], excel: bool) -> None:
    names = [_cell(name, excel) for name in network.names]
    relations, scores = [_cell(name, excel) for name in network.edges.relations], network.scores
    writer, width = csv.writer(file), 5 if with_scores else 3
    writer.writerow(["source", "target", "relation", "source_score", "target_score"][:width])
    writer.writerows(
        (names[source], names[target], relations[relation], scores[source], scores[target])[:width]
        for source, target, relation in network.triples()
    )
