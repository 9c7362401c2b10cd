"""Logs: JSON lines, or plain text on a terminal. Neither holds keys, passwords or the server's paths."""

import logging
import re
import sys

from pythonjsonlogger.json import JsonFormatter

from jobs.settings import Settings

_SECRETS = re.compile(r"\bum_[0-9a-f]{8,}|whsec_[\w+/=]+|(?<=://)[^/\s@]+(?=@)")
_QUERIES = re.compile(r"""(://[^\s"?]*\?)[^\s"\\]+""")  # That of a presigned URL is a credential.
_FOLDERS = re.compile(r"""(?<=File )(\\?")[^"]*/|(?<=[\s'"(=])/(?:[^\s'"/\\]+/)+""")


class _Scrubbed(logging.Formatter):
    def __init__(self, inner: logging.Formatter, hidden: list[str]) -> None:
        super().__init__()
        self._inner = inner
        self._hidden = hidden

    def format(self, record: logging.LogRecord) -> str:
        line = self._inner.format(record)
        for text in self._hidden:
            line = line.replace(text, "...")
        return _FOLDERS.sub(r"\1.../", _SECRETS.sub("...", _QUERIES.sub(r"\1...", line)))


class _Plain(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        facts = [str(fact) for name in ("job_id", "code") if (fact := getattr(record, name, None))]
        return " ".join([self.formatTime(record, "%H:%M:%S"), record.message, *facts])


def configure(settings: Settings, role: str) -> None:
    formatter: logging.Formatter = _Plain()
    if settings.log_format == "json" or (settings.log_format == "auto" and not sys.stderr.isatty()):
        formatter = JsonFormatter(
            ["levelname", "name", "message", "process"],
            rename_fields={"levelname": "level", "name": "logger"},
            reserved_attrs=[*vars(logging.makeLogRecord({})), "color_message", "data"],
            static_fields={"role": role},
            timestamp=True,
        )
    handler = logging.StreamHandler()
    hidden = [text for text in (settings.first_key, f"{settings.data_dir}/") if text and len(text) > 2]
    handler.setFormatter(_Scrubbed(formatter, hidden))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    for package in ("api", "jobs", "unmingle", "worker"):
        logging.getLogger(package).setLevel(logging.INFO)
