"""HTTP route that serves animation frames to the player, so that playback causes no script rerun."""

import secrets
from collections.abc import Callable, Iterable
from typing import Any
from weakref import WeakValueDictionary

import msgspec
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from featsel_core.charts.animations import Animation
from pages.server.process import get_base_path

OWNER_HEADER = "Featsel-Owner"
MAX_REQUESTED_FRAMES = 500
_METADATA_FIELDS = ("step_name", "length", "planned", "live", "view", "rows", "backdrop")
_streams: WeakValueDictionary[str, "FrameStream"] = WeakValueDictionary()


class FrameStream:
    """An animation that one owner can fetch frames of while a reference to this object exists.

    Parameters
    ----------
    get_animation : callable
        Returns the animation so far. It is called again, on a server thread, while the run is live.
    owner : str
        The id that a request must send in `OWNER_HEADER`. It is never part of the URL.
    get_poll_seconds : callable
        Returns the player's polling interval while the run is live.
    """

    def __init__(
        self, get_animation: Callable[[], Animation], owner: str, get_poll_seconds: Callable[[], float]
    ) -> None:
        self._get_animation, self.owner, self._get_poll_seconds = get_animation, owner, get_poll_seconds
        self._cached_animation: Animation | None = None
        token = secrets.token_urlsafe(16)
        self.url = f"{get_base_path()}/frames/{token}"
        _streams[token] = self

    def build_payload(self, frame_numbers: Iterable[int]) -> dict[str, Any]:
        """Return the metadata and as many of `frame_numbers` as fit in the rendering time limit."""
        animation = self._cached_animation
        if animation is None or animation.live:
            animation = self._cached_animation = self._get_animation()
        # Always include the latest frame, for a player that is following a live run.
        frames = animation.build_frames(frame_numbers) | animation.build_frames([animation.length])
        metadata = {field: getattr(animation, field) for field in _METADATA_FIELDS}
        return metadata | {"frames": frames, "poll_ms": 1000 * self._get_poll_seconds()}


def create_frames_route() -> Route:
    return Route(f"{get_base_path()}/frames/{{token}}", _send_frames)


def _send_frames(request: Request) -> Response:
    stream = _streams.get(request.path_params["token"])
    claimed_owner = request.headers.get(OWNER_HEADER, "")
    if stream is None or not secrets.compare_digest(claimed_owner.encode(), stream.owner.encode()):
        return Response(status_code=404)
    try:
        frame_numbers = msgspec.json.decode(request.query_params.get("numbers", "[]"), type=list[int])
    except msgspec.DecodeError:
        return Response("numbers must be a JSON list of integers, such as [1,2].", 400)
    return JSONResponse(
        stream.build_payload(frame_numbers[:MAX_REQUESTED_FRAMES]), headers={"Cache-Control": "no-store"}
    )
