"""The refusal to merge what are plainly two accounts with one id, as when ids are row numbers or were rounded."""

from botkit.errors import BotkitError
from botkit.streams.accounts import Account
from botkit.streams.times import days_between


def check_same_account(held: Account, held_in: str, other: Account, other_in: str) -> None:
    first, second = held.get("profile", {}), other.get("profile", {})
    if first.get("handle", "").lower() == second.get("handle", "").lower():
        return
    if "created_at" in first and "created_at" in second:
        different = abs(days_between(first["created_at"], second["created_at"])) > 1
    else:
        # On a known platform an id outlives a change of handle.
        renamed = "platform" in other and other.get("observed_at") != held.get("observed_at")
        different = "handle" in first and "handle" in second and not renamed
    if different:
        raise BotkitError(
            f"the id {other['id']} belongs to two different accounts: {first.get('handle', 'one')} in "
            f"{held_in} and {second.get('handle', 'another')} in {other_in}. The ids may be row numbers, or "
            "rounded by a spreadsheet. Correct them, or use the handles as ids with --map id=COLUMN"
        )
