"""botkit score"""

from pathlib import Path
from typing import Annotated

from typer import Option

from botkit.cli import console
from botkit.cli.options import BaseUrl, Context, Inputs, Jobs, Name, Output, RejectsFile
from botkit.cli.pipes import connect
from botkit.cli.runtime import runtime_with
from botkit.errors import UsageError
from botkit.streams.jsonl import write_records


def run(
    inputs: Inputs = None,
    output: Output = None,
    model: Annotated[Path | None, Option(metavar="DIR", help="A model that a botkit trainer saved.")] = None,
    name: Name = None,
    context: Context = False,
    base_url: BaseUrl = None,
    jobs: Jobs = None,
    rejects: RejectsFile = None,
) -> None:
    """Give each account its probability of being a bot.

    \b
      botkit unify export.csv | botkit score --model model > scores.jsonl
    """
    with connect(inputs, output, rejects) as pipes:
        runtime = runtime_with(jobs, base_url)
        if model is None:
            raise UsageError("name a model with --model DIR. `botkit train --save DIR` makes one")

        from botkit.detectors.model import Model
        from botkit.detectors.scoring import score
        from botkit.features.reading import read_examples

        loaded = Model.load(model, runtime)
        examples = read_examples(inputs or [], pipes.rejects, console.counted)
        write_records(score(examples, loaded, name=name, context=context, runtime=runtime), pipes.output)
