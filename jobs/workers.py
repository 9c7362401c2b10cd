"""What the workers' state means for a job: why it waits, and whether it could be transcribed."""

from typing import Literal

from sqlalchemy import Engine, select

from dsp.errors import InputError
from dsp.models import check_transcription
from jobs import presence
from jobs.database import clock
from jobs.tables import processes

WaitingFor = Literal["turn", "warm_up", "worker"]


def waiting_for(engine: Engine) -> WaitingFor:
    alive = presence.alive(engine)
    return "turn" if alive["worker"] else "warm_up" if alive["warming"] else "worker"


def require_transcription(engine: Engine) -> None:
    living = select(processes.c.transcribes).where(processes.c.role != "sweeper", processes.c.alive_until > clock())
    with engine.connect() as connection:
        answers = set(connection.scalars(living)) - {None}
    if not answers:  # Workers that are yet to start are most likely installed as this process is.
        check_transcription()
    elif not any(answers):
        raise InputError(
            "transcription_unavailable",
            "no worker can transcribe; the operator can install them with the extra transcribe, or set "
            "UNMINGLE_WHISPER_URL",
        )
