"""botkit complete-edges"""

from pathlib import Path
from typing import Annotated

from typer import Option

from botkit.cli import console, served
from botkit.cli.groups import with_groups
from botkit.cli.options import DEFAULT_SEED, Inputs, Jobs, NoCache, Output, RejectsFile, Seed, listed
from botkit.cli.pipes import connect
from botkit.cli.runtime import runtime_with
from botkit.errors import UsageError
from botkit.graphs.completion.options import DEFAULT_STRATEGIES, STRATEGIES, CompletionOptions, HideBy, Hiding
from botkit.language.labelling import LabelOptions
from botkit.streams.accounts import read_accounts
from botkit.streams.jsonl import write_records


@with_groups
def run(
    *,
    inputs: Inputs = None,
    output: Output = None,
    strategy: Annotated[
        list[str] | None,
        Option(metavar="NAME,...", help=f"{', '.join(STRATEGIES)}.  [default: {','.join(DEFAULT_STRATEGIES)}]"),
    ] = None,
    relation: Annotated[
        list[str] | None,
        Option(metavar="NAME,...", help="The known edges to complete.  [default: follows, else all but mentions]"),
    ] = None,
    top: Annotated[
        int | None, Option(metavar="N", help="Pairs that each link predictor adds.  [default: a quarter of the edges]")
    ] = None,
    validate: Annotated[
        bool, Option("--validate", help="Also hide real edges, and say how many each strategy recovers.")
    ] = False,
    hide: Annotated[float, Option(metavar="SHARE", help="How much --validate hides.")] = Hiding().share,
    hide_by: Annotated[HideBy, Option(help="Hide single edges, or all the edges of some accounts.")] = "edge",
    report: Annotated[Path | None, Option(metavar="FILE", help="Write --validate's figures here, as JSONL.")] = None,
    max_posts: Annotated[
        int, Option(min=1, max=5000, metavar="N", help="Posts to read for topics, evenly spaced over the history.")
    ] = LabelOptions().max_posts,
    encoder: served.LabelEncoder = None,
    serving: served.ServerOptions,
    llm: served.Llm = None,
    no_cache: NoCache = False,
    seed: Seed = DEFAULT_SEED,
    jobs: Jobs = None,
    rejects: RejectsFile = None,
) -> None:
    """Infer missing edges from interests, mentions or the graph's shape, and add them as inferred_edges.

    It reads no label, and learns from the training part when there is a split. Topics come from a model on this
    machine unless --base-url names a server, and are cached.

    \b
      botkit split accounts.jsonl --ratio 7:1:2 | botkit complete-edges | botkit train --with structure
      botkit complete-edges accounts.jsonl --strategy link-trees,link-gnn --validate -o completed.jsonl
    """
    with connect(inputs, output, rejects, report) as pipes:
        named = tuple(sorted({name.lower() for name in listed(strategy)}, key=_place))
        server = serving.server()
        topics = served.label_options(server, llm, encoder, max_posts)
        options = CompletionOptions(named or DEFAULT_STRATEGIES, tuple(sorted(listed(relation))), top, topics, seed)
        hiding = Hiding(hide, hide_by)
        if not validate and (report or hiding != Hiding()):
            raise UsageError("--hide, --hide-by and --report belong to --validate. Add it")
        if top and not any(name.startswith("link-") for name in named):
            raise UsageError("--top belongs to the link predictors. Name one, as with --strategy link-trees")
        runtime = runtime_with(jobs)

        from botkit.graphs.completion.complete import complete_edges

        with complete_edges(
            read_accounts(inputs or [], pipes.rejects),
            options,
            needed="all" if named else "one",
            hiding=hiding if validate else None,
            server=server,
            jobs=runtime.jobs,
            cached=not no_cache,
            counted=console.counted,
        ) as completion:
            if pipes.report:
                write_records(completion.recoveries, pipes.report)
            write_records(completion.accounts, pipes.output)


def _place(strategy: str) -> int:
    """The order in which they are named makes no difference to the recipe."""
    return [*STRATEGIES, strategy].index(strategy)
