"""Completion scripts that hold every word, and so start no program. `flags` maps each command to its options."""

from botkit.sources.catalogue import DATASETS

OF_BOTKIT = ["--help", "--version", "--quiet", "--debug"]
ACTIONS = ["list", "get"]


def _cases(flags, offer, files):
    """What bash and zsh share. `offer` spells the line that offers some words, and `files` the one for file names."""

    def case(pattern, line):
        return f"        {pattern}) {line}; return ;;"

    values = [
        case(f'"{name} {flag.name}"', offer(flag.values)) for name in flags for flag in flags[name] if flag.values
    ]
    options = [case(f'"{name} -"*', offer([*(flag.name for flag in flags[name]), "--help"])) for name in flags]
    datasets = [case('"datasets datasets"', offer(ACTIONS)), case('"datasets --mirror"', files)]
    lines = ['    case "$command $previous" in', *values, "    esac"]
    lines += ['    case "$command $current" in', case('" "*', offer([*flags, *OF_BOTKIT])), *options, "    esac"]
    lines += ['    case "$command $previous" in', *datasets, case('"datasets "*', offer(DATASETS)), "    esac"]
    return "\n".join(lines)


def bash(flags):
    def offer(words):
        return f'_botkit_offer "{" ".join(words)}"'

    return f"""# Written by `make reference`. Use: source completions/botkit.bash
_botkit_offer() {{
    local before=${{current%"${{current##*,}}"}}
    COMPREPLY=($(compgen -P "$before" -W "$1" -- "${{current##*,}}"))
}}
_botkit() {{
    local word command= current=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD-1]}}
    for word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do [[ $word == -* ]] || {{ command=$word; break; }}; done
    # bash makes three words of --option=value.
    [[ $previous != = ]] || previous=${{COMP_WORDS[COMP_CWORD-2]}}
    [[ $current != = ]] || current=
{_cases(flags, offer, "COMPREPLY=()")}
}}
complete -o default -F _botkit botkit
"""


def zsh(flags):
    def offer(words):
        return f"compset -P '*,'; compadd -- {' '.join(words)}"

    return f"""#compdef botkit
# Written by `make reference`. Put this file in a folder of your $fpath.
_botkit() {{
    local word command= current=$words[CURRENT] previous=$words[CURRENT-1]
    for word in ${{words[2,CURRENT-1]}}; do [[ $word == -* ]] || {{ command=$word; break; }}; done
    if compset -P 1 '--*='; then previous=${{current%%=*}} current=; fi
{_cases(flags, offer, "_files")}
    _files
}}
_botkit "$@"
"""


_FISH_START = """# Written by `make reference`. Put this file in ~/.config/fish/completions.
function __botkit_after
    set -l words (string match -v -- '-*' (commandline -opc)[2..])
    string match -q -- "$argv" "$words "
end
function __botkit_offer
    set -l before (string replace -ra -- '^--[^=]*=|[^,]*$' '' (commandline -ct))
    printf '%s\\n' "$before"$argv
end"""


def fish(flags):
    def after(words):
        return f"complete -c botkit -n '__botkit_after \"{words}\"'"

    lines = [_FISH_START, f"{after(' ')} -f -a '{' '.join(flags)}'", "complete -c botkit -l help"]
    lines += [f"{after(' ')} -l {name[2:]}" for name in OF_BOTKIT[1:]]
    lines += [
        f"{after('datasets ')} -f -a '{' '.join(ACTIONS)}'",
        f"{after('datasets * ')} -f -a '{' '.join(DATASETS)}'",
    ]
    for name, own in flags.items():
        for flag in own:
            value = (
                f" -x -a '(__botkit_offer {' '.join(flag.values)})'" if flag.values else " -r" * bool(flag.placeholder)
            )
            lines.append(f"{after(f'{name} *')} -l {flag.name[2:]}{value}")
    return "\n".join(lines) + "\n"
