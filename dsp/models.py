"""Which models the operator chose, where their files are, and fetching them from the Hugging Face hub."""

import os
import re
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Literal, NamedTuple

from dsp.errors import CodedError, InputError
from dsp.pinned import PinnedFile, cached_copies

# Its owner replaces the file with each new export, and voiceprints work only with the very file that made them.
CAM_PLUS_PLUS = PinnedFile(
    "csukuangfj/speaker-embedding-models",
    "3dspeaker_speech_campplus_sv_zh_en_16k-common_advanced.onnx",
    revision="0743f301363dec56491a490f6d6cbc9d67f9a3bf",
    size=28_281_164,
    sha256="aa3cfc16963a10586a9393f5035d6d6b57e98d358b347f80c2a30bf4f00ceba2",
)
DEFAULT_VOICE_MODEL = f"{CAM_PLUS_PLUS.repository}/{CAM_PLUS_PLUS.file}"
DEFAULT_WHISPER_MODEL = "openai/whisper-small"

_ASK_AGAIN_S = 300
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
    if name == DEFAULT_VOICE_MODEL:
        return CAM_PLUS_PLUS.find()
    if (hub_file := _HUB_FILE.fullmatch(name)) and (cached := cached_copies(*hub_file.groups())):
        return cached[0]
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

    The default is optional: where the hub refuses or falls silent, this says so and goes on. With `insist`, and for a
    model that the operator chose, a failure raises `ModelError`.
    """
    name = voice_model_name()
    hub_file = _HUB_FILE.fullmatch(name)
    if voice_status().state != "missing" or not hub_file:
        voice_model_file()
        return
    announce = partial(say, f"Fetching the voice model {name}, once.")
    try:
        if name == DEFAULT_VOICE_MODEL:
            CAM_PLUS_PLUS.fetch(announce, insist=insist)
        else:
            from huggingface_hub import hf_hub_download

            announce()
            hf_hub_download(*hub_file.groups())
    except Exception as error:  # The hub's client lets those of its HTTP library through.
        if insist or name != DEFAULT_VOICE_MODEL:
            raise unusable_voice_model(f"fetching it failed ({cause_of(error)})") from error
        say(f"Going on without the voice model ({cause_of(error)}). `unmingle models` tries again.")


def keep_fetching_voice_model(say: Say) -> threading.Event:
    """For a service. The default is fetched in the background, and the event tells that the first try has ended."""
    check_chosen_voice_model(say)
    tried = threading.Event()

    def fetch() -> None:
        try:
            fetch_voice_model(say)
        finally:
            tried.set()
        while voice_status().state == "missing":
            time.sleep(_ASK_AGAIN_S)
            fetch_voice_model(lambda _: None)

    threading.Thread(target=fetch, daemon=True).start()
    return tried


def check_chosen_voice_model(say: Say) -> None:
    """A model that the operator chose must be there before a service starts. Raises `ModelError`."""
    if voice_model_name() != DEFAULT_VOICE_MODEL:
        fetch_voice_model(say)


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
