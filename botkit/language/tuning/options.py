"""All that decides a fine-tuned model, and the presets. Importing this loads no torch."""

from typing import Annotated, Any, Literal

import msgspec

from botkit.errors import UsageError
from botkit.streams.settings import settings_from

Preset = Literal["small", "paper"]
Precision = Literal["fp32", "bf16", "fp16"]
Quantization = Literal["4bit"]
_Count = Annotated[int, msgspec.Meta(ge=1)]
_Weight = Annotated[float, msgspec.Meta(ge=0, le=1000)]
_Positive = Annotated[float, msgspec.Meta(gt=0, le=1000)]


class TuneOptions(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The defaults are the `small` preset."""

    base: str = "sentence-transformers/all-MiniLM-L6-v2"
    revision: str | None = None
    epochs: _Count = 3
    # Of all processes together.
    batch_size: Annotated[int, msgspec.Meta(ge=2)] = 16
    accumulate: _Count = 1
    learning_rate: _Positive = 1e-3
    max_length: Annotated[int, msgspec.Meta(ge=32)] = 512
    # Whether the model reads a profile's numbers to one significant digit.
    round_numbers: bool = True
    lora_rank: Annotated[int, msgspec.Meta(ge=1, le=1024)] = 8
    # The share of the layers that get adapters, counted from the top.
    lora_layers: Annotated[float, msgspec.Meta(gt=0, le=1)] = 1 / 3
    latent_size: Annotated[int, msgspec.Meta(ge=2, le=8192)] = 64
    lambda_adv: _Weight = 0.2
    lambda_con: _Weight = 0.2
    lambda_grl: _Weight = 1.0
    temperature: _Positive = 0.1
    # Whether the classifier reads the language model directly, with no latent MLP.
    plain: bool = False
    quantize: Quantization | None = None
    precision: Precision = "fp32"
    gradient_checkpointing: bool = False


PRESETS: dict[Preset, dict[str, Any]] = {
    "small": {},
    "paper": {
        "base": "Qwen/Qwen2.5-1.5B",
        "epochs": 5,
        "batch_size": 8,
        "learning_rate": 1e-4,
        "max_length": 2048,
        "round_numbers": False,
        "lora_layers": 1.0,
        "latent_size": 256,
    },
}


def options_from(preset: Preset, **chosen: Any) -> TuneOptions:
    """The preset, changed by each choice that is not None."""
    chosen = {name: value for name, value in chosen.items() if value is not None}
    if chosen.get("plain"):
        if chosen.get("lambda_adv") or chosen.get("lambda_con"):
            raise UsageError("--plain has neither the adversary nor the contrastive loss. Leave it out to weigh them")
        chosen |= {"lambda_adv": 0.0, "lambda_con": 0.0}
    return settings_from(PRESETS[preset] | chosen, TuneOptions)
