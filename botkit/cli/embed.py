"""botkit embed"""

from botkit.cli import console
from botkit.cli.options import Blocks, Inputs, Jobs, Output, RejectsFile, listed
from botkit.cli.pipes import connect
from botkit.cli.runtime import runtime_with
from botkit.errors import UsageError
from botkit.streams.accounts import read_accounts


def run(
    inputs: Inputs = None, output: Output = None, blocks: Blocks = None, jobs: Jobs = None, rejects: RejectsFile = None
) -> None:
    """Turn accounts into a feature file (NPZ), with the edges between them.

    \b
      botkit embed accounts.jsonl --with profile -o features.npz
    """
    with connect(inputs, output, rejects) as pipes:
        if pipes.output.isatty():
            raise UsageError("a feature file is binary. Write it with -o FILE, or pipe it to a trainer")
        runtime = runtime_with(jobs)

        from botkit.features.blocks import blocks_named, build_blocks
        from botkit.features.embed import embed
        from botkit.streams.npz import write_features

        built = build_blocks(blocks_named(listed(blocks) or ["profile"]), runtime)
        accounts = console.counted(read_accounts(inputs or [], pipes.rejects), "embedding")
        write_features(embed(accounts, built), pipes.output)
