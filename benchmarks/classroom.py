"""Load-test the dashboard: thirty concurrent clients, memory over many runs, and the live charts.

`python -m benchmarks.classroom REVISION...` times only the concurrent clients, for each commit or directory.
"""

import asyncio
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import psutil

from tests.browser.harness import BrowserUser, Server, launch_browser, run_server
from tests.browser.websocket_client import Client

ROOT = Path(__file__).parents[1]
CLIENT_COUNT = 30
SCREENS = ("Genetic_algorithm", "Boruta")
LARGE_TABLES = ((1_000_000, 50, 2), (100_000, 150, 12), (10_000, 2_000, 2))
SECONDS_BEFORE_STOP = (0.5, 2, 6)
# Notes the time of each frame drawn, and each chart that is mounted.
OBSERVE_PLAYER_JS = """() => {
  Object.assign(window, { frames_at: [], graphs: new Set() });
  document.addEventListener("click", () => (window.clicked_at ??= performance.now()), true);
  let last;
  new MutationObserver(() => {
    const { frame } = document.querySelector(".fs-player").dataset;
    if (last !== (last = frame) && frame > 0) frames_at.push(performance.now());
    document.querySelectorAll(".fs-player .js-plotly-plot").forEach((graph) => graphs.add(graph));
  }).observe(document.body, { subtree: true, attributeFilter: ["data-frame"] });
}"""
CLICK_STOP_JS = """async () => {
  const [card, began] = [document.querySelector(".st-key-result"), performance.now()];
  card.querySelector("[class*=st-key-stop_] button").click();
  while (!card.textContent.includes("Not validated")) await new Promise((resume) => setTimeout(resume, 10));
  return (performance.now() - began) / 1000;
}"""


def main(quick: bool) -> None:
    size = 6 if quick else CLIENT_COUNT
    concurrent = run_load_test(size)
    # Use a new server, since the previous one has these runs cached.
    with run_server() as server:
        _warm_up_server(server)
        start_time = time.perf_counter()
        sequential = [asyncio.run(_run_client(Client(server.url), seed)) for seed in range(size)]
        same = sum(
            bool(first) and first == second for first, second in zip(sequential, concurrent, strict=True)
        )
        elapsed = time.perf_counter() - start_time
        print(f"Sequential: {elapsed:.1f} s. {same} got the same result as before.")
        asyncio.run(measure_memory(server, 40 if quick else 200))
        with launch_browser() as browser:
            for screen in SCREENS:
                measure_first_frame(browser, server, screen.replace("_", " "), 2 if quick else 5)
                measure_frame_rate(browser, server, screen.replace("_", " "))
            for rows, columns, classes in LARGE_TABLES[:1] if quick else LARGE_TABLES:
                measure_stop_latency(browser, server, rows // (2 if quick else 1), columns, classes)


def compare_revisions(revisions: Sequence[str]) -> None:
    """Run each revision's own load test and client, as their protocols differ."""
    for revision in revisions:
        with tempfile.TemporaryDirectory() as directory:
            tree = Path(revision).resolve() if Path(revision).is_dir() else Path(directory)
            if tree == Path(directory):
                subprocess.run(["git", "clone", "--quiet", "--no-checkout", ROOT, tree], check=True)
                subprocess.run(["git", "checkout", "--quiet", revision], cwd=tree, check=True)
            print(revision, flush=True)
            command = [sys.executable, "-P", tree / "benchmarks" / "classroom.py", "--class-only"]
            subprocess.run(command, cwd=tree, env=os.environ | {"PYTHONPATH": str(tree)}, check=True)


def run_load_test(size: int) -> list[Any]:
    """Run `size` clients on WDBC with the defaults: with distinct seeds, then on one shared link."""
    with run_server() as server:
        _warm_up_server(server)
        results = asyncio.run(_run_concurrently(server, "with their own seeds", range(size)))
        asyncio.run(_run_concurrently(server, "on one link", [2 * size] * size))
    return results


def _warm_up_server(server: Server) -> None:
    """Wait until the kernels are compiled and the server is idle."""
    for seed in (10**6, 10**6 + 1):
        asyncio.run(_run_client(Client(server.url), seed))
    process = psutil.Process(server.pid)
    while sum(each.cpu_percent(0.5) for each in (process, *process.children())) > 10:
        pass


async def _run_concurrently(server: Server, label: str, seeds: Iterable[int]) -> list[Any]:
    clients, process = [(Client(server.url), seed) for seed in seeds], psutil.Process(server.pid)
    start_time, cpu_start = time.perf_counter(), sum(process.cpu_times()[:2])
    results = await asyncio.gather(*(_run_client(client, seed) for client, seed in clients))
    print(
        f"{len(clients)} clients {label}: {time.perf_counter() - start_time:.1f} s, "
        f"{sum(process.cpu_times()[:2]) - cpu_start:.1f} CPU s in the server. "
        f"{sum(bool(client.errors) for client, _ in clients)} saw an error, and "
        f"{sum(client.was_queued for client, _ in clients)} were told that they were waiting."
    )
    return results


async def _run_client(client: Client, seed: int) -> Any:
    async with client:
        return await client.load_link(SCREENS[seed % 2], f"example=wdbc&seed={seed}")


async def measure_memory(server: Server, runs: int) -> None:
    process, readings = psutil.Process(server.pid), []
    async with Client(server.url) as client:
        for run in range(1, runs + 1):
            await client.load_link(SCREENS[run % 2], f"example=wdbc&generations=20&trials=20&seed={run}")
            if run % (runs // 5) == 0:
                readings.append(f"{process.memory_info().rss / 2**20:.0f} MB after {run}")
    print(
        f"Server memory over WDBC runs of 20 generations or trials: {', '.join(readings)}. "
        f"Errors: {len(client.errors)}."
    )


def measure_first_frame(browser: Any, server: Server, screen: str, repeats: int) -> None:
    seconds = []
    for _ in range(repeats):
        user = BrowserUser(browser, server.url)
        user.open("?example=wdbc")
        _start_observed_run(user, screen)
        user.wait_for_frame_after(0)
        seconds.append(user.page.evaluate("frames_at[0] - clicked_at") / 1000)
        user.expect_text("95% interval")
        user.close()
    print(f"{screen}, click to first frame on WDBC: {statistics.median(seconds):.2f} s (target 0.5).")


def measure_frame_rate(browser: Any, server: Server, screen: str) -> None:
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 5000)).round(3)).add_prefix("gene ")
    table["class"] = np.where(table.iloc[:, :4].sum(axis=1) > 0, "ill", "well")
    user = BrowserUser(browser, server.url)
    user.open()
    user.upload("wide.csv", table.to_csv(index=False).encode())
    user.expect_text("Target column")
    _start_observed_run(user, screen)
    user.page.wait_for_function(
        "(slider => slider && slider.value === slider.max)(document.querySelector('.fs-controls input'))",
        polling=500,
    )
    times, mounts = user.page.evaluate("[frames_at, graphs.size]")
    if user.page.get_by_role("button", name="Stop").count():
        user.click("Stop")
    user.close()
    rate = 1000 * (len(times) - 1) / (times[-1] - times[0])
    print(f"{screen} at 5,000 columns: {rate:.1f} updates a second (target 5), {mounts} mounts for 2 charts.")


