"""GraphML, written node by node, so that no document tree is held."""

import re
from contextlib import closing
from functools import partial
from itertools import chain
from typing import IO
from xml.sax.saxutils import escape

from botkit.evaluation.export.network import Network
from botkit.evaluation.export.table import Cell, Row, Table
from botkit.graphs.edges import INFERRED

_HEAD = """<?xml version="1.0" encoding="UTF-8"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="relation" for="edge" attr.name="relation" attr.type="string"/>
<key id="inferred" for="edge" attr.name="inferred" attr.type="boolean"/>
"""
# XML has no way to write these at all.
_FORBIDDEN = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_SPECIAL = re.compile(r'[\x00-\x1f&<>"\ud800-\udfff\ufffe\uffff]')
_ENTITIES = {'"': "&quot;", "\n": "&#10;", "\r": "&#13;", "\t": "&#9;"}


def _xml(value: Cell) -> str:
    if not isinstance(value, str):
        return str(value).lower()
    if not _SPECIAL.search(value):
        return value
    return escape(_FORBIDDEN.sub(lambda match: ascii(match[0])[1:-1], value), _ENTITIES)


def _type(kinds: set[type]) -> str:
    return (
        "boolean" if kinds == {bool} else "long" if kinds == {int} else "double" if kinds <= {int, float} else "string"
    )


def _attributes(keys: dict[str, str], rows: list[Row]) -> list[str]:
    return [
        "".join([f'<data key="{keys[key]}">{_xml(value)}</data>' for key, value in row.items() if key != "id"])
        for row in rows
    ]


def write_graphml(table: Table, network: Network, file: IO[str]) -> None:
    columns = {name: kinds for name, kinds in table.columns().items() if name != "id"}
    keys = {name: f"d{number}" for number, name in enumerate(columns)}
    file.write(_HEAD)
    for name, kinds in columns.items():
        file.write(f'<key id="{keys[name]}" for="node" attr.name="{_xml(name)}" attr.type="{_type(kinds)}"/>\n')
    file.write('<graph edgedefault="directed">\n')
    names = list(map(_xml, network.names))
    with closing(table.mapped(partial(_attributes, keys))) as pages:
        nodes = zip(names, chain.from_iterable(pages), strict=True)
        file.writelines(f'<node id="{name}">{data}</node>\n' for name, data in nodes)
    relations = [
        f'<data key="relation">{_xml(name)}</data><data key="inferred">{_xml(name.startswith(INFERRED))}</data>'
        for name in network.edges.relations
    ]
    file.writelines(
        f'<edge source="{names[source]}" target="{names[target]}">{relations[relation]}</edge>\n'
        for source, target, relation in network.triples()
    )
    file.write("</graph>\n</graphml>\n")
