"""botkit starter"""

from pathlib import Path
from typing import Annotated

from typer import Option

from botkit.cli import console
from botkit.cli.options import DEFAULT_SEED, Force, Jobs, MaxFpr, Mirror, Prevalence, Seed
from botkit.cli.runtime import runtime_with
from botkit.errors import UsageError
from botkit.streams.model_folder import check_destination


def run(
    local: Annotated[
        Path | None, Option("--from", metavar="DIR", help="Use the copies of the datasets in this folder.")
    ] = None,
    mirror: Mirror = None,
    save: Annotated[Path | None, Option(metavar="DIR", help="Keep the model here.  [default: your cache]")] = None,
    force: Force = False,
    prevalence: Prevalence = None,
    max_fpr: MaxFpr = None,
    seed: Seed = DEFAULT_SEED,
    jobs: Jobs = None,
) -> None:
    """Download the public profile datasets and train the model that `score` uses by default.

    It expects 12% bots, and flags at most 5% of the humans in sources that it was not fitted on.

    \b
      botkit starter
      botkit unify export.csv | botkit score --explain | botkit report > report.html
    """
    runtime = runtime_with(jobs)

    from botkit.detectors import starter
    from botkit.detectors.model import read_manifest
    from botkit.detectors.policy import Policy
    from botkit.sources.starter_data import starter_accounts

    policy = Policy(prevalence, max_fpr)
    policy = Policy(policy.prevalence or starter.DEFAULTS.prevalence, policy.max_fpr or starter.DEFAULTS.max_fpr)
    if local and (mirror or not local.is_dir()):
        raise UsageError(f"--from {local}: name a folder that holds the datasets, and give no --mirror")
    if save:
        check_destination(save, force)
    accounts = starter_accounts(local, mirror, lambda name, size: console.progress(name, size, in_bytes=True))
    folder = starter.train_starter(accounts, save, force=force, policy=policy, seed=seed, runtime=runtime)
    manifest, _ = read_manifest(folder)
    for note in manifest.notes:
        console.log.info("%s", note)
    console.log.info(
        "saved the model in %s. Its scores assume %.0f%% bots. In held-out %s it flagged %.1f%% of the humans, and "
        "%.0f%% of the bots",
        folder,
        100 * manifest.prevalence,
        manifest.held_out,
        100 * manifest.false_positive_rate,
        100 * manifest.validation["recall"],
    )
