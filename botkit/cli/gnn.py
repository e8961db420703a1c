"""botkit gnn"""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from botkit.cli.options import Blocks, listed
from botkit.cli.training import trainer

if TYPE_CHECKING:
    from botkit.detectors.method import Learner


@trainer
def run(
    method: Annotated[str, Option(metavar="NAME", help="rgcn (BotRGCN) or rgt.")] = "rgcn",
    blocks: Blocks = None,
    no_messages: Annotated[bool, Option("--no-messages", help="Pass no messages, to see what they add.")] = False,
    hidden: Annotated[int, Option(metavar="N", help="Size of an account's state.")] = 64,
    layers: Annotated[int, Option(metavar="N", help="Rounds of messages.")] = 2,
    dropout: Annotated[float, Option(metavar="SHARE", help="Share of each state dropped while training.")] = 0.1,
    neighbors: Annotated[
        int, Option(metavar="N", help="Neighbours drawn for each account and layer while training. 0 takes all.")
    ] = 16,
    batch_size: Annotated[int, Option(metavar="N", help="Training accounts in a step.")] = 256,
    learning_rate: Annotated[float, Option(metavar="RATE", help="AdamW's first rate.")] = 0.005,
    epochs: Annotated[int, Option(metavar="N", help="Most passes over the training accounts.")] = 200,
    patience: Annotated[int, Option(metavar="N", help="Stop after N validation checks without progress.")] = 6,
) -> "Learner":
    """Train a graph neural network, keep it, and score the test and unlabelled accounts.

    Without --with, it learns from every block of a feature file, or from the profile and structure of accounts.

    \b
      botkit unify corpus/ | botkit gnn --save model | botkit eval
      botkit embed accounts.jsonl --with meta,text | botkit gnn --method rgt --folds 5 | botkit eval
    """
    from botkit.detectors.gnn import learner

    return learner(
        method.lower(),
        listed(blocks),
        messages=not no_messages,
        hidden=hidden,
        layers=layers,
        dropout=dropout,
        neighbors=neighbors,
        batch_size=batch_size,
        learning_rate=learning_rate,
        epochs=epochs,
        patience=patience,
    )
