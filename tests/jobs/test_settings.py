import json
import logging
import re

import pytest

from dsp.errors import InputError
from jobs import logs, outbox
from jobs.errors import Refusal
from jobs.settings import Settings
from tests.support.deployments import ROOT


@pytest.mark.parametrize(
    "name", ["DATABASE_URL", "BROKER_URL", "STORAGE_URL", "LEASE_SECONDS", "MAX_BYTES", "FIRST_KEY"]
)
def test_a_bad_setting_is_named_without_its_value(monkeypatch, name):
    monkeypatch.setenv(f"UNMINGLE_{name}", "x://me:hunter2@db")
    with pytest.raises(InputError, match=f"UNMINGLE_{name}") as refusal:
        Settings.load()
    assert "hunter2" not in str(refusal.value)


def test_the_manual_lists_every_setting():
    listed = re.findall(r"`UNMINGLE_(\w+)`", (ROOT / "docs/operations.md").read_text())
    assert {name.upper() for name in Settings.model_fields} <= set(listed)


def test_logs_hold_no_secrets_or_paths(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])
    data_dir = tmp_path / "my data"
    logs.configure(Settings(data_dir=data_dir, log_format="json"), "api")
    try:
        (data_dir / "missing").read_text()
    except OSError:
        message = "um_0123456789abcdef at redis://:hunter2@redis:6379/0, https://a?b=hunter3 and /srv/private/file-1"
        logging.getLogger("jobs").exception(message, extra={"job_id": "7"})
    logging.captureWarnings(False)
    line = capsys.readouterr().err
    assert json.loads(line)["job_id"] == "7"
    assert "FileNotFoundError" in line
    for secret in ("0123456789abcdef", "hunter2", "hunter3", "/srv", "my data", str(tmp_path), str(ROOT)):
        assert secret not in line


# The check is called on its own here. It makes no connection and looks up no name.
@pytest.mark.parametrize(
    "host",
    ["127.0.0.1", "[::1]", "[::ffff:10.0.0.1]", "192.168.1.9", "169.254.0.1", "0.0.0.0", "localhost.", "a.localhost"],
)
def test_plainly_private_webhook_addresses_are_refused_unless_allowed(host):
    outbox.check_address(Settings(), "https://receiver.invalid/hook")
    outbox.check_address(Settings(webhook_allow_private=True), f"http://{host}:9/hook")
    with pytest.raises(Refusal, match="private or loopback"):
        outbox.check_address(Settings(), f"http://{host}:9/hook")
