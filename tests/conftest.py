import os

import pytest

from tests.browser.harness import find_chromium, launch_browser


@pytest.fixture(scope="session")
def browser():
    """One Chromium instance, shared by the test session."""
    if find_chromium() is None:
        reason = "Chromium is not on PATH"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    with launch_browser() as chromium:
        yield chromium
