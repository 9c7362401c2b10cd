"""Webhooks, sent only to a receiver that the test starts on loopback."""

import ssl
import threading
import time
from contextlib import contextmanager, suppress
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler

import pytest
import trustme
from sqlalchemy import select, update
from standardwebhooks import Webhook, WebhookVerificationError

from jobs import accounts, endings, outbox, tables
from tests.jobs.test_states import with_settings
from tests.listeners import Listener
from tests.support.programs import eventually
from worker import outgoing, webhooks


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.received.append(
            (self.path, self.rfile.read(int(self.headers["content-length"])), dict(self.headers))
        )
        if self.path == "/drip":
            with suppress(OSError):
                self.wfile.write(b"HTTP/1.1 200 OK\r\nX: ")
                while not self.server.closed.wait(0.05):
                    self.wfile.write(b"a")
            return
        self.send_response(self.server.answers.pop(0) if self.server.answers else 204)
        self.send_header("Location", "/elsewhere")
        self.send_header("Retry-After", self.server.retry_after)
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def receiving(tls=None):
    with Listener(Handler, tls) as server:
        server.received, server.answers, server.closed, server.retry_after = [], [], threading.Event(), "0"
        server.url += "/hook"
        yield server
        server.closed.set()


@pytest.fixture
def receiver():
    with receiving() as server:
        yield server


def settled(server, job_id):
    eventually(lambda: server.job(job_id)["webhook"]["status"] in ("delivered", "failed"))
    return server.job(job_id)["webhook"]


def test_a_signed_message_is_sent_until_it_is_taken(server, receiver, tiny_recording):
    receiver.answers = [500, 307]
    job_id = server.submit(tiny_recording, method="shujau", webhook_url=receiver.url, metadata='{"room": "Büro"}')
    delivery = settled(server, job_id)

    assert (delivery["status"], delivery["attempts"], delivery["last_error"]) == ("delivered", 3, None)
    assert [(path, headers["webhook-id"]) for path, _, headers in receiver.received] == [("/hook", f"msg_{job_id}")] * 3
    secret = server.http.get("/v1/account").json()["webhook_secret"]
    message = Webhook(secret).verify(*receiver.received[-1][1:])
    assert (message["type"], message["data"]["id"]) == ("job.succeeded", job_id)
    assert message["data"]["metadata"] == {"room": "Büro"}


def test_a_receiver_that_is_gone_for_good_is_left_alone(server, receiver, tiny_recording):
    receiver.answers = [410]
    delivery = settled(server, server.submit(tiny_recording, method="shujau", webhook_url=receiver.url))
    assert (delivery["status"], delivery["attempts"], delivery["last_error"]) == (
        "failed",
        1,
        "the receiver answered 410",
    )


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433", "0x7f.1"])
def test_loopback_is_refused_at_upload_by_default(keyed_server, receiver, tiny_recording, host):
    response = keyed_server.post(tiny_recording, webhook_url=f"http://{host}:{receiver.server_port}/hook")
    assert response.json()["code"] == "webhook_refused"


def test_a_name_that_leads_to_loopback_is_refused_at_delivery(keyed_server, receiver, tiny_recording):
    job_id = keyed_server.succeeded(keyed_server.submit(tiny_recording, method="shujau"))["id"]
    with keyed_server.backend.engine.begin() as connection:  # As if the name had looked public at upload.
        outbox.add(connection, job_id, f"http://localhost:{receiver.server_port}/hook")
        outbox.release(connection, job_id)
    delivery = settled(keyed_server, job_id)
    assert (delivery["status"], receiver.received) == ("failed", [])
    assert "private or loopback" in delivery["last_error"]


@pytest.fixture
def send(backend, add_job):
    """Ends a job whose webhook goes to `url`, has it sent, and returns a way to read the webhook's row."""
    sender = webhooks.Sender(with_settings(backend, webhook_allow_private=True))

    def send(url, owner="local"):
        job_id = add_job(owner, webhook_url=url)
        endings.cancel(backend, owner, job_id)
        sender.send_due()

        def row():
            with backend.engine.connect() as connection:
                return connection.execute(select(tables.webhooks).filter_by(job_id=job_id)).one()

        return row

    return send


