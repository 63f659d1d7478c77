import json
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest
from joserfc import jwt
from joserfc.jwk import KeySet, RSAKey

from accounts import people
from tests.helpers import free_port, make_user

NAME = "lead@example.com"
KEY, FORGED_KEY = (RSAKey.generate_key(2048, {"kid": "one"}) for _ in range(2))


class Provider(BaseHTTPRequestHandler):
    """Discovery, keys and the token endpoint of an OpenID Connect provider."""

    def do_GET(self):
        issuer = self.server.issuer
        discovery = {
            "issuer": issuer,
            "authorization_endpoint": f"{issuer}/authorize",
            "token_endpoint": f"{issuer}/token",
            "jwks_uri": f"{issuer}/keys",
        }
        self.reply(KeySet([KEY]).as_dict(private=False) if self.path == "/keys" else discovery)

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.reply({"access_token": "unused", "token_type": "Bearer", "id_token": self.server.id_token})

    def reply(self, body):
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())


@pytest.fixture
def sign_in(db, settings, client):
    with HTTPServer(("127.0.0.1", 0), Provider) as server:
        settings.OIDC_ISSUER = server.issuer = f"http://127.0.0.1:{server.server_port}"
        settings.OIDC_CLIENT_ID, settings.OIDC_CLIENT_SECRET = "second-pass", "secret"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()

        def attempt(key=KEY, state=None, **changes):
            asked = dict(parse_qsl(urlsplit(client.get("/sso/").url).query))
            now = int(time.time())
            claims = {
                "iss": server.issuer,
                "aud": asked["client_id"],
                "sub": "1",
                "iat": now,
                "exp": now + 60,
            }
            claims |= {"nonce": asked["nonce"], "email": NAME.upper(), "email_verified": True}
            server.id_token = jwt.encode({"alg": "RS256", "kid": "one"}, claims | changes, key)
            return client.get(asked["redirect_uri"], {"code": "code", "state": state or asked["state"]})

        yield attempt
        server.shutdown()


def test_a_verified_address_signs_in_to_the_account_of_that_name(client, sign_in):
    user = make_user(NAME, "lead")
    assert "Use single sign-on" in client.get("/sign-in/").text
    sign_in()
    assert client.session["_auth_user_id"] == str(user.pk)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"email_verified": False}, "not verified"),
        ({"email": "stranger@example.com"}, "no active account"),
        ({"email": "left@example.com"}, "no active account"),
        ({"aud": "another-app"}, "did not confirm"),
        ({"iss": "https://example.com"}, "did not confirm"),
        ({"nonce": "replayed"}, "did not confirm"),
        ({"exp": 1}, "did not confirm"),
        ({"key": FORGED_KEY}, "did not confirm"),
        ({"state": "from-another-browser"}, "did not confirm"),
    ],
)
def test_nobody_else_gets_in(client, sign_in, changes, message):
    make_user(NAME, "lead")
    people.deactivate(make_user("left@example.com", "lead"), by=None)
    refused = sign_in(**changes)
    assert (refused.status_code, message in refused.text) == (403, True)
    assert "_auth_user_id" not in client.session


def test_a_provider_that_is_down_gives_a_message(db, client, settings):
    settings.OIDC_ISSUER = f"http://127.0.0.1:{free_port()}"
    assert "did not answer" in client.get("/sso/").text
