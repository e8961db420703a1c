"""Everything that changes during a fit, and so all that a checkpoint holds."""

import zlib
from dataclasses import dataclass, field
from typing import Any

import msgspec
import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from botkit.language.tuning.journal import Entry

Weights = dict[str, Tensor]


def under(prefix: str, tensors: Weights) -> Weights:
    return {name.removeprefix(prefix): value for name, value in tensors.items() if name.startswith(prefix)}


def copy_into(targets: Weights, sources: Weights) -> None:
    for name, target in targets.items():
        target.detach().copy_(sources[name])


def _checksum(tensors: Weights) -> Tensor:
    crc = 0
    for name, value in sorted(tensors.items()):
        crc = zlib.crc32(name.encode() + value.cpu().reshape(-1).view(torch.uint8).numpy().tobytes(), crc)
    return torch.tensor(crc)


@dataclass
class State:
    """The order of batches follows from the seed, and nothing else is random, so no generator is kept."""

    weights: Weights
    optimizer: torch.optim.Optimizer
    scaler: torch.amp.GradScaler
    step: int = 0
    history: list[Entry] = field(default_factory=list)
    # The weights after the epoch that validated best.
    best: Weights = field(default_factory=dict)

    def dump(self) -> bytes:
        notes = msgspec.json.encode({"step": self.step, "history": self.history, "scaler": self.scaler.state_dict()})
        groups = {"weights": self.weights, "best": self.best, **self.optimizer.state_dict()["state"]}
        tensors = {f"{group}/{name}": value.detach() for group in groups for name, value in groups[group].items()}
        tensors["notes"] = torch.tensor(np.frombuffer(notes, np.uint8))
        return safetensors.torch.save({**tensors, "checksum": _checksum(tensors)})

    def restore(self, checkpoint: bytes) -> None:
        tensors = safetensors.torch.load(checkpoint)
        # The first release wrote none.
        if (checksum := tensors.pop("checksum", None)) is not None and checksum != _checksum(tensors):
            raise safetensors.SafetensorError("a tensor has changed")
        notes: dict[str, Any] = msgspec.json.decode(tensors["notes"].numpy().tobytes())
        self.step, self.history, self.best = notes["step"], notes["history"], under("best/", tensors)
        self.scaler.load_state_dict(notes["scaler"])
        copy_into(self.weights, under("weights/", tensors))
        saved = self.optimizer.state_dict()
        numbers = [number for group in saved["param_groups"] for number in group["params"]]
        moments = {number: found for number in numbers if (found := under(f"{number}/", tensors))}
        self.optimizer.load_state_dict({**saved, "state": moments})
