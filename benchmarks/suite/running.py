"""Plans the runs, and makes one."""

import os
import signal
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from statistics import median
from subprocess import CalledProcessError
from typing import NamedTuple

from measuring import Measure, measure

from suite.cases import CASES, LARGE, ONCE, PEER_SCRIPTS, THOUSAND, UNIFY_SCORE, Case
from suite.goals import GOALS, Result
from suite.materials import REAL_KINDS, Materials, UnavailableError


class Run(NamedTuple):
    case: str
    input: str
    size: int
    through: str


def _sizes(case: Case, asked: Sequence[int], long: bool) -> Sequence[int]:
    """Sizes that are asked for stop at the largest that the work allows."""
    own = (*case.sizes, *case.longer) if long else case.sizes
    return sorted({min(size, max(own)) for size in asked}) if asked and own else own


def planned(only: Sequence[str], sizes: Sequence[int], real: bool, long: bool, peers: bool) -> list[Run]:
    """The goals come first and the largest sizes last, so that a run cut short has lost the least."""
    runs = []
    for name, case in CASES.items():
        if only and name not in only:
            continue
        takes_real = real and case.sizes != ONCE and any(f"{{{kind}}}" in case.command for kind in REAL_KINDS)
        for size in _sizes(case, sizes, long or bool(only and (sizes or not case.sizes))):
            for whose in ("generated", "real")[: 1 + takes_real]:
                for through in ("cli", "api")[: 1 + bool(case.call)]:
                    departures = (whose == "real") + (through == "api") + (size > LARGE)
                    if long or sizes or departures <= 1:
                        runs.append(Run(name, whose, size, through))
    goals = {Run(goal.case, "generated", goal.size, "cli") for goal in GOALS}
    runs.sort(key=lambda run: (run not in goals, max(run.size, THOUSAND), run.through == "api"))
    scripts = [name for name in PEER_SCRIPTS if (name in only if only else peers)]
    return [*runs, *(Run(name, "real" if real else "generated", THOUSAND, "script") for name in scripts)]


@contextmanager
def _limited(seconds: float) -> Iterator[None]:
    def stop(*_: object) -> None:
        raise UnavailableError("out of time")

    if seconds <= 0:
        stop()
    signal.signal(signal.SIGALRM, stop)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def _timed(command: str, materials: Materials, output: Path | str = os.devnull) -> Measure:
    """With an empty cache, so that no run lives off an earlier one."""
    command = command.format_map(materials)
    with tempfile.TemporaryDirectory(dir=materials.scratch) as folder:
        start = "cd {scratch}; export BOTKIT_CACHE=$PWD/cache".format_map(replace(materials, scratch=Path(folder)))
        return measure(f"exec 2> {materials['scratch']}/stderr; {start}; {command}", output)


def _measured(run: Run, materials: Materials) -> Result:
    if run.through == "script":
        _timed(f"{{python}} {{benchmarks}}/{PEER_SCRIPTS[run.case]}", materials, printed := materials.scratch / "out")
        return {"printed": printed.read_text().strip()}
    if run.case == UNIFY_SCORE:
        import unify_score

        (folder := materials.folder / UNIFY_SCORE).mkdir(exist_ok=True)
        # Anew, and in another process: `measure` is most exact while this one is small.
        fit = "import pathlib, sys, unify_score; unify_score.fit_models(pathlib.Path(sys.argv[1]))"
        _timed(f"cd {{benchmarks}} && {{python}} -c '{fit}' {{folder}}/{UNIFY_SCORE}", materials)
        found = unify_score.compare(run.size, folder)
    else:
        case = CASES[run.case]
        call = f"{{python}} -P {{benchmarks}}/suite/calls.py {case.call}"
        commands = [call] if run.through == "api" else list(filter(None, (case.command, case.peer)))
        rounds = [[_timed(command, materials) for command in commands] for _ in range(case.repeats)]
        found = [Measure(*map(median, zip(*repeats, strict=True))) for repeats in zip(*rounds, strict=True)]
    ours, *peer = (one._asdict() for one in found)
    return ours | ({"peer": peer[0]} if peer else {})


def result_of(run: Run, materials: Materials, seconds: float) -> Result:
    """It says why, if the run failed or was skipped."""
    materials = replace(materials, size=run.size, real=materials.real if run.input == "real" else None)
    (said := materials.scratch / "stderr").write_text("")
    try:
        with _limited(seconds):
            return _measured(run, materials)
    except UnavailableError as cause:
        return {"skipped": str(cause)}
    except CalledProcessError as error:
        last = said.read_text(errors="replace").splitlines()[-1:]
        return {"failed": ": ".join([f"exit status {error.returncode}", *last])}
    except (Exception, SystemExit) as error:
        return {"failed": repr(error)}
