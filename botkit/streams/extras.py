"""The check that an optional part of botkit is installed."""

from importlib.util import find_spec

from botkit.errors import BotkitError


def require_extra(extra: str, job: str, *modules: str) -> None:
    """Fail with the command that installs `extra`, unless `modules` are all there. It imports none of them."""
    if missing := [module for module in modules if find_spec(module) is None]:
        raise BotkitError(
            f"{job} needs the `{extra}` extra ({', '.join(missing)} not found). "
            f"In botkit's source folder, run: pip install '.[{extra}]'"
        )
