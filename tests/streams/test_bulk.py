import io
import random
from pathlib import Path

import pytest

from botkit.errors import BotkitError
from botkit.streams.accounts import Account, check_account, read_accounts
from botkit.streams.inputs import open_inputs
from botkit.streams.rejects import Rejects
from botkit.streams.stages import read_in_bulk

ODD_LINES = [
    b"",
    b'{"id": 7, "label": null}',
    b'{"id": "a", "mine": NaN}\r',
    b'{"id": "a", "label": "cat"}',
    b'{"label": "bot"}',
    b'{"id": ""}',
    b'{"id": "a", "profile": {"followers": null}}',
    b'{"id": "a", "profile": {"created_at": "2020-02-30T00:00:00Z"}}',
    b'{"id": "a", "posts": [{"likes": -1}]}',
    b'{"id": "a", "mine": "\xff"}',
    b'{"id": "a"} {"id": "b"}',
    b'{"id":\n"a"}',
    b'{"id": "a", "mine": ' + b"[" * 100_000 + b"]" * 100_000 + b"}",
    b'{"id": "a", "prompt": "botkit_error"}',
    b'{"id": "a", "botkit_error": "it failed"}',
]


def outcome(read, kept):
    try:
        return list(read(Rejects(kept))), kept and kept.getvalue()
    except BotkitError as error:
        return str(error)


@pytest.mark.parametrize("odd", ODD_LINES, ids=lambda line: repr(line[:40]))
@pytest.mark.parametrize("keep", [io.BytesIO, lambda: None], ids=["rejects", "strict"])
def test_records_errors_and_rejects_are_those_of_reading_line_by_line(odd, keep):
    lines = [b'{"id": "%d", "mine": "%s"}' % (number, b"x" * 300) for number in range(800)]
    lines.insert(random.Random(odd).randrange(300, 800), odd)
    Path("in.jsonl").write_bytes(b"\n".join(lines))
    in_bulk = outcome(lambda rejects: read_in_bulk(open_inputs(["in.jsonl"]), Account, check_account, rejects), keep())
    assert in_bulk == outcome(lambda rejects: read_accounts(["in.jsonl"], rejects), keep())
