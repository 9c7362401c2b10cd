"""`unmingle models`: fetch what is missing, and say what is there."""

import argparse
from typing import Any


def add_commands(subparsers: Any) -> None:
    summary = "fetch the voice model and Whisper if they are missing, and say what is there"
    subparsers.add_parser("models", help=summary, description=summary).set_defaults(run=_run)


def _run(_: argparse.Namespace) -> int:
    from dsp.models import ModelError

    status = 0
    for role, prepare in (("voice", _voice), ("transcription", _recogniser)):
        try:
            print(f"{role}: {prepare()}")
        except ModelError as error:
            print(f"{role}: {error}")
            status = 1
    return status


def _voice() -> str:
    from dsp.describe.voice import voice_model
    from dsp.models import fetch_voice_model, voice_model_file

    fetch_voice_model(insist=True)
    model = voice_model()
    return f"{voice_model_file()} ({model.name})" if model else "off"


def _recogniser() -> str:
    from dsp.errors import InputError
    from dsp.models import ModelError, cause_of, check_transcription, whisper_endpoint
    from dsp.transcribe import recogniser_name
    from dsp.transcribe.hearing import load_recogniser

    try:
        check_transcription()
    except InputError as error:
        return f"off ({error})"
    try:
        load_recogniser()
    except Exception as error:  # Whatever its libraries raise.
        raise ModelError("transcription_failed", f"{recogniser_name()} cannot be loaded: {cause_of(error)}") from error
    return recogniser_name() + (" at UNMINGLE_WHISPER_URL" if whisper_endpoint() else "")
