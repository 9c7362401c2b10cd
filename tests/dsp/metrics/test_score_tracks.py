import subprocess
import sys
import tracemalloc

import fast_bss_eval
import numpy as np
import pytest
import soxr

from dsp.errors import InputError
from dsp.metrics import score_tracks
from dsp.options import Options
from dsp.separation import Span
from tests.scenes import mono, overlapped, scripted, voice

SCENE = scripted("b-format", (40, 160, 280), ((0, 1.1, 4.0), (1, 1.5, 4.5), (2, 2.0, 4.8)), seconds=6.0)
TRACKS = SCENE.images + 0.1 * SCENE.mixture[0]
REFERENCES = dict(zip(("anna", "ben", "cleo"), SCENE.voices, strict=True))


def score(
    tracks=TRACKS,
    references=REFERENCES,
    mixture=SCENE.mixture[0],
    *,
    rate=16000,
    reference_rate=16000,
    progress=None,
    **options,
):
    return score_tracks(
        [mono(one) for one in tracks],
        mono(mixture),
        {name: mono(one) for name, one in references.items()},
        rate=rate,
        reference_rate=reference_rate,
        segments=[[Span(0, len(mixture) / rate)] for _ in tracks],
        options=Options.parse(options),
        progress=progress or (lambda _: None),
    )


def figures(scores, *names):
    return np.array([[getattr(one, name) for one in scores] for name in names])


def test_references_in_any_order_give_the_standard_figures():
    references = {name: np.roll(REFERENCES[name], -100) for name in ("cleo", "anna", "ben")}
    scores = score(references=references)
    dry = np.array([references[name] for name in REFERENCES], float)
    sdr, sir, sar, _ = fast_bss_eval.bss_eval_sources(dry, TRACKS.astype(float))
    unprocessed = fast_bss_eval.sdr(dry, np.tile(SCENE.mixture[0], (3, 1)).astype(float))
    assert [(one.reference, one.reference_shift_s) for one in scores] == [("anna", 0), ("ben", 0), ("cleo", 0)]
    np.testing.assert_allclose(
        figures(scores, "sdr_db", "sir_db", "sar_db", "sdr_gain_db"), [sdr, sir, sar, sdr - unprocessed], atol=0.01
    )


def test_each_reference_may_start_and_end_at_its_own_time():
    anna, ben, cleo = SCENE.voices
    scores = score(references={"a": anna[16000:], "b": np.pad(ben, (16000, 99999)), "c": np.pad(cleo, (80, 0))[:80000]})
    assert [one.reference_shift_s for one in scores] == [1, -1, -0.005]
    np.testing.assert_allclose(figures(scores, "si_sdr_db", "stoi"), figures(score(), "si_sdr_db", "stoi"), atol=0.002)
    led = score(references={name: np.roll(one, -16) for name, one in REFERENCES.items()})
    np.testing.assert_allclose(figures(scores, "sdr_db", "sir_db"), figures(led, "sdr_db", "sir_db"), atol=0.01)


def test_a_reference_from_another_recording_is_paired_with_no_track():
    stranger = voice(3, 6)
    anna, ben = score(TRACKS[:2], {"anna": REFERENCES["anna"], "stranger": stranger})
    assert (anna.reference, ben.reference, ben.sdr_db) == ("anna", None, None)
    assert "not heard in the recording: 'stranger'" in ben.reasons["sdr_db"]
    assert all("no reference is heard" in one.reasons["stoi"] for one in score(references={"stranger": stranger}))


def test_the_sample_rate_does_not_move_the_scores():
    def up(samples):
        return soxr.resample(samples, 16000, 48000)

    references = {name: up(one) for name, one in REFERENCES.items()}
    scores = score([up(one) for one in TRACKS], references, up(SCENE.mixture[0]), rate=48000)
    names = "sdr_db", "sir_db", "si_sdr_db", "stoi", "estimated_sir_db"
    np.testing.assert_allclose(figures(scores, *names), figures(score(), *names), atol=0.15)


def test_what_a_telephone_band_reference_cannot_hold_is_not_distortion():
    said = voice(1, 3)
    narrow = soxr.resample(soxr.resample(said, 16000, 8000), 8000, 16000)
    (one,) = score([said], {"phone": narrow}, said, reference_rate=8000, metrics="sdr,si_sdr,llr")
    assert min(one.sdr_db, one.si_sdr_db) > 25
    assert one.llr < 0.1


def test_more_references_than_tracks():
    assert [one.reference for one in score(TRACKS[[2, 0]])] == ["cleo", "anna"]


def test_fewer_references_than_tracks():
    first, second, _ = score(references={"ben": REFERENCES["ben"], "empty": np.zeros(0)})
    assert (first.reference, first.sdr_db) == (None, None)
    assert "another track" in first.reasons["sdr_db"]
    assert second.sdr_db == score()[1].sdr_db
    assert second.sir_db is None
    assert second.reasons == {"sir_db": "SIR needs the reference of a second talker"}


def test_a_silent_track_takes_no_reference():
    silent, _ = score([0 * TRACKS[0], TRACKS[1]])
    assert silent.reference is None
    assert "silent" in silent.reasons["stoi"]


def test_no_tracks():
    assert score([]) == []


def test_only_the_chosen_metrics_are_scored():
    first = score(metrics="LLR, SI-SDR")[0]
    assert 0 < first.llr < 1
    assert first.si_sdr_db is not None
    assert (first.sdr_db, first.stoi, first.reasons) == (None, None, {})


def test_metric_names():
    assert len(Options.parse({"metrics": "stoi,all"}).metrics) == 7
    with pytest.raises(InputError, match=r"metrics has 'mos'.*stoi"):
        Options.parse({"metrics": "sdr,mos"})


def test_what_cannot_be_scored_is_null_with_a_reason(monkeypatch):
    monkeypatch.setitem(sys.modules, "pesq", None)
    brief = voice(0, 0.2)
    (one,) = score([brief], {"brief": brief}, brief, metrics="sdr,stoi,pesq")
    assert (one.sdr_db, one.stoi, one.pesq) == (100, None, None)
    assert "0.4 s" in one.reasons["stoi"]
    assert "pesq extra" in one.reasons["pesq"]


def test_progress_rises_to_one():
    shares = []
    score(progress=shares.append)
    assert shares == sorted(shares)
    assert shares[0] == 0
    assert shares[-1] == 1
    assert np.diff(shares).max() < 0.35


def test_no_signal_is_held_whole():
    def peak(repeats):
        scene = overlapped()
        tracks, voices, mixture = (np.tile(one, repeats) for one in (scene.images, scene.voices, scene.mixture[0]))
        tracemalloc.start()
        score(tracks[:1], {"anna": voices[0]}, mixture, metrics="sdr,si_sdr,stoi,llr")
        highest = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return highest

    short = peak(6)
    assert peak(60) < 1.2 * short


def test_a_job_without_references_loads_no_scipy():
    code = "import sys, dsp.metrics; sys.exit('scipy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
