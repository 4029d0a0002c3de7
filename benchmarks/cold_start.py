"""Time the README's command, in a fresh clone with empty package caches, up to the first result.

`python -m benchmarks.cold_start REVISION...` compares several commits.
"""

import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import psutil
from playwright.sync_api import Browser

from benchmarks.report import print_header, print_row
from start import ROOT
from tests.browser.harness import BrowserUser, launch_browser, run_server

# The Python that a user would type, and not this environment's.
PYTHON = Path(sys.executable).resolve()


def main(quick: bool, revisions: Sequence[str] = ("HEAD",)) -> None:
    if quick:
        print("Skipped with --quick, since it reinstalls every package.")
        return
    milestones = ("installed", "page is up", "first features selected", "first recommendation")
    print_header("seconds since the command", *milestones, "CPU seconds")
    with launch_browser() as browser:
        for revision in revisions:
            with tempfile.TemporaryDirectory() as directory:
                clone = Path(directory, "clone")
                subprocess.run(["git", "clone", "--quiet", "--no-checkout", ROOT, clone], check=True)
                subprocess.run(["git", "checkout", "--quiet", revision], cwd=clone, check=True)
                for label in ("first start, with installing and compiling", "second start"):
                    print_row(f"{revision}: {label}", *_time_startup(browser, clone))


def _time_startup(browser: Browser, clone: Path) -> list[float]:
    caches = {f"{tool}_CACHE_DIR": str(clone.with_name(tool)) for tool in ("PIP", "UV")}
    start_time = time.time()
    with run_server([PYTHON, clone / "start.py", "--headless", "--port"], PYTHONPATH="", **caches) as server:
        timestamps = [max(start_time, next(clone.glob(".venv/installed-*")).stat().st_mtime)]
        user = BrowserUser(browser, server.url)
        user.open()
        timestamps.append(time.time())
        user.click("Breast cancer")
        user.click("Select features")
        for text in (re.compile(r"Chose \d+ features"), "95% interval"):
            user.expect_text(text)
            timestamps.append(time.time())
        user.close()
        launcher = psutil.Process(server.pid)
        cpu_seconds = sum(
            sum(process.cpu_times()[:4]) for process in (launcher, *launcher.children(recursive=True))
        )
    return [*(timestamp - start_time for timestamp in timestamps), cpu_seconds]


if __name__ == "__main__":
    main(quick=False, revisions=sys.argv[1:] or ["HEAD"])
