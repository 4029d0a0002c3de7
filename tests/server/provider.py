"""A mock OpenID Connect provider on loopback, which authenticates the user that the test sets."""

import json
import threading
import time
from contextlib import contextmanager
from hashlib import md5
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import RSAKey

CLIENT_ID = "featsel"
GROUPS = [md5(bytes([number])).hexdigest() + "-staff" for number in range(40)]


class MockProvider(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _RequestHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.key = RSAKey.generate_key(2048, auto_kid=True)
        self.user = "ada"

    def format_secrets(self, dashboard_url):
        return (
            f"[auth]\nredirect_uri = '{dashboard_url}/oauth2callback'\ncookie_secret = '{'s' * 40}'\n"
            f"client_id = '{CLIENT_ID}'\nclient_secret = 'a\\b'\n"
            f"server_metadata_url = '{self.url}/metadata'\n"
        )


class _RequestHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        url, provider = urlsplit(self.path), self.server
        query = dict(parse_qsl(url.query))
        if url.path == "/authorize":
            # The authorization code carries the nonce to the token request.
            response = {"code": query["nonce"]} if provider.user else {"error": "access_denied"}
            self.send_response(302)
            self.send_header(
                "Location", f"{query['redirect_uri']}?{urlencode(response | {'state': query['state']})}"
            )
            self.end_headers()
        elif url.path == "/keys":
            self._send_json({"keys": [provider.key.as_dict(private=False)]})
        else:
            paths = {
                "issuer": "",
                "authorization_endpoint": "/authorize",
                "token_endpoint": "/token",
                "jwks_uri": "/keys",
            }
            self._send_json({name: provider.url + path for name, path in paths.items()})

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        provider, now = self.server, int(time.time())
        claims = {"iss": provider.url, "aud": CLIENT_ID, "iat": now, "exp": now + 600, "nonce": form["code"]}
        claims |= {"sub": provider.user, "groups": GROUPS}
        token = jwt.encode({"alg": "RS256", "kid": provider.key.kid}, claims, provider.key)
        self._send_json({"access_token": "unused", "token_type": "Bearer", "id_token": token})

    def _send_json(self, content):
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())

    def log_message(self, *_):
        pass


@contextmanager
def run_provider():
    with MockProvider() as provider:
        threading.Thread(target=provider.serve_forever, daemon=True).start()
        try:
            yield provider
        finally:
            provider.shutdown()
