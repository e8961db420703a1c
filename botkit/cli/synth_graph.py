"""botkit synth-graph"""

from pathlib import Path
from typing import Annotated

from typer import Option

from botkit.cli import console
from botkit.cli.options import DEFAULT_SEED, Inputs, Output, RejectsFile, Seed, listed
from botkit.cli.pipes import connect
from botkit.cli.runtime import use_one_blas_thread
from botkit.errors import UsageError
from botkit.graphs.synthesis.options import IMPROVEMENTS, Degrees, Method, SynthOptions
from botkit.streams.accounts import read_accounts
from botkit.streams.jsonl import write_records

_DEFAULT = SynthOptions()


def run(
    inputs: Inputs = None,
    output: Output = None,
    method: Annotated[
        Method, Option(case_sensitive=False, help="Sampling and diffusion, or a random graph with given degrees.")
    ] = "rcmh",
    accounts: Annotated[
        int | None, Option(metavar="N", help="Synthetic accounts to write.  [default: as many as the training part]")
    ] = None,
    original: Annotated[bool, Option("--original", help="Switch all the paper's improvements off.")] = False,
    without: Annotated[
        list[str] | None,
        Option(
            metavar="NAME,...",
            help="Switch some off. rcmh: importance, balance, density, mixing. chung-lu: scaling, mixing.",
        ),
    ] = None,
    degrees: Annotated[
        Degrees | None,
        Option(help="chung-lu: take degrees from the profiles' counts, the graph, or its accounts that have edges."),
    ] = None,
    sample: Annotated[
        float, Option(metavar="N|SHARE", help="rcmh: sample so many of the training accounts. 1 is all.")
    ] = _DEFAULT.sample,
    noise: Annotated[
        float, Option(metavar="X", help="rcmh: noise to add to embeddings, as a multiple of their spread.")
    ] = _DEFAULT.noise,
    keep_density: Annotated[
        bool, Option("--keep-density", help="rcmh: keep the density, not the mean degree, in a larger graph.")
    ] = False,
    report: Annotated[Path | None, Option(metavar="FILE", help="Write the comparison here too, as JSONL.")] = None,
    seed: Seed = DEFAULT_SEED,
    rejects: RejectsFile = None,
) -> None:
    """Replace the training part with a synthetic graph.

    Validation and test accounts pass through. The real training accounts stay as unlabelled context, so that the
    others keep their neighbours. Synthetic accounts have a label and edges, and no profile.

    \b
      botkit split accounts.jsonl --ratio 7:1:2 | botkit synth-graph | botkit train --with structure --method forest
      botkit synth-graph accounts.jsonl --method chung-lu --original --degrees non-isolated
    """
    with connect(inputs, output, rejects, report) as pipes:
        off = tuple(sorted({*listed(without), *(IMPROVEMENTS[method] if original else ())}))
        options = SynthOptions(method, accounts, off, degrees, sample, noise, keep_density, seed)
        if method != "rcmh" and (keep_density or (sample, noise) != (_DEFAULT.sample, _DEFAULT.noise)):
            raise UsageError("--sample, --noise and --keep-density belong to --method rcmh. Leave them out")
        use_one_blas_thread()

        from botkit.detectors.fixed_parts import with_fixed_parts
        from botkit.graphs.synthesis.synthesize import synthesize

        read = console.counted(read_accounts(inputs or [], pipes.rejects), "reading accounts")
        with synthesize(read, options, lambda rows: with_fixed_parts(rows, seed)) as made:
            if pipes.report:
                write_records(({"graph": name, **found} for name, found in made.comparison.items()), pipes.report)
            write_records(made.accounts, pipes.output)
