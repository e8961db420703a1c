"""botkit fuse"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from botkit.cli.options import Encoder, MaxPosts, given, listed
from botkit.cli.training import trainer

if TYPE_CHECKING:
    from botkit.detectors.method import Learner


@trainer
def run(
    method: Annotated[
        str, Option(metavar="NAME", help="catboost, xgboost, forest, svm, tree, adaboost, logistic, mlp or stump.")
    ] = "catboost",
    only: Annotated[
        list[str] | None, Option("--with", metavar="NAME,...", help="Use only these blocks and features.")
    ] = None,
    without: Annotated[
        list[str] | None,
        Option(metavar="NAME,...", help="Leave out these blocks and features. `starred` is the paper's M*."),
    ] = None,
    reducer: Annotated[str, Option(metavar="NAME", help="What shrinks the embeddings: umap, pca or none.")] = "umap",
    dimensions: Annotated[int, Option(metavar="N", help="Size of each reduced embedding.")] = 16,
    neighbors: Annotated[int, Option(metavar="N", help="Size of UMAP's neighbourhoods.")] = 15,
    min_dist: Annotated[float, Option(metavar="DISTANCE", help="How tightly UMAP may pack points.")] = 0.1,
    encoder: Encoder = None,
    max_posts: MaxPosts = None,
    emit_features: Annotated[
        Path | None, Option(metavar="FILE", help="Write every account's fused vector here, as NPZ.")
    ] = None,
) -> "Learner":
    """Train CB-MTE on metadata, text and graph together, and score the test and unlabelled accounts.

    Given accounts and not a feature file, it embeds them first, as `botkit embed` would.

    \b
      botkit unify corpus/ | botkit embed | botkit fuse --folds 10 | botkit eval
      botkit fuse features.npz --with meta --without starred --save model
    """
    from botkit.detectors.fusion import learner

    return learner(
        method.lower(),
        listed(only),
        listed(without),
        given(encoder=encoder, max_posts=max_posts),
        reducer=reducer.lower(),
        dimensions=dimensions,
        neighbors=neighbors,
        min_dist=min_dist,
    )
