"""botkit demo"""

from typing import Annotated

from typer import Option

from botkit.cli import console
from botkit.cli.eval_table import as_table
from botkit.cli.options import DEFAULT_SEED, Jobs, Output, Seed
from botkit.cli.pipes import connect
from botkit.cli.runtime import runtime_with
from botkit.streams.jsonl import write_records
from botkit.streams.workspaces import workspace


def run(
    output: Output = None,
    accounts: Annotated[int, Option(min=1, metavar="N", help="Accounts to simulate.")] = 3000,
    emit: Annotated[bool, Option("--emit", help="Write the accounts, and do nothing else.")] = False,
    max_posts: Annotated[int, Option(min=0, metavar="N", help="Give each account up to N posts.")] = 20,
    seed: Seed = DEFAULT_SEED,
    jobs: Jobs = None,
) -> None:
    """Train, score and evaluate on simulated accounts, with no network.

    \b
      botkit demo
      botkit demo --accounts 1000 --emit > simulated.jsonl
    """
    from botkit.sources.simulation.corpus import simulate

    with connect(None, output) as pipes:
        corpus = console.counted(simulate(accounts, seed, max_posts), "simulating", accounts)
        if emit:
            write_records(corpus, pipes.output)
            return
        runtime = runtime_with(jobs)

        from botkit.detectors.auto import learner
        from botkit.detectors.training import train
        from botkit.detectors.trials import Plan
        from botkit.evaluation.evaluate import evaluate

        console.log.info("running `botkit demo --emit | botkit train | botkit eval` on %s accounts", f"{accounts:,}")
        with workspace() as scratch:
            trained = train(corpus, learner(), Plan(seeds=[seed]), save=scratch / "model", runtime=runtime)
        table = as_table(list(evaluate(trained.scores, seed=seed)))
        caveat = "These accounts are simulated. The figures show that botkit runs, not how well it finds real bots."
        pipes.output.write(f"{table}\n{caveat}\n".encode())
