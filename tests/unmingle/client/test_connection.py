import pytest

from tests.support.programs import free_port
from tests.support.relay import Relay
from unmingle import Client, Refused, UnmingleError, Unreachable


def test_a_lost_answer_makes_no_second_job(idle_server, tiny_recording):
    def spoil(request, answer):
        if len(relay.requests) == 1:
            answer.cut_after = 10
        elif len(relay.requests) == 2:
            answer.status, answer.body = 502, b"<html>"

    with Relay(idle_server, spoil) as relay, Client(relay.url) as client:
        job = client.submit(tiny_recording, batch="lost-answer")
        assert [listed.id for listed in client.list(batch="lost-answer")] == [job.id]
    assert relay.count("POST") == 3
    assert job.inputs[0].size == tiny_recording.stat().st_size


def test_a_delete_whose_answer_was_lost_succeeds(idle_server, tiny_recording):
    def spoil(request, answer):
        if answer.status == 204:
            answer.status = 504

    job_id = idle_server.submit(tiny_recording)
    with Relay(idle_server, spoil) as relay, Client(relay.url) as client:
        client.delete(job_id)
    assert relay.count("DELETE") == 2


@pytest.mark.parametrize(
    ("status", "code", "tries"),
    [(503, "unavailable", 4), (429, "too_many_jobs", 4), (429, "storage_quota", 1), (500, "internal_error", 1)],
)
def test_only_passing_trouble_is_tried_again(idle_server, status, code, tries):
    def spoil(request, answer):
        answer.status, answer.body = status, b'{"code": "%s", "detail": "why"}' % code.encode()

    with Relay(idle_server, spoil) as relay, Client(relay.url, retries=3) as client, pytest.raises(Refused) as refusal:
        client.batch("any")
    assert (refusal.value.status, refusal.value.code, str(refusal.value)) == (status, code, "why")
    assert len(relay.requests) == tries


def test_a_redirect_is_told_and_not_followed(idle_server):
    def spoil(request, answer):
        answer.status, answer.headers, answer.body = 307, {"location": "/login"}, b""

    with Relay(idle_server, spoil) as relay, Client(relay.url) as client, pytest.raises(Refused, match="to /login"):
        client.batch("any")
    assert len(relay.requests) == 1


def test_another_kind_of_server_is_named(idle_server):
    def spoil(request, answer):
        answer.body = b"<html>"

    with Relay(idle_server, spoil) as relay, Client(relay.url) as client, pytest.raises(UnmingleError) as error:
        next(client.list())
    assert error.value.code == "bad_answer" and relay.url in str(error.value)


def test_a_stopped_server_is_named_without_its_password():
    url = f"http://127.0.0.1:{free_port()}"
    with Client(url.replace("//", "//me:secret@")) as client, pytest.raises(Unreachable) as error:
        client.batch("any")
    assert url in str(error.value) and "secret" not in str(error.value)


@pytest.mark.slow
def test_server_and_key_come_from_the_environment(keyed_server, monkeypatch):
    monkeypatch.setenv("UNMINGLE_SERVER", f"{keyed_server.url}/")
    monkeypatch.setenv("UNMINGLE_API_KEY", f"{keyed_server.key}\r\n")
    with Client() as client:
        assert not list(client.list(batch="none such"))
    with Client(key="wrong") as client, pytest.raises(Refused) as refusal:
        next(client.list())
    assert refusal.value.code == "unauthorized"


@pytest.mark.parametrize("arguments", [["localhost:8000"], ["http://"], ["http://localhost:x"], [None, "sec\nret"]])
def test_a_malformed_address_or_key_is_refused_at_once(arguments):
    with pytest.raises(UnmingleError, match="must be") as error:
        Client(*arguments)
    assert "sec" not in str(error.value)
