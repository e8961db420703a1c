"""Options that go together are written once, as a dataclass, and a command takes them as one parameter."""

import inspect
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from typing import Any

from botkit.cli.signatures import with_options_of


def with_groups(run: Callable[..., None]) -> Callable[..., None]:
    """`run`, with an option for each field of its dataclass parameters."""
    own = inspect.signature(run).parameters
    groups: dict[str, Any] = {name: one.annotation for name, one in own.items() if is_dataclass(one.annotation)}

    def spread() -> None: ...

    def command(**options: Any) -> None:
        for name, group in groups.items():
            options[name] = group(**{field.name: options.pop(field.name) for field in fields(group)})
        run(**options)

    each = (inspect.signature(groups[name]).parameters.values() if name in groups else [own[name]] for name in own)
    parameters = [one.replace(kind=one.KEYWORD_ONLY) for some in each for one in some]
    spread.__signature__, spread.__doc__ = inspect.Signature(parameters), run.__doc__  # type: ignore[attr-defined]
    return with_options_of(command, spread)
