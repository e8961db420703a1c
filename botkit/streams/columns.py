"""A table of accounts that is held as one array per field."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from botkit.streams.accounts import Identity


@dataclass(frozen=True)
class Columns:
    id: NDArray[np.object_]
    platform: NDArray[np.object_]

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        return cls(**{key: np.concatenate([getattr(part, key) for part in parts]) for key in vars(parts[0])})

    def __len__(self) -> int:
        return len(self.id)

    def take(self, chosen: NDArray[Any] | slice) -> Self:
        return type(self)(**{key: column[chosen] for key, column in vars(self).items()})

    def identities(self) -> Iterable[Identity]:
        return zip(self.platform.tolist(), self.id.tolist(), strict=True)
