"""Writes docs/commands.md and completions/ from the command line's own definitions."""

import sys
from importlib import import_module
from inspect import cleandoc
from pathlib import Path
from typing import Literal, NamedTuple, get_args, get_origin

import typer

from botkit.cli.app import COMMANDS, add_commands, app
from botkit.detectors.classifiers import CLASSIFIERS
from botkit.features.blocks import BLOCKS
from botkit.sources.catalogue import DATASETS
from botkit.sources.formats import FORMATS, TABLE

# Values that live in tables which `--help` does not import.
VALUES = {
    ("train", "--method"): ["auto", *CLASSIFIERS],
    ("fuse", "--method"): list(CLASSIFIERS),
    ("unify", "--format"): [*FORMATS, TABLE],
    (None, "--with"): list(BLOCKS),
    (None, "--test"): list(DATASETS),
    (None, "--leave-out"): ["dataset", *DATASETS],
}
PIPE = r"\|"
WORDS = {"datasets": ["list", "get", *DATASETS]}


class Flag(NamedTuple):
    name: str
    # What stands for its value. Empty for a switch.
    placeholder: str
    values: list[str]
    help: str


def choices_in(annotation):
    if get_origin(annotation) is Literal:
        return list(map(str, get_args(annotation)))
    return [choice for inner in get_args(annotation) for choice in choices_in(inner)]


def flags_of(name, command):
    """From the definitions and not from typer's own layout of them, which changes between its releases."""
    annotations, found = import_module(f"botkit.cli.{name.replace('-', '_')}").run.__annotations__, []
    for parameter in command.params:
        for spelt in (option for option in (*parameter.opts, *parameter.secondary_opts) if option.startswith("--")):
            choices = choices_in(annotations.get(parameter.name))
            placeholder = "" if parameter.is_flag else parameter.metavar or "|".join(choices) or "N"
            shown = not parameter.is_flag and parameter.default is not None and "[default" not in (parameter.help or "")
            said = " ".join(f"{parameter.help or ''}{f' [default: {parameter.default}]' * shown}".split())
            said = said if spelt in parameter.opts else f"The opposite of `{parameter.opts[0]}`."
            found.append(
                Flag(spelt, placeholder, VALUES.get((name, spelt)) or VALUES.get((None, spelt)) or choices, said)
            )
    return found


def cases(flags, offer):
    """The two `case` statements that bash and zsh share. `offer` spells the line that offers some words."""
    lines = ['    case "$command $previous" in']
    for name, own in flags.items():
        lines += [f'        "{name} {flag.name}") {offer(flag.values)}; return ;;' for flag in own if flag.values]
    lines += ["    esac", '    case "$command $current" in']
    lines += [f'        "{name} -"*) {offer([flag.name for flag in own])}; return ;;' for name, own in flags.items()]
    lines += [f'        "{name} "*) {offer(words)}; return ;;' for name, words in WORDS.items()]
    return "\n".join([*lines, "    esac"])


def bash(flags):
    def offer(words):
        return f'_botkit_offer "{" ".join(words)}"'

    return f"""# Written by `make reference`. Use: source completions/botkit.bash
_botkit_offer() {{
    local before=${{current%"${{current##*,}}"}}
    COMPREPLY=($(compgen -P "$before" -W "$1" -- "${{current##*,}}"))
}}
_botkit() {{
    local command=${{COMP_WORDS[1]}} current=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD-1]}}
    if ((COMP_CWORD == 1)); then {offer([*flags, "--help", "--version"])}; return; fi
{cases(flags, offer)}
}}
complete -o default -F _botkit botkit
"""


def zsh(flags):
    def offer(words):
        return f"compadd -- {' '.join(words)}"

    return f"""#compdef botkit
# Written by `make reference`. Put this file in a folder of your $fpath.
_botkit() {{
    local command=$words[2] current=$words[CURRENT] previous=$words[CURRENT-1]
    if ((CURRENT == 2)); then {offer([*flags, "--help", "--version"])}; return; fi
    compset -P '*,'
{cases(flags, offer)}
    _files
}}
_botkit "$@"
"""


def fish(flags):
    lines = [
        "# Written by `make reference`. Put this file in ~/.config/fish/completions.",
        f"complete -c botkit -f -n __fish_use_subcommand -a '{' '.join(flags)}'",
    ]
    for name, own in flags.items():
        start = f"complete -c botkit -n '__fish_seen_subcommand_from {name}'"
        for flag in own:
            value = f" -x -a '{' '.join(flag.values)}'" if flag.values else " -r" * bool(flag.placeholder)
            lines.append(f"{start} -l {flag.name[2:]}{value}")
        if name in WORDS:
            lines.append(f"{start} -f -a '{' '.join(WORDS[name])}'")
    return "\n".join(lines) + "\n"


def manual(group, flags):
    lines = [
        "# Commands",
        "",
        "`make reference` writes this page from `--help`. Every command also takes `--quiet` and `--debug`.",
    ]
    for name in COMMANDS:
        about, _, examples = cleandoc(group.commands[name].help).partition("\b")
        lines += ["", f"## `botkit {name}`", "", about.strip(), "", "```sh", cleandoc(examples), "```", ""]
        lines += ["| Option | Use |", "|---|---|"]
        for flag in (flag for flag in flags[name] if flag.name not in ("--quiet", "--debug")):
            cells = (f"`{f'{flag.name} {flag.placeholder}'.strip()}`", flag.help)
            lines.append(f"| {' | '.join(cell.replace('|', PIPE) for cell in cells)} |")
    return "\n".join(lines) + "\n"


def main(folder):
    add_commands(COMMANDS)
    group = typer.main.get_command(app)
    flags = {name: flags_of(name, group.commands[name]) for name in COMMANDS}
    written = {
        "docs/commands.md": manual(group, flags),
        "completions/botkit.bash": bash(flags),
        "completions/_botkit": zsh(flags),
        "completions/botkit.fish": fish(flags),
    }
    for name, text in written.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent.parent)
