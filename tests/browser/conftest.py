"""One real server for all the browser tests."""

import pytest

from tests.browser.harness import BrowserUser, run_server


@pytest.fixture(scope="session")
def server(browser):
    with run_server() as running:
        yield running


@pytest.fixture
def open_browser(browser, server):
    """A factory of users with separate browser contexts. Fails on a page error or an external request."""
    users = []

    def create_user(path="", wait_for="featsel", **context):
        users.append(BrowserUser(browser, server.url, **context))
        users[-1].open(path, wait_for)
        return users[-1]

    yield create_user
    errors = [error for user in users for error in user.close()]
    assert not errors
