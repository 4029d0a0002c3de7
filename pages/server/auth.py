"""Fail-closed authentication. Streamlit alone treats an invalid secrets file as absent and admits anyone."""

import logging
import sys
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import streamlit as st
from streamlit.errors import StreamlitSecretNotFoundError

_REQUIRED_KEYS = ("redirect_uri", "cookie_secret", "client_id", "client_secret", "server_metadata_url")
# Other apps' secrets may share the file, but these keys are specific to authentication.
_AUTH_MARKER_KEYS = {"auth", "cookie_secret", "server_metadata_url"}
_FORMAT_HINT = (
    "Save it as UTF-8 with no byte-order mark, and put each value in single quotes, as in "
    "client_secret = 'a\\b'."
)


def require_valid_secrets() -> None:
    if error_message := find_secrets_error():
        sys.exit(f"The dashboard did not start. {error_message}")


def require_sign_in() -> None:
    """Stop the script unless the user is signed in or authentication is not configured."""
    if error_message := find_secrets_error():
        logging.getLogger(__name__).error("Access denied: invalid sign-in configuration. %s", error_message)
        st.title("featsel")
        st.error("This dashboard is closed because its sign-in configuration is invalid. See the server log.")
        st.stop()
    if st.user.get("is_logged_in") is False:
        st.title("featsel")
        st.button("Sign in", type="primary", on_click=st.login)
        if st.query_params:
            st.caption("Signing in leads to the Table page. Open your link again from there.")
        st.stop()


def find_secrets_error() -> str | None:
    """Return why the authentication secrets are invalid, or None. It never quotes a secret."""
    try:
        return _find_auth_error(st.secrets.to_dict())
    except (OSError, UnicodeError) as error:
        if isinstance(error, StreamlitSecretNotFoundError) and error.error_id == "no-secrets-found":
            return None
        return f"{_format_secrets_paths()} cannot be read, and may configure sign-in. {error}. {_FORMAT_HINT}"


def _find_auth_error(secrets: Mapping[str, Any]) -> str | None:
    if not _has_auth_keys(secrets):
        return None
    section = secrets.get("auth")
    if missing := [key for key in _REQUIRED_KEYS if not (isinstance(section, Mapping) and section.get(key))]:
        return f"{_format_secrets_paths()} configures sign-in, but [auth] is missing {', '.join(missing)}."
    if not (find_spec("authlib") and find_spec("httpx")):
        return "Sign-in requires authlib and httpx. Install them with: pip install 'streamlit[auth]'"
    return None


def _has_auth_keys(secrets: Mapping[str, Any]) -> bool:
    sections = [value for value in secrets.values() if isinstance(value, Mapping)]
    inner_keys = {key.casefold() for section in sections for key in section} - {"auth"}
    return not _AUTH_MARKER_KEYS.isdisjoint(inner_keys | {key.casefold() for key in secrets})


def _format_secrets_paths() -> str:
    return " or ".join(path for path in st.get_option("secrets.files") if Path(path).exists())
