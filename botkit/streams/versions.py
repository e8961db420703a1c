"""Stored files say which version of their format they are in."""

from botkit.errors import BotkitError


def check_version(name: object, found: object, newest: int) -> None:
    if type(found) is not int or found < 1:
        raise BotkitError(f"{name} has no format version, so botkit did not write it. Check the path")
    if found > newest:
        raise BotkitError(f"{name} is in format version {found}, and this botkit reads up to {newest}. Upgrade botkit")
