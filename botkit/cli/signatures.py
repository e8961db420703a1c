"""typer reads a command's options from its signature, so sharing options means joining signatures."""

import inspect
from collections.abc import Callable


def with_options_of(wrapper: Callable[..., None], wrapped: Callable[..., object]) -> Callable[..., None]:
    """`wrapper`, with the help text and options of `wrapped` before its own. It takes those as **options."""
    parameters = [
        parameter.replace(kind=parameter.KEYWORD_ONLY)
        for function in (wrapped, wrapper)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.kind is not parameter.VAR_KEYWORD
    ]
    wrapper.__doc__ = wrapped.__doc__
    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return wrapper
