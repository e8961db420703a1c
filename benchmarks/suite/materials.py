"""What the names in braces in a case stand for. Each is made when first asked for, and is not timed."""

import hashlib
import shlex
import sys
from dataclasses import dataclass, replace
from pathlib import Path

from measuring import measure

BENCHMARKS = Path(__file__).resolve().parent.parent
# Inputs that come from the real stream, where one is given.
REAL_KINDS = ("profiles", "posts", "graph", "circles", "scores")
_KINDS = (*REAL_KINDS, "accounts_csv", "posts_csv")
_LEARNT_FROM = 5000
_SCORED = 20_000


class UnavailableError(Exception):
    """A case needs what the user did not give."""


@dataclass(frozen=True)
class Materials:
    # Inputs stay here between runs. Models are in `scratch`, as they must be those of the code that is measured.
    folder: Path
    scratch: Path
    size: int = 0
    real: Path | None = None
    datasets: Path | None = None
    peers: Path | None = None

    def __getitem__(self, name: str) -> str:
        """For `str.format_map`."""
        found = self._input(name) if name in _KINDS else getattr(self, name)
        if found is None:
            raise UnavailableError(f"needs --{name}")
        return shlex.quote(str(found))

    @property
    def python(self) -> str:
        return sys.executable

    @property
    def benchmarks(self) -> Path:
        return BENCHMARKS

    @property
    def model(self) -> Path:
        """The default detector, from accounts that no input holds."""
        simulated = f"botkit demo --emit --max-posts 0 --accounts {_LEARNT_FROM} --seed 1"
        renamed = """jq -c 'del(.posts, .edges) | .platform = "elsewhere"'"""
        return self._model("model", f"{simulated} | {renamed} | botkit train -q --save")

    @property
    def starter(self) -> Path:
        return self._model("starter", f"botkit starter -q --from {self['datasets']} --save")

    def _model(self, name: str, command: str) -> Path:
        if not (path := self.scratch / name).exists():
            measure(f"{command} {shlex.quote(str(path))}")
        return path

    def _input(self, kind: str) -> Path:
        whose = "generated"
        if self.real:
            known = f"{self.real} {self.real.stat().st_size} {self.real.stat().st_mtime_ns}"
            whose = f"real-{hashlib.sha256(known.encode()).hexdigest()[:8]}"
        path = self.folder / f"{whose}-{kind}-{self.size}.{'csv' if kind.endswith('_csv') else 'jsonl'}"
        if not path.exists():
            command = f"cd {self['benchmarks']} && {self['python']} -m suite.corpora {kind} {self.size}"
            if kind == "scores":
                profiles = replace(self, size=min(self.size, _SCORED))["profiles"]
                command = f"botkit score -q {profiles} --model {self['model']} | ({command} -)"
            elif self.real:
                command += f" {self['real']}"
            measure(command, partial := path.with_suffix(".partial"))
            partial.replace(path)
        if not path.stat().st_size:
            raise UnavailableError(f"the real stream has no {kind}")
        return path
