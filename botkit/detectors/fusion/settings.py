"""The options of `fuse`, as model.json keeps them."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

import msgspec

from botkit.errors import UsageError
from botkit.streams.settings import settings_from


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The defaults are the paper's (Table 3)."""

    classifier: str = "catboost"
    reducer: Literal["umap", "pca", "none"] = "umap"
    dimensions: Annotated[int, msgspec.Meta(ge=1, le=1024)] = 16
    neighbors: Annotated[int, msgspec.Meta(ge=2, le=500)] = 15
    min_dist: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.1
    # The columns of each block that are not used.
    left_out: dict[str, list[str]] = {}


def checked(options: Mapping[str, Any]) -> Settings:
    if options.get("reducer", "umap") not in ("umap", "pca", "none"):
        raise UsageError(f"there is no reducer {options['reducer']}. Choose from umap, pca and none")
    return settings_from(options, Settings)
