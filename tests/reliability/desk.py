"""A user's folder, with earlier work in it, and what must hold there after any run."""

import io
import re
import shutil
from contextlib import chdir
from functools import partial
from itertools import count
from pathlib import Path

import numpy as np

from botkit.streams.inputs import ZIP_MAGIC
from tests.reliability import conditions
from tests.reliability.jobs import STORED
from tests.running import Result

PLACES = ("out", "models", "cache", "tmp")


def lay_out():
    for place in PLACES:
        Path(place).mkdir()
    Path("out/result").write_text("earlier work")
    shutil.copytree(STORED / "svm", "models/model")


def contents(*places):
    files = (path for place in places or ("out", "models") for path in Path(place).rglob("*"))
    return {str(path): path.read_bytes() for path in files if path.is_file() and ".partial" not in str(path)}


def litter():
    # torch makes one empty folder, which never becomes two.
    scratch = [path for path in Path("tmp").iterdir() if not path.name.startswith("torchinductor_")]
    return [
        *scratch,
        *Path().rglob("*.partial"),
        *(path for path in Path().iterdir() if path.name not in (*PLACES, "in")),
    ]


def _same(found, expected):
    """Text vectors vary a little with the batch, and so with what the cache held."""
    if found == expected or not (found and expected and expected.startswith(ZIP_MAGIC)):
        return found == expected
    found, expected = (dict(np.load(io.BytesIO(data))) for data in (found, expected))
    near = np.allclose(found.pop("text", 0), expected.pop("text", 0), atol=0.05, equal_nan=True)
    return near and all(found[key].tobytes() == array.tobytes() for key, array in expected.items())


class Desk:
    def __init__(self, launcher, scratch, names, usual):
        self._launcher, self._scratch, self._names, self._usual = launcher, scratch, names, usual
        self._numbers, self._expected = count(), {}

    def start(self, job, *unusual, stdout=None, launcher=None, offline=False, **names):
        """Returns the function that waits for its result."""
        launcher, number = launcher or self._launcher, next(self._numbers)
        said, written = (self._scratch / f"{number}.{name}" for name in ("stderr", "stdout"))
        arguments = [re.sub("^@", f"{STORED}/", word).format_map(self._names | names) for word in job.line.split()]
        hub = [] if offline else [partial(conditions.downloaded, next((STORED / "base").iterdir()))]
        written.touch()
        pid = launcher.start(arguments, [*self._usual, *hub, *unusual], ["/dev/null", stdout or written, said])
        return lambda: Result(launcher.wait(pid), written.read_bytes(), said.read_text())

    def run(self, job, *unusual, **options):
        return self.start(job, *unusual, **options)()

    def expected(self, job):
        """The stdout and the files of a run that nothing disturbs, and the folder of its cache."""
        if job not in self._expected:
            (folder := self._scratch / f"expected-{next(self._numbers)}").mkdir()
            with chdir(folder):
                lay_out()
                done = self.run(job)
                assert done.status == 0, done.stderr
                self._expected[job] = done.stdout, contents(), folder / "cache"
        return self._expected[job]

    def assert_right(self, job, done):
        stdout, files, _ = self.expected(job)
        assert_spoke_plainly(done, 0)
        found = contents()
        assert [name for name in found | files if not _same(found.get(name), files.get(name))] == []
        assert (done.stdout, litter()) == (stdout, [])

    def assert_nothing_lost(self, job=None):
        """The outputs and the model are each as they were, or as a whole run of `job` leaves them."""
        earlier = {"out/result": b"earlier work"}
        earlier |= {
            name.replace(str(STORED / "svm"), "models/model"): data for name, data in contents(STORED / "svm").items()
        }
        states, found = [earlier, *([self.expected(job)[1]] if job else [])], contents()
        for name in found | earlier:
            assert any(found.get(name) == state.get(name) for state in states), name
        models = [{item for item in state.items() if item[0].startswith("models/")} for state in states]
        assert any(model <= found.items() for model in models)

    def assert_refused(self, done, message, job=None, status=1):
        assert_spoke_plainly(done, status)
        errors = [line for line in done.stderr.splitlines() if ": error: " in line]
        assert errors == done.stderr.splitlines()[-1:], done.stderr
        assert re.search(message, errors[0]), errors[0]
        self.assert_nothing_lost(job)
        assert litter() == []


def assert_spoke_plainly(done, status):
    assert done.status == status, done.stderr
    assert "bug in botkit" not in done.stderr, done.stderr
    assert all(line.startswith("botkit ") for line in done.stderr.splitlines()), done.stderr
