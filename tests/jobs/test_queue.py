import pytest
import trustme
from kombu.exceptions import OperationalError

from jobs.queue import Queue
from jobs.settings import Settings
from tests.support.programs import Redis, free_port


class SecureRedis(Redis):
    def __init__(self, name):
        super().__init__()
        self.tls_port = free_port()
        authority = trustme.CA()
        authority.cert_pem.write_to_path(self.folder / "authority")
        authority.issue_cert(name).private_key_and_cert_chain_pem.write_to_path(self.folder / "own")

    def command(self):
        flags = f"--tls-port {self.tls_port} --tls-cert-file own --tls-key-file own --tls-auth-clients no"
        return super().command() + flags.split()

    def queue(self, query=""):
        return Queue(Settings(broker_url=f"rediss://:{self.password}@127.0.0.1:{self.tls_port}/0{query}"))


def test_a_broker_must_show_a_trusted_certificate(monkeypatch):
    with SecureRedis("127.0.0.1") as redis:
        with pytest.raises(OperationalError, match="CERTIFICATE_VERIFY_FAILED"):
            redis.queue().length()
        assert redis.queue(f"?ssl_ca_certs={redis.folder}/authority").length() == 0
        monkeypatch.setenv("SSL_CERT_FILE", f"{redis.folder}/authority")
        redis.queue().announce()
        assert redis.queue().length() == 1


def test_a_brokers_certificate_must_bear_its_name(monkeypatch):
    with SecureRedis("another.invalid") as redis:
        monkeypatch.setenv("SSL_CERT_FILE", f"{redis.folder}/authority")
        for query in ("", f"?ssl_ca_certs={redis.folder}/authority"):
            with pytest.raises(OperationalError, match="mismatch"):
                redis.queue(query).length()
