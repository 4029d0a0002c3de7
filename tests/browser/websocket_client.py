"""A Streamlit WebSocket client that makes a browser's requests, light enough to run thirty at once."""

import asyncio
import http.client
import json
import re
from contextlib import closing, suppress
from urllib.parse import urlsplit

from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from websockets.asyncio.client import connect

# As in pages/ui/browser/player.js.
RETRY_SECONDS = 1
PREFETCH_COUNT = 120


def get_handshake_status(address, port, host_name, **headers):
    """Return the status of a WebSocket handshake whose Host is `host_name`. 101 means accepted."""
    headers |= {
        "Host": f"{host_name}:{port}",
        "Connection": "Upgrade",
        "Upgrade": "websocket",
        "Sec-WebSocket-Version": "13",
        "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
    }
    with closing(http.client.HTTPConnection(address, port, timeout=60)) as connection:
        connection.request("GET", "/_stcore/stream", headers=headers)
        return connection.getresponse().status


def fetch_frames(host, player, frame_numbers):
    """Return the status and body of a frames request. `player` is the player component's data."""
    with closing(http.client.HTTPConnection(host, timeout=60)) as connection:
        address = f"{player['url']}?numbers=[{','.join(map(str, frame_numbers))}]"
        connection.request("GET", address, headers=player["headers"])
        response = connection.getresponse()
        return response.status, response.read()


class Client:
    """One session. `load_link` opens a link, fetches every frame, and waits for the validation score."""

    def __init__(self, url):
        self._url = url.replace("http", "ws", 1) + "/_stcore/stream"
        self._host = urlsplit(url).netloc
        self.errors, self.was_queued = [], False

    async def __aenter__(self):
        self._socket = await connect(
            self._url, subprotocols=["streamlit"], max_size=None, proxy=None, ping_interval=None
        )
        return self

    async def __aexit__(self, *_):
        await self._socket.close()

    async def load_link(self, screen, query):
        """Open a link, and return the selected features and the score as the page displays them."""
        self._screen, self._query, self._html = screen, query, []
        self._poll = self._player = None
        self._script = ""
        self._frames, self._due = set(), {}
        self._is_validated = False
        await self._rerun()
        while not (self.errors or (self._is_validated and not self._list_missing_frames())):
            await self._send_due_requests()
            with suppress(TimeoutError):
                wait = min(self._due.values(), default=_get_loop_time() + 60) - _get_loop_time()
                self._handle_message(
                    ForwardMsg.FromString(await asyncio.wait_for(self._socket.recv(), max(wait, 0.001)))
                )
        return re.findall(r'class="fs-keep">(.*?)<|<b>(.*?)</b>', "".join(self._html))

    async def _send_due_requests(self):
        for request in [request for request, due in self._due.items() if due <= _get_loop_time()]:
            if request == "poll":
                self._due[request] = _get_loop_time() + self._poll.interval
                await self._rerun(self._poll.fragment_id)
            else:
                self._due[request] = _get_loop_time() + RETRY_SECONDS
                frame_numbers = self._list_missing_frames()[:PREFETCH_COUNT]
                status, body = await asyncio.to_thread(fetch_frames, self._host, self._player, frame_numbers)
                if status == 200:
                    self._handle_animation(self._player | json.loads(body))

    async def _rerun(self, fragment=""):
        message = BackMsg()
        state = message.rerun_script
        state.page_name, state.query_string, state.fragment_id = self._screen, self._query, fragment
        state.page_script_hash = self._script
        state.is_auto_rerun = bool(fragment)
        await self._socket.send(message.SerializeToString())

    def _list_missing_frames(self):
        return (
            [n for n in range(1, self._player["length"] + 1) if n not in self._frames] if self._player else []
        )

    def _handle_message(self, message):
        kind = message.WhichOneof("type")
        if kind == "new_session" and not message.metadata.run.fragment_ids:
            self._html = []
            self._due.pop("poll", None)
        elif kind == "navigation":
            self._script = message.navigation.page_script_hash
        elif kind == "page_info_changed":
            self._query = message.page_info_changed.query_string
        elif kind == "auto_rerun":
            self._poll = message.auto_rerun
            self._due["poll"] = _get_loop_time() + self._poll.interval
        elif kind == "script_finished" and message.script_finished == ForwardMsg.FINISHED_SUCCESSFULLY:
            self._is_validated = "poll" not in self._due
        elif kind == "delta":
            self._handle_element(message.delta.new_element)

    def _handle_element(self, element):
        kind = element.WhichOneof("type")
        if kind == "exception" or "fs-notice fs-error" in element.html.body:
            self.errors.append(str(element))
        elif kind == "html":
            self._html.append(element.html.body)
        elif kind == "progress":
            self.was_queued |= "Waiting" in element.progress.text
        elif kind == "bidi_component" and "frames" in (animation := json.loads(element.bidi_component.json)):
            self._handle_animation(animation)

    def _handle_animation(self, animation):
        self._player = animation
        self._frames |= set(map(int, animation["frames"]))
        self._due.pop("frames", None)
        if animation["live"] or self._list_missing_frames():
            self._due["frames"] = _get_loop_time() + animation["poll_ms"] / 1000 * animation["live"]


def _get_loop_time():
    return asyncio.get_running_loop().time()
