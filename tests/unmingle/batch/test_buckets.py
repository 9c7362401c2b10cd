import json
import os
from functools import partial

import pytest
import soundfile
from botocore.stub import Stubber

from unmingle import Client
from unmingle.cli import main
from unmingle.client import s3 as buckets
from unmingle.client.s3 import location

pytestmark = pytest.mark.slow


@pytest.fixture
def prefix(s3, monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    variables = s3.variables
    # As most users keep them: in a profile.
    secrets = "".join(f"{name.lower()}={variables.pop(name)}\n" for name in list(variables) if "KEY" in name)
    (tmp_path / "credentials").write_text(f"[default]\n{secrets}")
    variables |= {"AWS_SHARED_CREDENTIALS_FILE": str(tmp_path / "credentials"), "AWS_EC2_METADATA_DISABLED": "true"}
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    buckets._connect.cache_clear()
    yield location(f"s3://recordings/{tmp_path.name}")
    buckets._connect.cache_clear()


@pytest.fixture
def submit(server, prefix, capsys):
    def run(*more):
        flags = ["--server", server.url, "--batch", prefix.name, "--method", "chen", "--format", "ambix", "--json"]
        code = main(["submit", f"{prefix}/in", "--out", f"{prefix}/in/results", *flags, *more])
        out, errors = capsys.readouterr()
        return code, {entry["name"]: entry["state"] for entry in json.loads(out)["recordings"]} if out else errors

    return run


def test_a_prefix_is_separated_into_a_prefix_and_resumes_like_a_folder(
    submit, server, prefix, tiny_recording, tmp_path
):
    sound, rate = soundfile.read(tiny_recording)
    (prefix / "in/mö n+day/a b#?.wav").upload(tiny_recording)
    (prefix / "in-other/b.wav").upload(tiny_recording)
    (prefix / "in/unmingle.toml").write_bytes(b"talkers = 1")
    for role, channel in zip("WYZX", sound.T, strict=True):
        soundfile.write(tmp_path / "mono.wav", channel, rate)
        (prefix / f"in/mono_{role}.wav").upload(tmp_path / "mono.wav")
    states = partial(dict.fromkeys, ["mono", "mö n+day/a b#?"])
    assert submit() == (0, states("separated"))
    assert submit() == (0, states("already_done"))

    folder = prefix / "in/results/mö n+day/a b#?"
    (folder / "residual.wav").unlink(missing_ok=True)
    assert submit()[0] == 0
    with Client(server.url) as client:
        assert client.batch(prefix.name).total == 2
        (job,) = (job for job in client.list(batch=prefix.name) if len(job.inputs) == 1)
    stored = {path.name: path.read_bytes() for path in folder.iterdir() if not path.name.startswith(".")}
    assert stored == server.downloads(server.job(job.id)) and job.talker_count == 1

    soundfile.write(tmp_path / "other.wav", sound / 2, rate)
    (prefix / "in/mö n+day/a b#?.wav").upload(tmp_path / "other.wav")
    assert submit()[0] == 2 and (folder / "mixture.wav").read_bytes() == stored["mixture.wav"]
    assert submit("--replace")[0] == 0 and (folder / "mixture.wav").read_bytes() != stored["mixture.wav"]


def test_a_wrong_key_or_prefix_is_named(submit, prefix, monkeypatch):
    assert submit() == (2, f"unmingle: {prefix}/in does not exist; check the path\n")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "unmingle")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    buckets._connect.cache_clear()
    code, said = submit()
    assert code == 1 and "SignatureDoesNotMatch" in said and said.count("\n") == 1
    monkeypatch.setenv("AWS_ENDPOINT_URL", "no address")
    buckets._connect.cache_clear()
    assert "Invalid endpoint: no address" in submit()[1]


def test_a_missing_object_is_missing_where_only_a_prefix_may_be_listed(prefix):
    for name, error in (("there", PermissionError), ("the", FileNotFoundError)):
        with Stubber(buckets._connect()) as amazon, pytest.raises(error):
            amazon.add_client_error("get_object", "AccessDenied", http_status_code=403)
            amazon.add_response("list_objects_v2", {"Contents": [{"Key": (prefix / "there").key}]})
            (prefix / name).read_bytes()


def test_reading_goes_on_after_a_broken_connection_but_not_in_another_version(prefix):
    content = os.urandom(2**22)
    (prefix / "a").write_bytes(content)
    with (prefix / "a").open("rb") as file:
        start = file.read(1000)
        file.raw._body._raw_stream.close()
        assert start + file.read() == content
        (prefix / "a").write_bytes(b"other")
        file.seek(0)
        with pytest.raises(OSError, match="changed while"):
            file.read()
