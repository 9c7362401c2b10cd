"""Which models the operator chose, where their files are, and fetching them from the Hugging Face hub."""

import glob
import math
import os
import re
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Literal, NamedTuple

from huggingface_hub import constants as hub

from dsp.errors import CodedError, InputError

DEFAULT_VOICE_MODEL = "csukuangfj/speaker-embedding-models/3dspeaker_speech_campplus_sv_zh_en_16k-common_advanced.onnx"
DEFAULT_WHISPER_MODEL = "openai/whisper-small"

# A closed network often drops packets and name look-ups unanswered, and the hub's client retries for minutes.
_HUB_PATIENCE_S, _SLOW_HUB_PATIENCE_S = 0.6, 10.0
_RETRY_AFTER_S = 24 * 3600
_HUB_FILE = re.compile(r"(\w[\w.-]*/\w[\w.-]*)/(.+\.onnx)")

Say = Callable[[str], None]


class ModelError(CodedError):
    """A model that cannot be had, or does not work."""


class ModelStatus(NamedTuple):
    state: Literal["ready", "off", "missing"]
    detail: str


class Endpoint(NamedTuple):
    """An OpenAI-compatible API that transcribes."""

    url: str
    key: str
    model: str


def to_stderr(message: str) -> None:
    print(message, file=sys.stderr)


def voice_model_name() -> str:
    return _setting("UNMINGLE_VOICE_MODEL") or DEFAULT_VOICE_MODEL


def voice_model_file() -> Path | None:
    """Never uses the network. None if the model is off, or is the default and has not been fetched."""
    name = voice_model_name()
    if name.lower() == "off":
        return None
    if (path := Path(name).expanduser()).is_file():
        return path
    if hub_file := _HUB_FILE.fullmatch(name):
        # By the cache's documented layout: importing the client's own look-up would add 0.2 s to every run.
        snapshots = Path(hub.HF_HUB_CACHE, "models--" + hub_file[1].replace("/", "--"), "snapshots")
        if cached := sorted(snapshots.glob(f"*/{glob.escape(hub_file[2])}")):
            return cached[0]
    if name == DEFAULT_VOICE_MODEL:
        return None
    raise unusable_voice_model("it is neither a file here nor a hub file that has been fetched")


def unusable_voice_model(cause: str) -> ModelError:
    return ModelError(
        "voice_model_unusable",
        f"the voice model {voice_model_name()!r} cannot be used: {cause}. "
        "Set UNMINGLE_VOICE_MODEL to an ONNX file, to owner/repository/file.onnx on the hub, or to off",
    )


def voice_status() -> ModelStatus:
    if voice_model_name().lower() == "off":
        return ModelStatus("off", "The voice model is turned off by UNMINGLE_VOICE_MODEL.")
    with suppress(ModelError):
        if voice_model_file():
            return ModelStatus("ready", "The voice model is ready.")
    return ModelStatus(
        "missing",
        "The voice model is missing, so talkers are told apart by direction alone, and nobody is named by voice. "
        "Run `unmingle models` where the Hugging Face hub can be reached, or set UNMINGLE_VOICE_MODEL to its file.",
    )


def fetch_voice_model(say: Say = to_stderr, *, insist: bool = False) -> None:
    """Download the voice model if it is missing.

    The default is optional: where the hub does not answer at once, this gives up and leaves it alone for a day. With
    `insist`, and for a model that the operator chose, it waits, and a failure raises `ModelError`.
    """
    name = voice_model_name()
    hub_file = _HUB_FILE.fullmatch(name)
    if voice_status().state != "missing" or not hub_file:
        voice_model_file()
        return
    optional = name == DEFAULT_VOICE_MODEL and not insist
    # An answer that came too late shows a slow line, and not a closed one.
    answered_late = _seconds_since("answered") < _seconds_since("failed") < math.inf
    if optional and not answered_late and _seconds_since("failed") < _RETRY_AFTER_S:
        return
    from huggingface_hub import hf_hub_download

    try:
        if optional:
            _reach(hub_file[1], hub_file[2], _SLOW_HUB_PATIENCE_S if answered_late else _HUB_PATIENCE_S)
        say(f"Fetching the voice model {name}, once.")
        hf_hub_download(hub_file[1], hub_file[2])
    except Exception as error:  # The hub's client lets those of its HTTP library through.
        if not optional:
            raise unusable_voice_model(f"fetching it failed ({cause_of(error)})") from error
        with suppress(OSError):
            _memo("failed").touch()
        say(f"Going on without the voice model ({cause_of(error)}). `unmingle models` tries again.")


def whisper_model_name() -> str:
    return _setting("UNMINGLE_WHISPER_MODEL") or DEFAULT_WHISPER_MODEL


def whisper_endpoint() -> Endpoint | None:
    if not (url := _setting("UNMINGLE_WHISPER_URL")):
        return None
    url = url.rstrip("/")
    if not url.endswith(("/audio/transcriptions", "/inference")):  # whisper.cpp's server answers at the latter.
        url += "/audio/transcriptions"
    return Endpoint(url, _setting("UNMINGLE_WHISPER_KEY"), _setting("UNMINGLE_WHISPER_MODEL") or "whisper-1")


def check_transcription() -> None:
    """Raises `InputError` where nothing could transcribe."""
    if not whisper_endpoint() and not find_spec("faster_whisper"):
        raise InputError(
            "transcription_unavailable",
            'transcribe needs a recogniser: install unmingle again with its extra (`uv tool install ".[transcribe]"`, '
            '`uv sync --extra transcribe` or `pip install ".[transcribe]"`), '
            "or set UNMINGLE_WHISPER_URL to an OpenAI-compatible API",
        )


def cause_of(error: BaseException) -> str:
    """One line. The hub's client wraps the telling error in general advice."""
    error = error.__cause__ or error
    return str(error).strip().partition("\n")[0].rstrip(".").removesuffix(": None")[:200] or type(error).__name__


def _setting(variable: str) -> str:
    return os.environ.get(variable, "").strip()


def _memo(event: Literal["failed", "answered"]) -> Path:
    """An empty file, whose time tells later runs when the hub last did so."""
    return Path(hub.HF_ASSETS_CACHE, "unmingle", f"hub-{event}")


def _seconds_since(event: Literal["failed", "answered"]) -> float:
    return abs(time.time() - _memo(event).stat().st_mtime) if _memo(event).exists() else math.inf


def _reach(repository: str, file: str, patience_s: float) -> None:
    """Raises unless the hub offers the file in time. In a thread, since no time-out covers the name look-up."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url

    _memo("failed").parent.mkdir(parents=True, exist_ok=True)  # A read-only cache could not keep the model either.
    failures: list[Exception] = []

    def ask() -> None:
        try:
            get_hf_file_metadata(hf_hub_url(repository, file))
            _memo("answered").touch()
        except Exception as error:
            failures.append(error)

    asking = threading.Thread(target=ask, daemon=True)
    asking.start()
    asking.join(patience_s)
    if asking.is_alive():
        raise TimeoutError("the hub did not answer in time")
    if failures:
        raise failures[0]
