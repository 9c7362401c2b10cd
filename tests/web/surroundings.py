"""What stands around the page elsewhere: a TLS proxy, and Firefox."""

import socket
import subprocess
from contextlib import contextmanager
from unittest import mock

from marionette_driver.marionette import Marionette

from tests.support.programs import Program, find, free_port

NGINX = """
daemon off; master_process off; pid pid; events {}
http {
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    server {
        listen 127.0.0.1:%d ssl;
        ssl_certificate certificate.pem;
        ssl_certificate_key key.pem;
        location /tools/unmingle/ {
            proxy_pass %s/;
            proxy_set_header Host $http_host;
            proxy_set_header X-Forwarded-For $remote_addr;
            proxy_set_header X-Forwarded-Proto https;
            client_max_body_size 0;
        }
        location / { return 404; }
    }
}
"""
# Without names to look up, Firefox reaches none of Mozilla's services.
FIREFOX_PREFERENCES = {"network.dns.disabled": True, "browser.download.folderList": 2}


class Listening(Program):
    def answers(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class TlsProxy(Listening):
    """nginx, which serves `server` under a path of its own at `url`."""

    def __init__(self, server):
        super().__init__()
        self.url = f"https://127.0.0.1:{self.port}/tools/unmingle/"
        (self.folder / "nginx.conf").write_text(NGINX % (self.port, server.url))

    def command(self):
        request = "req -x509 -newkey rsa:2048 -noenc -subj /CN=127.0.0.1 -keyout key.pem -out certificate.pem"
        subprocess.run([find("openssl"), *request.split()], cwd=self.folder, check=True, capture_output=True)
        return [find("nginx", "/usr/sbin"), "-p", self.folder, "-c", "nginx.conf", "-e", "stderr"]


class SilentLoudspeaker(Listening):
    """Firefox's audio clock stands still where there is no sound device."""

    def command(self):
        protocol = (
            f"module-native-protocol-tcp listen=127.0.0.1 port={self.port} auth-anonymous=1 auth-cookie-enabled=0"
        )
        folders = [f"{name}={self.folder}" for name in ("HOME", "XDG_RUNTIME_DIR")]
        return [
            "env",
            *folders,
            find("pulseaudio"),
            "-n",
            "--exit-idle-time=-1",
            "-L",
            "module-null-sink",
            "-L",
            protocol,
        ]


@contextmanager
def firefox(downloads):
    """Through Mozilla's own driver, since Playwright needs a Firefox of its own making."""
    preferences = FIREFOX_PREFERENCES | {"browser.download.dir": str(downloads)}
    with SilentLoudspeaker() as sound, mock.patch.dict("os.environ", PULSE_SERVER=f"tcp:127.0.0.1:{sound.port}"):
        program, log = find("firefox-esr"), str(sound.folder / "firefox.log")
        browser = Marionette(bin=program, port=free_port(), headless=True, prefs=preferences, gecko_log=log)
        try:
            browser.start_session({"acceptInsecureCerts": True})
            browser.timeout.implicit = 120
            yield browser
        finally:
            browser.cleanup()
