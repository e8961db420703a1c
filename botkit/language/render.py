"""The `render` stage: adds `prompt` to accounts, or turns them into chats for other trainers."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator

import msgspec

from botkit.errors import BotkitError
from botkit.language.excerpts import sample_posts
from botkit.language.prompts import Prompter, RenderOptions, has_summary
from botkit.streams.accounts import Account, Part

log = logging.getLogger(__name__)

Chat = dict[str, list[dict[str, str]]]


def render(accounts: Iterable[Account], options: RenderOptions, *, advise: bool = True) -> Iterator[Account]:
    """Copies of the accounts, each with its `prompt`. With `advise`, posts that have no summary are pointed out."""
    prompter = Prompter(options)
    recipe = msgspec.to_builtins(options)
    shows_summary = "summary" in prompter.kinds
    unsummarised = 0
    for account in accounts:
        if shows_summary and "posts" in account and not has_summary(account) and not account.get("context"):
            unsummarised += bool(sample_posts(account, 1))
        provenance = {**account.get("provenance", {}), "render": recipe}
        yield {**account, "prompt": prompter.prompt(account), "provenance": provenance}
    if unsummarised and advise:
        log.warning(
            "%s account(s) have posts but no summary, so their prompts say nothing of their posts. "
            "Run `botkit summarize` first, or use --input meta-posts",
            f"{unsummarised:,}",
        )


def _reason_to_leave_out(account: Account, part: Part, context: bool) -> str | None:
    if account.get("context") and not context:
        return "context account(s), which --context includes"
    own = account.get("split", "train")
    return None if own == part else f"{own} account(s), which --part {own} writes"


def chats(rendered: Iterable[Account], part: Part = "train", context: bool = False) -> Iterator[Chat]:
    """One chat for each account of one part, so that no test label reaches a training file. No split means train."""
    left_out: Counter[str] = Counter()
    written = unanswered = 0
    for account in rendered:
        if reason := _reason_to_leave_out(account, part, context):
            left_out[reason] += 1
            continue
        messages = [{"role": "user", "content": account["prompt"]}]
        if "label" in account:
            messages.append({"role": "assistant", "content": account["label"]})
        written += 1
        unanswered += "label" not in account
        yield {"messages": messages}
    for reason, count in left_out.items():
        log.info("left out %s %s", f"{count:,}", reason)
    if not written:
        raise BotkitError(f"the input has no {part} account to write as a chat. Choose another --part")
    if unanswered:
        log.warning("%s chat(s) have no answer, because their accounts have no label", f"{unanswered:,}")
