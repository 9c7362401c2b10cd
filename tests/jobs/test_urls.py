"""Which addresses a job may name. Nothing here makes a request."""

import dataclasses

import pytest

from jobs import accounts, grants, urls
from jobs.errors import Refusal

pytestmark = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def is_allowed(backend, address, owner="local"):
    try:
        urls.input_at("file", address)
        urls.check(backend, owner, address)
    except Refusal as refusal:
        assert refusal.code == "url_refused"
        assert "secret" not in refusal.message
        return False
    return True


def test_a_job_shows_its_url_without_credentials(backend):
    file = urls.input_at("file", "https://me:secret@files.example:8443/in/Zo%C3%AB%201.wav?sig=secret#secret")
    assert (file.name, file.url) == ("Zoë 1.wav", "https://files.example:8443/in/Zo%C3%AB%201.wav")
    assert "secret" not in file.model_dump_json() + repr(file)


def test_only_whole_and_public_web_addresses_are_taken(backend):
    assert is_allowed(backend, "https://files.example/a.wav?secret")
    refused = [
        "a.wav",
        "file:///a.wav",
        "ftp://files.example/a",
        "https://",
        "https://a.example:99999/",
        "https://a\0b/",
    ]
    refused += ["https://localhost/a?secret", "http://127.0.0.1/a", "http://[::1]/a", "https://a.example/" + "a" * 9000]
    assert [address for address in refused if is_allowed(backend, address)] == []


def test_s3_is_open_only_under_a_keys_own_grants_and_never_in_our_storage(backend):
    settings = backend.settings.model_copy(update={"storage_url": "s3://ours/unmingle"})
    backend = dataclasses.replace(backend, settings=settings)
    accounts.create_key(backend.engine, "other")
    for prefix in ("s3://theirs/in", "s3://ours"):
        grants.grant(backend, "local", prefix)
    allowed = ["s3://theirs/in/a.wav", "s3://theirs/in/week 1/50%?#.wav", "s3://ours/unmingle-inbox/a.wav"]
    refused = ["s3://theirs/invoices/a.wav", "s3://theirs-too/in/a.wav", "s3://theirs/in/", "s3://theirs/in/../a.wav"]
    refused += ["s3://theirs/in/%2e%2e/a.wav", "s3://ours/unmingle/jobs/1/input/file-1", "s3://ours//unmingle/ready"]
    refused += ["s3://ours/./unmingle/ready", "s3://ours/%75nmingle/ready", "s3://OURS/unmingle/ready"]
    assert [address for address in allowed + refused if is_allowed(backend, address)] == allowed
    assert not is_allowed(backend, allowed[0], "other")
    with pytest.raises(Refusal, match="own storage"):
        grants.grant(backend, "other", "s3://ours/unmingle/jobs")
    grants.ungrant(backend, "local", "s3://theirs/in/")
    assert not is_allowed(backend, allowed[0])
