"""Tests of the player's frames route and the page's WebSocket messages."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

from streamlit.proto.BackMsg_pb2 import BackMsg

from tests.browser.websocket_client import Client, fetch_frames

LINK = "Boruta?example=wine&trials=10"
PLAYER = "document.querySelector('.fs-player').parentElement.player"


def open_finished_run(open_browser):
    user = open_browser(LINK)
    user.expect_text("95% interval")
    user.wait_for_frame_after(9)
    return user


def test_frames_route_serves_only_owner_while_player_is_mounted(open_browser, server):
    owner, other_user = open_finished_run(open_browser), open_finished_run(open_browser)
    host = urlsplit(server.url).netloc
    animation, other = (user.page.evaluate(f"{PLAYER}.animation") for user in (owner, other_user))
    status, body = fetch_frames(host, animation, [3, -1, 99])
    assert status == 200 and set(json.loads(body)["frames"]) == {"3", "10"}
    assert fetch_frames(host, animation, ["three"])[0] == 400
    for headers in ({}, other["headers"], dict.fromkeys(animation["headers"], "é")):
        assert fetch_frames(host, animation | {"headers": headers}, [3]) == (404, b"")
    owner.navigate_to("Table", "Feature selection")
    assert fetch_frames(host, animation, [3])[0] == 404


def test_player_retries_failed_request_without_script_rerun(open_browser):
    user = open_browser()
    page, sent = user.page, []
    page.on("websocket", lambda socket: socket.on("framesent", lambda frame: sent.append(frame)))
    user.open(LINK)
    user.expect_text("95% interval")
    user.wait_for_frame_after(9)
    assert any(BackMsg.FromString(frame).HasField("rerun_script") for frame in sent)
    sent.clear()
    page.route("**/frames/*", lambda request: request.abort(), times=1)
    page.evaluate(f"{PLAYER}.frames.clear(); {PLAYER}.seek(4)")
    page.wait_for_function(f"{PLAYER}.drawn === 4")
    assert not any(BackMsg.FromString(frame).HasField("rerun_script") for frame in sent)


def test_forward_messages_are_not_cacheable(server):
    """A reference to a message that the browser has just dropped would disable the page."""
    messages = []

    class Listener(Client):
        def _handle_message(self, message):
            messages.append(message)
            super()._handle_message(message)

    async def load_link():
        async with Listener(server.url) as client:
            await client.load_link(*LINK.split("?"))

    # Playwright has an event loop going in this thread.
    with ThreadPoolExecutor() as pool:
        pool.submit(asyncio.run, load_link()).result()
    assert max(message.ByteSize() for message in messages) > 10_000
    assert not any(message.metadata.cacheable for message in messages)
