import socket
import ssl
import time
from datetime import UTC, datetime, timedelta

import pytest
import standardwebhooks
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from reviewqueue.outbox import sending
from reviewqueue.outbox.models import Webhook
from reviewqueue.outbox.sending import Attempt
from reviewqueue.outbox.webhooks import new_secret, send_test
from tests.reviewqueue.outbox.receiver import receiving


def webhook_at(url):
    return Webhook(url=url, secret=new_secret())


def test_only_the_right_secret_verifies_a_message(receiver):
    webhook = webhook_at(f"{receiver.url}?key=1")
    assert send_test(webhook) == Attempt(200, "HTTP 200")
    [message] = receiver.messages
    assert message.path == "/hook?key=1"
    assert message.verified(webhook.secret)["id"] == message.headers["webhook-id"]
    with pytest.raises(standardwebhooks.WebhookVerificationError):
        message.verified(new_secret())


@pytest.mark.parametrize("status", [301, 307])
def test_a_redirect_is_a_failure_and_is_not_followed(receiver, status):
    receiver.answer = lambda *_: status
    attempt = send_test(webhook_at(receiver.url))
    assert not attempt.succeeded
    assert "not followed" in attempt.result
    assert [message.path for message in receiver.messages] == ["/hook"]


def test_a_reply_that_trickles_is_cut_off(receiver, monkeypatch):
    def trickle(handler, message):
        for _ in range(200):
            handler.wfile.write(b"H")
            time.sleep(0.05)

    monkeypatch.setattr(sending, "REPLY_SECONDS", 0.5)
    receiver.answer = trickle
    started = time.monotonic()
    assert send_test(webhook_at(receiver.url)) == Attempt(None, "The receiver did not answer in time.")
    assert time.monotonic() - started < 5


def test_a_huge_reply_is_not_read(receiver):
    written = []

    def flood(handler, message):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 200000000\r\n\r\n")
        for _ in range(200):
            written.append(handler.wfile.write(b"x" * 1_000_000))

    receiver.answer = flood
    assert send_test(webhook_at(receiver.url)).succeeded
    assert len(written) < 50


def test_what_a_receiver_says_is_never_repeated(receiver):
    receiver.answer = lambda handler, _: handler.wfile.write(b"private banner\r\n") and None
    assert send_test(webhook_at(receiver.url)) == Attempt(None, "The receiver gave no HTTP reply.")


def self_signed(path, host):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string(f"CN={host}")
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    named = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName(host)]), critical=False)
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(named.sign(key, hashes.SHA256()).public_bytes(pem) + private)
    return path


def test_tls_checks_the_certificate_against_the_name(tmp_path, monkeypatch, settings):
    settings.WEBHOOKS_ALLOW_PRIVATE = True
    loopback = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *rest, **more: loopback("127.0.0.1", *rest, **more))
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate := self_signed(tmp_path / "hooks.pem", "hooks.example"))
    with receiving(tls=tls) as receiver:
        right, wrong = (
            webhook_at(f"https://{host}.example:{receiver.server_port}/") for host in ("hooks", "x")
        )
        assert "not trusted" in send_test(right).result
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert "mismatch" in send_test(wrong).result
        assert send_test(right).succeeded
    assert [each.headers["Host"] for each in receiver.messages] == [f"hooks.example:{receiver.server_port}"]
