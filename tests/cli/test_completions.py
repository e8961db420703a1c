"""Tab in each real shell. PATH is empty, so neither botkit nor Python can be started."""

import os
import pty
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from tests.running import ROOT

COMPLETIONS = ROOT / "completions"
# What is typed after `botkit`, and what Tab makes of its last word.
CASES = {
    "su": "summarize",
    "--vers": "--version",
    "--quiet compl": "complete-edges",
    "-q score --expl": "--explain",
    "score --hel": "--help",
    "score acc": "accounts.jsonl",
    "score --model=acc": "--model=accounts.jsonl",
    "train --method sv": "svm",
    "train --method=sv": "--method=svm",
    "train --method rg": "rg",
    "gnn --method rgc": "rgcn",
    "fuse --reducer u": "umap",
    "synth-graph --method ch": "chung-lu",
    "complete-edges --strategy mention,co": "mention,co-mention",
    "embed --with str": "structure",
    "embed --with meta,text,str": "meta,text,structure",
    "embed --with=meta,str": "--with=meta,structure",
    "stress --without gr": "graph",
    "render --part train --meth": "--meth",
    "datasets g": "get",
    "datasets get botwiki-2019 gil": "gilani-2017",
    "datasets get --mirror acc": "accounts.jsonl",
    "split --test botwiki-2019,gil": "botwiki-2019,gilani-2017",
}
INTERACTIVE = {
    "bash": (["--norc", "-i"], f"source {COMPLETIONS}/botkit.bash"),
    "zsh": (["-f", "-i"], f"fpath=({COMPLETIONS} $fpath); autoload compinit; compinit -u -D"),
}


def environment():
    return {"PATH": "/nowhere", "HOME": str(Path.cwd()), "TERM": "xterm", "INPUTRC": os.devnull}


def typed_at_a_terminal(shell):
    options, setup = INTERACTIVE[shell]
    lines = [setup, 'botkit() { echo "${@: -1}" >> words; }', *(f"botkit {typed}\t" for typed in CASES), "exit", ""]
    keyboard, terminal = pty.openpty()
    ends = {"stdin": terminal, "stdout": terminal, "stderr": terminal}
    with subprocess.Popen([shutil.which(shell), *options], env=environment(), start_new_session=True, **ends):
        os.close(terminal)
        os.write(keyboard, "\n".join(lines).encode())
        with suppress(OSError):
            while os.read(keyboard, 1 << 16):
                pass
    os.close(keyboard)
    return Path("words").read_text().splitlines()


def offered_by_fish(typed):
    script = f"source {COMPLETIONS}/botkit.fish; complete -C 'botkit {typed}'"
    done = subprocess.run([shutil.which("fish"), "-N", "-c", script], env=environment(), capture_output=True, text=True)
    assert done.stderr == ""
    last = typed.split()[-1]
    # It also lists loose matches, which Tab passes over for one that starts alike.
    words = [word for line in done.stdout.splitlines() if (word := line.partition("\t")[0]).startswith(last)]
    return " ".join(words) or last


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_tab_completes(shell):
    if not shutil.which(shell):
        pytest.skip(f"needs {shell}")
    Path("accounts.jsonl").touch()
    words = map(offered_by_fish, CASES) if shell == "fish" else typed_at_a_terminal(shell)
    assert dict(zip(CASES, words, strict=True)) == CASES
