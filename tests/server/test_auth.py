"""Test sign-in with a mock provider on a real server under a base path, and invalid secrets files."""

import re
import shutil
import subprocess
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest
import streamlit as st
from streamlit import config
from streamlit.runtime.secrets import Secrets
from streamlit.testing.v1 import AppTest

from featsel_core.folders import APP_DIRECTORY
from pages.server.auth import find_secrets_error
from pages.ui.shell import PAGES
from tests.browser.harness import FEATSEL_COMMAND, BrowserUser, find_free_port, run_server, wait_until_healthy
from tests.server.provider import run_provider

BASE_PATH = "/lab/featsel"
LINK = "Genetic_algorithm?example=wine&generations=5&seed=8"
VALID_SECRETS = (
    "[auth]\nredirect_uri = 'http://127.0.0.1/oauth2callback'\ncookie_secret = 'hush'\nclient_id = 'id'\n"
    "client_secret = 'hush'\nserver_metadata_url = 'http://127.0.0.1/metadata'\n"
)
INVALID_SECRETS = {
    "a backslash": VALID_SECRETS.replace("'hush'", '"hush\\q"').encode(),
    "an unquoted value": VALID_SECRETS.replace("'hush'", "hush").encode(),
    "a byte-order mark": VALID_SECRETS.encode("utf-8-sig"),
    "UTF-16": VALID_SECRETS.encode("utf-16"),
    "a capital": VALID_SECRETS.replace("[auth]", "[Auth]").encode(),
    "a misspelt heading": VALID_SECRETS.replace("[auth]", "[authentication]").encode(),
    "no heading": VALID_SECRETS.replace("[auth]", "").encode(),
    "only the heading": b"[auth]\n",
    "a missing key": VALID_SECRETS.replace("client_id", "clientid").encode(),
}


@pytest.fixture
def secrets_file(tmp_path, monkeypatch):
    monkeypatch.setattr(st, "secrets", Secrets())
    original = config.get_option("secrets.files")
    config.set_option("secrets.files", [str(tmp_path / "secrets.toml")])
    yield tmp_path / "secrets.toml"
    config.set_option("secrets.files", original)


@pytest.mark.parametrize("mistake", INVALID_SECRETS)
def test_invalid_secrets_block_every_page_and_log_reason(secrets_file, mistake, caplog):
    secrets_file.write_bytes(INVALID_SECRETS[mistake])
    app = AppTest.from_file(str(APP_DIRECTORY / "app.py"), default_timeout=60)
    for script, _, _ in PAGES.values():
        app.switch_page(script).run()
        assert "sign-in configuration is invalid" in app.error[0].value
        assert not (app.exception or app.button or app.file_uploader or "owner" in app.session_state)
    assert str(secrets_file) in caplog.text and "hush" not in caplog.text


@pytest.mark.parametrize("content", [None, "", VALID_SECRETS, "[music]\nclient_id = 'id'\nauth = 'token'\n"])
def test_find_secrets_error_accepts_missing_valid_or_unrelated_file(secrets_file, content):
    if content is not None:
        secrets_file.write_text(content)
    assert find_secrets_error() is None


def test_command_exits_on_invalid_secrets(tmp_path, monkeypatch):
    (tmp_path / "secrets.toml").write_bytes(INVALID_SECRETS["an unquoted value"])
    monkeypatch.setenv("STREAMLIT_SECRETS_FILES", str(tmp_path / "secrets.toml"))
    process = subprocess.run(
        [*FEATSEL_COMMAND, str(find_free_port())], capture_output=True, text=True, timeout=120
    )
    assert process.returncode == 1 and "Traceback" not in process.stderr
    assert "did not start" in process.stderr and "line 3" in process.stderr


@pytest.fixture(scope="module")
def provider():
    with run_provider() as running:
        yield running


@contextmanager
def run_authenticated_server(provider, directory, public_url="http://127.0.0.1:{port}"):
    (directory / "secrets.toml").write_text(provider.format_secrets(public_url + BASE_PATH))
    with run_server(base_path=BASE_PATH, STREAMLIT_SECRETS_FILES=str(directory / "secrets.toml")) as server:
        yield server


def log_in(user, provider, subject):
    provider.user = subject
    user.open()
    with user.page.expect_request(re.compile("oauth2callback[?]")):
        user.click("Sign in")
    user.expect_text("Feature selection" if subject else "Sign in")


def test_sign_in_is_required_and_links_work_under_base_path(browser, provider, tmp_path):
    with run_authenticated_server(provider, tmp_path) as server:
        sender, recipient = BrowserUser(browser, server.url), BrowserUser(browser, server.url)
        log_in(recipient, provider, subject=None)
        recipient.open(LINK)
        recipient.expect_text("Open your link again")
        assert not recipient.page.locator(".fs-player").count()

        log_in(sender, provider, "ada")
        sender.open(LINK)
        sender.expect_text("95% interval")
        sender.click("Share")
        link = sender.page.locator("code").inner_text()
        assert link.startswith(f"{server.url}/Genetic_algorithm?")

        log_in(recipient, provider, "bo")
        recipient.page.goto(link)
        recipient.expect_text("95% interval")
        recipient.wait_for_frame_after(4)
        assert recipient.get_selected_features() == sender.get_selected_features() != []

        # Another account in the same browser cannot open the sender's run.
        run = re.sub("[?].*run=", "?run=", sender.page.url)
        sender.context.clear_cookies(name=re.compile("_streamlit_user"))
        log_in(sender, provider, "cy")
        sender.page.goto(run)
        sender.expect_text("That run is not here")

        (tmp_path / "secrets.toml").write_bytes(INVALID_SECRETS["a backslash"])
        recipient.page.wait_for_timeout(1_000)  # Streamlit polls the file five times a second.
        recipient.open()
        recipient.expect_text("sign-in configuration is invalid")
        assert [error for error in sender.close() + recipient.close() if provider.url not in error] == []


@pytest.mark.skipif(not shutil.which("nginx"), reason="nginx is not on PATH")
def test_documented_nginx_config_signs_in_user_with_forty_groups(browser, provider, tmp_path):
    nginx_config = re.search(
        "```nginx\n(.*?)```", (APP_DIRECTORY / "docs/serving.md").read_text("utf-8"), re.DOTALL
    )[1]
    nginx_config = re.sub("auth_basic.*", "", nginx_config)
    proxy_address = f"127.0.0.1:{find_free_port()}"
    # Without a temporary directory, an upload succeeds only if nginx does not buffer it to disk.
    temp_paths = "".join(
        f"{kind}_temp_path {tmp_path}/gone;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    with run_authenticated_server(provider, tmp_path, f"http://{proxy_address}") as server:
        nginx_config = nginx_config.replace("127.0.0.1:8501", urlsplit(server.url).netloc)
        (tmp_path / "nginx.conf").write_text(
            f"daemon off; master_process off; pid {tmp_path}/pid; events {{}}\n"
            f"http {{ access_log off; {temp_paths} server {{ listen {proxy_address}; {nginx_config} }} }}"
        )
        with subprocess.Popen(["nginx", "-e", "stderr", "-c", tmp_path / "nginx.conf"]) as nginx:
            try:
                wait_until_healthy(f"http://{proxy_address}{BASE_PATH}", nginx)
                (tmp_path / "gone").rmdir()
                user = BrowserUser(browser, f"http://{proxy_address}{BASE_PATH}")
                log_in(user, provider, "ada")
                user.upload("long.csv", b"height,sold\n" + b"1.5,yes\n2.5,no\n" * 20_000)
                user.expect_text("predicting sold")
                user.close()
            finally:
                nginx.kill()
