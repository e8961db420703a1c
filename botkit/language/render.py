"""The `render` stage: adds `prompt` to accounts, or turns them into chats for other trainers."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial

import msgspec

from botkit.errors import BotkitError
from botkit.language.categories import has_summary
from botkit.language.excerpts import sample_posts
from botkit.language.prompts import Prompter, RenderOptions
from botkit.streams.accounts import Account, Part
from botkit.streams.batches import batches
from botkit.streams.chunked import Stage, conclude
from botkit.streams.jsonl import encode_lines

log = logging.getLogger(__name__)

_POSTS_AT_ONCE = 5000

Chat = dict[str, list[dict[str, str]]]


def with_prompts(accounts: Iterable[Account], prompter: Prompter) -> Iterator[tuple[Account, str]]:
    for batch in batches(accounts, _POSTS_AT_ONCE):
        yield from zip(batch, prompter.prompts(batch), strict=True)


def render(accounts: Iterable[Account], options: RenderOptions, *, advise: bool = True) -> Iterator[Account]:
    """Copies of the accounts, each with its `prompt`. With `advise`, posts that have no summary are pointed out."""
    prompter = Prompter(options)
    recipe = msgspec.to_builtins(options)
    shows_summary = "summary" in prompter.kinds
    unsummarised = 0
    for account, prompt in with_prompts(accounts, prompter):
        if shows_summary and "posts" in account and not has_summary(account) and not account.get("context"):
            unsummarised += bool(sample_posts(account, 1))
        provenance = {**account.get("provenance", {}), "render": recipe}
        yield {**account, "prompt": prompt, "provenance": provenance}
    if advise:
        conclude(_advise, Counter(unsummarised=unsummarised))


def _advise(counts: Counter[str]) -> None:
    if unsummarised := counts["unsummarised"]:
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
    counts: Counter[str] = Counter()
    for account in rendered:
        if reason := _reason_to_leave_out(account, part, context):
            counts[reason] += 1
            continue
        messages = [{"role": "user", "content": account["prompt"]}]
        if "label" in account:
            messages.append({"role": "assistant", "content": account["label"]})
        counts["written"] += 1
        counts["unanswered"] += "label" not in account
        yield {"messages": messages}
    conclude(_ChatReport(part), counts)


@dataclass(frozen=True)
class _ChatReport:
    part: Part

    def __call__(self, counts: Counter[str]) -> None:
        written, unanswered = counts.pop("written", 0), counts.pop("unanswered", 0)
        for reason, count in counts.items():
            log.info("left out %s %s", f"{count:,}", reason)
        if not written:
            raise BotkitError(f"the input has no {self.part} account to write as a chat. Choose another --part")
        if unanswered:
            log.warning("%s chat(s) have no answer, because their accounts have no label", f"{unanswered:,}")


def render_stage(options: RenderOptions, chat: Part | None = None, context: bool = False) -> Stage[bytes]:
    """The lines of `render`, or of `chats` for the part `chat`."""
    # A faulty template is reported before any input is read.
    Prompter(options)
    return Stage.of(partial(_lines, options, chat, context))


def _lines(options: RenderOptions, chat: Part | None, context: bool, accounts: list[Account]) -> bytes:
    rendered = render(accounts, options)
    return encode_lines(chats(rendered, chat, context) if chat else rendered)
