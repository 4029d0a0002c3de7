"""Start the dashboard and drive it in Chromium. The benchmarks use this too."""

import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import psutil
from playwright.sync_api import TimeoutError as BrowserTimeout
from playwright.sync_api import expect, sync_playwright

from featsel_core.folders import APP_DIRECTORY

# The first run after a cold start waits for the kernels to compile.
TIMEOUT_MS = 1000 * int(os.environ.get("FEATSEL_TEST_TIMEOUT", 180))
RETRY_MS = 3_000
FEATSEL_COMMAND = (sys.executable, "-m", "featsel_core.cli", "--headless", "--port")
STREAMLIT_COMMAND = (
    sys.executable,
    "-m",
    "streamlit",
    "run",
    APP_DIRECTORY / "app.py",
    "--server.headless=true",
    "--server.port",
)
expect.set_options(timeout=TIMEOUT_MS)


@dataclass(frozen=True)
class Server:
    url: str
    pid: int


def find_chromium():
    return next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


@contextmanager
def launch_browser():
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=find_chromium()) as browser,
    ):
        yield browser


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def run_server(command=FEATSEL_COMMAND, base_path="", **environment):
    """Run a server. `command` ends with the port option, and `environment` adds environment variables."""
    port = find_free_port()
    environment = os.environ | {"STREAMLIT_SERVER_BASE_URL_PATH": base_path} | environment
    with subprocess.Popen([*command, str(port)], stdout=subprocess.DEVNULL, env=environment) as process:
        try:
            url = f"http://127.0.0.1:{port}{base_path}"
            wait_until_healthy(url, process)
            yield Server(url, process.pid)
        finally:
            with suppress(psutil.NoSuchProcess):
                for child in psutil.Process(process.pid).children(recursive=True):
                    child.kill()
            process.kill()


def wait_until_healthy(url, process):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    deadline = time.monotonic() + TIMEOUT_MS / 1000
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(OSError), opener.open(f"{url}/_stcore/health", timeout=1):
            return
        time.sleep(0.1)
    raise RuntimeError("The dashboard did not start.")


class BrowserUser:
    """One browser context. It records script errors and requests for another host or an injected URL."""

    def __init__(self, browser, url, **context):
        self.url, self.errors = url, []
        self.context = browser.new_context(**{"viewport": {"width": 1440, "height": 900}} | context)
        self.context.set_default_timeout(TIMEOUT_MS)
        self.page = self.context.new_page()
        self.page.on("request", self._record_request)
        self.page.on("pageerror", lambda error: self.errors.append(f"Script error: {error}"))

    def _record_request(self, request):
        if "/xss" in request.url or not request.url.startswith((f"{self.url}/", "blob:", "data:")):
            self.errors.append(f"Request for {request.url}")

    def open(self, path="", wait_for="featsel"):
        self.page.goto(f"{self.url}/{path}")
        self.expect_text(wait_for)

    def navigate_to(self, screen, heading=None):
        self.page.get_by_test_id("stSidebar").get_by_role("link", name=screen).click()
        expect(self.page.get_by_role("heading", name=heading or screen, level=1)).to_be_visible()

    def upload(self, name, content):
        file = {"name": name, "mimeType": "application/octet-stream", "buffer": content}
        self.page.locator("input[type=file]").first.set_input_files(file)

    def click(self, name):
        self.page.get_by_role("button", name=name).first.click()

    def fill_input(self, label, value):
        field = self.page.get_by_label(label, exact=True)
        field.fill(str(value))
        field.press("Enter")

    def select_option(self, label, option):
        """Select `option`, with retries: a menu closes if an opening expander scrolls the page."""
        menu = self.page.get_by_role("combobox", name=label)
        for _ in range(TIMEOUT_MS // RETRY_MS):
            menu.click()
            menu.fill(option)
            with suppress(BrowserTimeout):
                return self.page.get_by_role("option", name=option).first.click(timeout=RETRY_MS)
            menu.press("Escape")
        raise AssertionError(f"The menu {label} never offered {option}.")

    def expect_text(self, text):
        expect(self.page.get_by_text(text).first).to_be_visible()
        return self

    def edit_cell(self, name, row, x, option=None, text=None):
        """Edit a grid cell, with retries: the canvas does not signal when it accepts clicks."""
        scroller = self.page.locator(f".st-key-{name} .dvn-scroller")
        editor = (
            self.page.get_by_role("option", name=option) if option else self.page.locator("#portal input")
        )
        for _ in range(10):
            top = scroller.evaluate("(grid, top) => ((grid.scrollTop = top), grid.scrollTop)", 35 * row)
            # One click selects and the next opens. A double click on a selected cell would close it again.
            scroller.click(position={"x": x, "y": 52 + 35 * row - top}, delay=60, force=True)
            with suppress(BrowserTimeout):
                editor.wait_for(timeout=1500)
                break
        if option:
            editor.click()
        else:
            editor.fill(text)
            editor.press("Enter")

    def save_screenshot(self, name):
        """Save a screenshot in the directory that FEATSEL_TEST_SCREENSHOTS names, if it is set."""
        if directory := os.environ.get("FEATSEL_TEST_SCREENSHOTS"):
            self.page.wait_for_timeout(700)
            self.page.screenshot(path=f"{directory}/{name}.png")

    def get_frame_number(self):
        return int(self.page.locator(".fs-player[data-frame]").get_attribute("data-frame"))

    def wait_for_frame_after(self, number):
        self.page.wait_for_function(f"document.querySelector('.fs-player')?.dataset.frame > {number}")

    def wait_until_idle(self):
        """Wait for the script run to end. Until then, a page can show some of its elements and not others."""
        expect(self.page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
        return self

    def get_selected_features(self):
        self.wait_until_idle()
        return self.page.locator(".fs-chips li.fs-keep").all_inner_texts()

    def close(self):
        if self.page.get_by_test_id("stException").count():
            self.errors.append("The page shows an exception.")
        self.context.close()
        return self.errors
