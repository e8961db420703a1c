"""The refusal to merge what are plainly two accounts with one id, as when ids are row numbers or were rounded."""

from botkit.errors import BotkitError
from botkit.streams.accounts import Account
from botkit.streams.times import days_between


def check_same_account(held: Account, held_in: str, other: Account, other_in: str) -> None:
    first, second = held.get("profile", {}), other.get("profile", {})
    key = "handle" if "handle" in first or "handle" in second else "name"
    one, another = str(first.get(key, "")), str(second.get(key, ""))
    same_name = one.lower() == another.lower()
    # A handle that serves as the id cannot vouch for it: the next account to take the handle has the same.
    if same_name and key == "handle" and one.lower() != other["id"].lower():
        return
    if "created_at" in first and "created_at" in second:
        different = abs(days_between(first["created_at"], second["created_at"])) > 1
    else:
        # On a known platform an id outlives a change of handle.
        renamed = "platform" in other and other.get("observed_at") != held.get("observed_at")
        different = bool(one and another) and not same_name and not renamed
    if different:
        raise BotkitError(
            f"the id {other['id']} belongs to two different accounts: {one or 'one'} in "
            f"{held_in} and {another or 'another'} in {other_in}. The ids may be row numbers, or "
            "rounded by a spreadsheet. Correct them, or use the handles as ids with --map id=COLUMN"
        )
