"""Drive the pages through Streamlit's AppTest."""

import html
import json
import re

from streamlit.testing.v1 import AppTest

from featsel_core.folders import APP_DIRECTORY
from pages.ui.shell import PAGES, get_registry
from tests.pages.polling import TIMEOUT_SECONDS, wait_for_job


class AppDriver:
    """One user's session. Every rerun asserts that the script raised no exception."""

    def __init__(self, page="table", owner=None, **query):
        self.app = AppTest.from_file(str(APP_DIRECTORY / "app.py"), default_timeout=TIMEOUT_SECONDS)
        self.app.query_params.update(query)
        if owner:
            self.app.session_state["owner"] = owner
        self.navigate_to(page)

    @property
    def session(self):
        return get_registry().open_session(self.app.session_state["owner"], self.app.session_state["tab"])

    @property
    def text(self):
        """The text of the page's `st.html` elements, without tags."""
        bodies = [element.proto.body for element in self.app.get("html")]
        return html.unescape(re.sub(r"<style>.*?</style>|<[^>]*>", " ", " ".join(bodies), flags=re.DOTALL))

    @property
    def selected_features(self):
        bodies = "".join(element.proto.body for element in self.app.get("html"))
        return [html.unescape(name) for name in re.findall('<li class="fs-keep">(.*?)</li>', bodies)]

    @property
    def animation(self):
        payloads = (json.loads(element.proto.json) for element in self.app.get("bidi_component"))
        return next(data for data in payloads if "frames" in data)

    def rerun(self):
        self.app.run()
        assert not self.app.exception
        return self

    def navigate_to(self, page):
        self.app.switch_page(PAGES[page][0])
        return self.rerun()

    def open_file(self, content, name="mine.csv"):
        self.app.file_uploader[0].set_value((name, content, "text/csv"))
        return self.rerun()

    def find_widget(self, label):
        kinds = ("button", "selectbox", "number_input", "multiselect", "checkbox", "toggle")
        return next(widget for kind in kinds for widget in self.app.get(kind) if widget.label == label)

    def click(self, label):
        self.find_widget(label).click()
        return self.rerun()

    def set(self, label, value):
        self.find_widget(label).set_value(value)
        return self.rerun()

    def wait_for_run(self):
        """Wait for the latest run to finish, and return it."""
        job = wait_for_job(self.session.get_latest_run())
        self.rerun()
        return job.get_result()