def measure_stop_latency(browser: Any, server: Server, rows: int, columns: int, classes: int) -> None:
    """Measure the time from the click on Stop until the page shows that the run has ended."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(rows, columns)).astype(np.float32)).add_prefix("x")
    table["class"] = (table.iloc[:, :classes] + rng.normal(size=(rows, classes))).to_numpy().argmax(axis=1)
    user, seconds = BrowserUser(browser, server.url), []
    user.open()
    with tempfile.TemporaryDirectory() as directory:
        table.to_parquet(path := f"{directory}/large.parquet")
        user.page.locator("input[type=file]").first.set_input_files(path)
        user.expect_text("predicting class")
    for screen, delay in product(SCREENS, SECONDS_BEFORE_STOP):
        user.navigate_to(screen.replace("_", " "))
        user.click("Run")
        user.page.get_by_role("button", name="Stop").wait_for()
        time.sleep(delay)
        seconds.append(user.page.evaluate(CLICK_STOP_JS))
    user.close()
    print(
        f"Stop on {rows:,} × {columns:,} with {classes} classes: {statistics.median(seconds):.2f} s, "
        f"at worst {max(seconds):.2f} s of {len(seconds)} (target 1)."
    )


def _start_observed_run(user: BrowserUser, screen: str) -> None:
    user.navigate_to(screen)
    user.page.wait_for_function("window.Plotly")
    user.page.wait_for_timeout(1000)
    user.page.evaluate(OBSERVE_PLAYER_JS)
    user.click("Run")


if __name__ == "__main__":
    if "--class-only" in sys.argv:
        run_load_test(CLIENT_COUNT)
    elif revisions := [word for word in sys.argv[1:] if word != "--quick"]:
        compare_revisions(revisions)
    else:
        main(quick="--quick" in sys.argv)
