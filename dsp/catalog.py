"""The table of methods. It imports none of them, so the API and `--help` can read it."""

from dataclasses import dataclass
from typing import Any, Literal

from dsp.errors import InputError
from dsp.options import Options
from dsp.options.method import DEFAULTS

ArrayKind = Literal["b-format", "triangle", "array"]

# These methods hold the whole recording's spectra, and assume that nobody moves.
WHOLE_RECORDING_SECONDS = 120

# A linear demixer gives as many talkers as it has inputs. The capsules count as three: talkers
# at one height put nothing of their own into the fourth, vertical, dimension.
DEMIXED_TALKERS = {"gradients": 2, "with-pressure": 3, "capsules": 3}


@dataclass(frozen=True)
class Method:
    """A row of the table. Its code is the function `separate` in `module`."""

    name: str
    summary: str
    arrays: tuple[ArrayKind, ...]
    takes_guide: bool = False
    takes_azimuths: bool = True
    max_seconds: float | None = None

    @property
    def module(self) -> str:
        return "dsp.spatial" if self.name == "spatial" else f"dsp.papers.{self.name}"

    @property
    def parameters(self) -> dict[str, Any]:
        """The options that only some methods have, with this method's defaults."""
        return dict(DEFAULTS[self.name])


METHODS = {
    method.name: method
    for method in (
        Method(
            "spatial",
            "Finds the talkers, then removes other voices, reverberation and noise from each.",
            ("b-format", "triangle", "array"),
            takes_guide=True,
        ),
        Method("chen", "Chen et al.: soft masks from direction and mixing-vector cues.", ("b-format",)),
        Method("zhang", "Zhang et al.: binary masks from directional models, block by block.", ("triangle",)),
        Method("gunel", "Günel et al.: soft masks from a fit to the direction histogram.", ("b-format",)),
        Method("shujau", "Shujau et al.: each bin goes to the talker nearest in direction.", ("b-format",)),
        Method(
            "sawada",
            "Sawada et al.: clusters each frequency's mixing vectors, then aligns the frequencies.",
            ("b-format",),
            takes_azimuths=False,
            max_seconds=WHOLE_RECORDING_SECONDS,
        ),
        Method(
            "wang",
            "Wang et al.: a linear demixer from second-order statistics, for two or three talkers.",
            ("b-format",),
            takes_azimuths=False,
            max_seconds=WHOLE_RECORDING_SECONDS,
        ),
    )
}


def check_method(options: Options, *, kind: ArrayKind | None, seconds: float | None, guided: bool) -> None:
    """Refuse a method that cannot do this job. `None` stands for what is not known yet."""
    method = METHODS[options.method]
    if kind and kind not in method.arrays:
        able = [other.name for other in METHODS.values() if kind in other.arrays][:2]
        raise _mismatch(method, f"cannot take a recording of kind {kind}; use {' or '.join(able)}")
    if guided and not method.takes_guide:
        raise _mismatch(method, "cannot follow an rttm guide; use spatial")
    if options.azimuths and not method.takes_azimuths:
        raise _mismatch(method, "does not use directions, so it cannot take azimuths; use spatial or chen")
    if seconds and method.max_seconds and seconds > method.max_seconds:
        raise _mismatch(
            method, f"takes at most {method.max_seconds:g} s, and the recording has {seconds:g} s; use spatial or chen"
        )
    if method.name == "wang":
        check_demixable(options, options.talker_range[0])


def check_demixable(options: Options, talkers: int) -> None:
    """Refuse more talkers than `wang` has inputs for."""
    inputs = options.parameter("inputs")
    if talkers > DEMIXED_TALKERS[inputs]:
        more_inputs = ", or set inputs to with-pressure" if talkers <= DEMIXED_TALKERS["with-pressure"] else ""
        raise _mismatch(
            METHODS["wang"],
            f"separates at most {DEMIXED_TALKERS[inputs]} talkers with inputs {inputs}, not {talkers}; "
            f"use spatial or chen{more_inputs}",
        )


def _mismatch(method: Method, reason: str) -> InputError:
    return InputError("method_mismatch", f"method {method.name} {reason}")
