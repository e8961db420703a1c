"""botkit stress"""

import math
from pathlib import Path
from typing import Annotated

from typer import Option

from botkit.cli import console, served
from botkit.cli.groups import with_groups
from botkit.cli.options import DEFAULT_SEED, Context, Inputs, Jobs, Name, NoCache, Output, RejectsFile, Seed, listed
from botkit.cli.pipes import connect
from botkit.cli.runtime import runtime_with
from botkit.errors import UsageError
from botkit.streams.jsonl import write_records

_MOST_NOISE = 100


@with_groups
def run(
    *,
    inputs: Inputs = None,
    output: Output = None,
    model: Annotated[Path | None, Option(metavar="DIR", help="A model that train, fuse or gnn saved.")] = None,
    noise: Annotated[
        list[str] | None,
        Option(metavar="SIGMA,...", help="Add Gaussian noise to the scaled features.  [default: 0.05,0.1,0.2,0.5]"),
    ] = None,
    camouflage: Annotated[
        list[str] | None,
        Option(metavar="SHARE,...", help="Redraw these shares of the bots as humans.  [default: 10%,20%,30%]"),
    ] = None,
    without: Annotated[
        list[str] | None, Option(metavar="BLOCK,...", help="Remove each of these blocks in turn.  [default: each]")
    ] = None,
    only: Annotated[
        list[str] | None, Option(metavar="BLOCK,...", help="Keep noise and camouflage to these blocks.")
    ] = None,
    seed: Seed = DEFAULT_SEED,
    name: Name = None,
    context: Context = False,
    serving: served.ServerOptions,
    no_cache: NoCache = False,
    jobs: Jobs = None,
    rejects: RejectsFile = None,
) -> None:
    """Score labelled accounts under noise, camouflage and missing blocks, for `eval` to compare.

    With --noise, --camouflage or --without, only the named studies are run.

    \b
      botkit stress accounts.jsonl --model model | botkit eval
      botkit stress features.npz --model model --camouflage 50% --only meta | botkit eval
    """
    with connect(inputs, output, rejects) as pipes:
        runtime = runtime_with(jobs, serving.server(), cached=not no_cache)
        if model is None:
            raise UsageError("name a model with --model DIR. `botkit fuse --save DIR` makes one")
        named = _levels("--noise", noise, _MOST_NOISE), _levels("--camouflage", camouflage, 1), listed(without)

        from botkit.detectors.model import Model
        from botkit.evaluation.stress import Studies, stress
        from botkit.features.reading import read_examples

        studies = Studies(*named, listed(only), seed) if any(named) else Studies(only=listed(only), seed=seed)
        loaded = Model.load(model, runtime)
        examples = read_examples(inputs or [], pipes.rejects, console.counted)
        write_records(stress(examples, loaded, studies, name=name, context=context, runtime=runtime), pipes.output)


def _levels(option: str, given: list[str] | None, most: float) -> list[float]:
    levels = []
    for item in listed(given):
        try:
            level = float(item.removesuffix("%")) / (100 if item.endswith("%") else 1)
        except ValueError:
            level = math.nan
        if not 0 <= level <= most:
            raise UsageError(f"{option} takes numbers from 0 to {most}, like 0.2 or 20%, and not {item}")
        levels.append(level)
    return levels
