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
    from dsp.models import check_transcription, whisper_endpoint
    from dsp.transcribe import load_recogniser, recogniser_name

    try:
        check_transcription()
    except InputError as error:
        return f"off ({error})"
    load_recogniser()
    return recogniser_name() + (" at UNMINGLE_WHISPER_URL" if whisper_endpoint() else "")
