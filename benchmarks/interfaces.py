"""Time a default run, from the file to the recommendation, through each interface."""

import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from benchmarks import tables
from benchmarks.report import measure_median_seconds, print_header, print_row
from featsel_core.analysis import Analysis
from featsel_core.boruta.settings import BorutaSettings
from featsel_core.folders import DATA_FOLDER
from featsel_core.genetic.settings import GeneticSettings
from featsel_core.table import propose_plan, read_table
from featsel_core.workers import Workers
from tests.browser.harness import BrowserUser, Server, launch_browser, run_server

TARGETS = {"Telco": "Churn", "Colon": "Class"}


def main(quick: bool) -> None:
    files = {"WDBC": (DATA_FOLDER / "wdbc.csv", "diagnosis")}
    files |= {
        name: (tables.find_path(name), TARGETS[name])
        for name in ([] if quick else tables.filter_available(*TARGETS))
    }
    print_header(
        "seconds to the recommendation", "page", "Python", "featsel run", "with --no-check", "featsel inspect"
    )
    commands = (["run"], ["run", "--no-check"], ["inspect"])
    with run_server() as server, launch_browser() as browser:
        time_dashboard(browser, server, DATA_FOLDER / "wine.csv", "cultivar")
        for name, file in files.items():
            by_command = (time_command_line(command, *file) for command in commands)
            print_row(name, time_dashboard(browser, server, *file), time_python_api(*file), *by_command)


def time_python_api(path: Path, target: str) -> float:
    def run_analysis(seed: int) -> None:
        table = read_table(path)
        settings = {"genetic": GeneticSettings(seed=seed), "boruta": BorutaSettings(seed=seed)}
        for _ in Analysis(table, propose_plan(table, target), **settings).run(Workers()):
            pass

    return measure_median_seconds(run_analysis, 3, budget=4)


def time_command_line(command: list[str], path: Path, target: str) -> float:
    arguments = [sys.executable, "-m", "featsel_core.cli", *command, str(path), "--target", target, "--json"]
    return measure_median_seconds(
        lambda _: subprocess.run(arguments, check=True, capture_output=True), 3, budget=4
    )


def time_dashboard(browser: Any, server: Server, path: Path, target: str) -> float:
    """Return the seconds from the click that starts the run to the recommendation."""
    user = BrowserUser(browser, server.url)
    user.open()
    user.upload(path.name, path.read_bytes())
    user.expect_text(f"predicting {target}")
    started = time.perf_counter()
    user.click("Select features")
    user.page.get_by_role("tab", name="Downloads").wait_for()
    seconds = time.perf_counter() - started
    user.close()
    return seconds
