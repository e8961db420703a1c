"""Times `botkit report` on invented scores with reasons and labels, and then its page in Chromium.

python benchmarks/report_size.py 10000 100000
"""

import json
import random
import shutil
import sys
import tempfile
import time
from pathlib import Path

from measuring import BOTKIT, measure
from playwright.sync_api import sync_playwright

ACTIONS = {
    "first search": "form.search.value = 'user77 times'; form.dispatchEvent(new Event('input'))",
    "next search": "form.search.value = 'user'; form.dispatchEvent(new Event('input'))",
    "sort by handle": "document.querySelector('#table th').click()",
    "export": "document.getElementById('export').click()",
}


def write_scores(path: Path, size: int) -> None:
    draw = random.Random(42)
    with path.open("w") as file:
        for _ in range(size):
            score, name = round(draw.random(), 6), draw.getrandbits(60)
            reasons = [
                {"feature": verb, "value": count, "effect": draw.gauss(0, 0.1), "text": f"{verb} {count} times a day"}
                for verb in ("posts", "replies", "reposts")
                for count in [draw.randrange(2000)]
            ]
            record = {"id": str(name), "platform": "simulated", "handle": f"user{name % 10**9}", "score": score}
            record |= {"dataset": draw.choice("abcde"), "label": "bot" if draw.random() < score else "human"}
            print(json.dumps(record | {"method": "invented", "reasons": reasons}), file=file)


def time_page(path: Path) -> None:
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=shutil.which("chromium")) as browser,
    ):
        page = browser.new_page()
        page.set_default_timeout(0)
        session = page.context.new_cdp_session(page)
        session.send("Performance.enable", {"timeDomain": "threadTicks"})

        def clocks() -> tuple[float, float]:
            found = {one["name"]: one["value"] for one in session.send("Performance.getMetrics")["metrics"]}
            return time.perf_counter(), found["TaskDuration"]

        for name, script in {"open and draw": None, **ACTIONS}.items():
            wall, cpu = clocks()
            if script:
                page.evaluate(f"() => {{ const form = document.getElementById('filters'); {script} }}")
            else:
                page.goto(path.as_uri())
                page.wait_for_selector("body.ready")
            now, spent = clocks()
            print(f"  {name}: {now - wall:.2f} s wall, {spent - cpu:.2f} s CPU in the page's thread")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        scores, report = Path(scratch, "scores.jsonl"), Path(scratch, "report.html")
        for size in map(int, sys.argv[1:] or ["100000"]):
            write_scores(scores, size)
            taken = measure([BOTKIT, "report", scores], report)
            print(f"{size:,} accounts: {taken}; a page of {report.stat().st_size / 1e6:.1f} MB")
            time_page(report)
