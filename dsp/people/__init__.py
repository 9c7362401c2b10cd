"""Talkers' names: those of known voices, and those that users gave in an earlier result."""

from dsp.people.given import carried_names
from dsp.people.naming import name_talkers, same_voice_warnings
from dsp.people.voiceprints import (
    Person,
    Voiceprint,
    known_voices,
    person_from_file,
    voiceprint_of_sample,
    voiceprint_of_talker,
)

__all__ = [
    "Person",
    "Voiceprint",
    "carried_names",
    "known_voices",
    "name_talkers",
    "person_from_file",
    "same_voice_warnings",
    "voiceprint_of_sample",
    "voiceprint_of_talker",
]