def outcome(row):
    eventually(lambda: row().last_error or row().delivered_at)
    return row().last_error or "delivered"


def test_one_keys_dripping_receiver_holds_up_no_other_key(backend, send, receiver, monkeypatch):
    monkeypatch.setattr(webhooks, "_EXCHANGE_SECONDS", 600)
    accounts.create_key(backend.engine, "anna")
    dripping = [send(receiver.url.replace("hook", "drip")) for _ in range(40)]
    assert outcome(send(receiver.url, "anna")) == "delivered"
    assert not any(row().last_error for row in dripping)
    receiver.closed.set()
    eventually(lambda: all(row().last_error for row in dripping))


@pytest.fixture
def secure(tmp_path):
    """A receiver with TLS. `authority` is the file of its private authority."""
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("localhost").configure_cert(context)
    outgoing._trusted.cache_clear()
    with receiving(context) as server:
        server.url, server.authority = server.url.replace("127.0.0.1", "localhost"), str(tmp_path / "authority")
        authority.cert_pem.write_to_path(server.authority)
        yield server
    outgoing._trusted.cache_clear()


@pytest.mark.parametrize("database_url", [None])
def test_the_time_limit_is_for_the_whole_exchange(send, secure, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", secure.authority)
    monkeypatch.setattr(webhooks, "_EXCHANGE_SECONDS", 0.5)
    assert "in time" in outcome(send(secure.url.replace("hook", "drip")))


@pytest.mark.parametrize("database_url", [None])
@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "UNRELATED"])
def test_a_private_authority_is_trusted_once_the_operator_names_it(send, secure, monkeypatch, variable):
    monkeypatch.setenv(variable, secure.authority)
    assert ("certificate" if variable == "UNRELATED" else "delivered") in outcome(send(secure.url))


def test_the_guard_connects_to_the_address_it_checked_under_the_name_it_was_given(secure, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", secure.authority)
    monkeypatch.setattr(outgoing, "filter_host", lambda *_, **__: "127.0.0.1")  # As if that were public.
    with outgoing.client(allow_private=False) as client:
        assert client.post(secure.url, content=b"a").status_code == 204
    assert secure.received[0][2]["Host"] == f"localhost:{secure.server_port}"


@pytest.mark.parametrize("database_url", [None])
@pytest.mark.parametrize(("asked", "seconds"), [("7200", 7200), ("date", 7200), ("9" * 400, 86400), ("soon", 5)])
def test_retry_after_lengthens_the_pause(send, receiver, asked, seconds):
    receiver.answers = [429]
    receiver.retry_after = formatdate(time.time() + seconds, usegmt=True) if asked == "date" else asked
    row = send(receiver.url)
    assert "429" in outcome(row)
    assert row().due_at - time.time() == pytest.approx(seconds, abs=120)


@pytest.mark.parametrize("rotate", [accounts.rotate_key, accounts.rotate_webhook_secret])
def test_the_old_secret_signs_beside_the_new_one_for_a_while(backend, send, receiver, rotate):
    old = accounts.get(backend.engine, "local").webhook_secret
    rotate(backend.engine, "local")
    new = accounts.get(backend.engine, "local").webhook_secret
    outcome(send(receiver.url))
    assert Webhook(old).verify(*receiver.received[0][1:]) == Webhook(new).verify(*receiver.received[0][1:])

    with backend.engine.begin() as connection:
        connection.execute(update(tables.accounts).values(old_webhook_secret_until=time.time() - 1))
    outcome(send(receiver.url))
    Webhook(new).verify(*receiver.received[1][1:])
    with pytest.raises(WebhookVerificationError):
        Webhook(old).verify(*receiver.received[1][1:])


def test_a_key_replaces_its_own_secret(keyed_server):
    old = keyed_server.http.get("/v1/account").json()
    new = keyed_server.http.post("/v1/account/webhook-secret").json()
    assert (
        old["webhook_secret"] != new["webhook_secret"] == keyed_server.http.get("/v1/account").json()["webhook_secret"]
    )
