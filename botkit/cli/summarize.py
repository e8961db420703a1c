"""`botkit summarize`."""

from contextlib import closing
from dataclasses import asdict
from typing import Annotated

from typer import Option

from botkit.cli import console, served
from botkit.cli.options import Context, Inputs, Jobs, Output, RejectsFile
from botkit.cli.pipes import connect
from botkit.language.labelling import Labelling, LabelOptions
from botkit.language.server import Server
from botkit.language.summarize import estimate, summarize, summary_task
from botkit.streams import jsonl
from botkit.streams.accounts import read_accounts

_DEFAULT = LabelOptions()


def run(
    files: Inputs = None,
    max_posts: Annotated[
        int, Option(min=1, max=5000, metavar="N", help="Posts to read per account, evenly spaced over its history.")
    ] = _DEFAULT.max_posts,
    encoder: served.LabelEncoder = None,
    base_url: served.BaseUrl = None,
    llm: served.Llm = None,
    api_key_env: served.ApiKeyEnv = None,
    concurrency: served.Concurrency = Server.concurrency,
    requests_per_minute: served.RequestsPerMinute = None,
    timeout: served.Timeout = Server.timeout,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Print a count of requests and tokens. Send nothing, and leave -o alone.")
    ] = False,
    keep: Annotated[bool, Option("--keep", help="Keep the input's summaries that were made in the same way.")] = False,
    no_cache: served.NoCache = False,
    context: Context = False,
    jobs: Jobs = None,
    output: Output = None,
    rejects: RejectsFile = None,
) -> None:
    """Add a summary of each account's posts.

    It gives one to three labels for each of theme, sentiment, emotion, style and function. The model runs on this
    machine unless --base-url names a server. Results are cached, so a stopped run resumes.

    \b
      botkit summarize accounts.jsonl -o summarised.jsonl
      botkit summarize accounts.jsonl --base-url http://localhost:8080/v1 --llm qwen --dry-run
    """
    with connect(files, None if dry_run else output, rejects) as pipes:
        server = served.named_server(base_url, api_key_env, concurrency, requests_per_minute, timeout)
        options = served.label_options(server, llm, encoder, max_posts)
        labelling = Labelling(summary_task(), options, server, jobs, cached=not no_cache)
        accounts = read_accounts(files or [], pipes.rejects)
        if dry_run:
            counts = estimate(console.counted(accounts, "accounts"), labelling, context=context, keep=keep)
            jsonl.write_records([asdict(counts)], pipes.output)
            return
        with closing(summarize(accounts, labelling, context=context, keep=keep)) as summarised:
            jsonl.write_records(console.counted(summarised, "accounts"), pipes.output)
