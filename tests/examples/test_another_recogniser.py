import runpy
import sys
from types import SimpleNamespace

from dsp.options import Options
from dsp.pipeline import separate
from tests.support.deployments import ROOT


def test_every_clip_reaches_the_recogniser(tiny_recording, tmp_path, monkeypatch, capsys):
    result = separate([tiny_recording], tmp_path, Options(clips=True, format="ambix"))

    def recognise(sound):
        return {"text": f"{len(sound['raw']) / sound['sampling_rate']:.1f}"}

    # transformers is no dependency of ours.
    monkeypatch.setitem(sys.modules, "transformers", SimpleNamespace(pipeline=lambda *_: recognise))
    monkeypatch.setattr(sys, "argv", ["example", str(tmp_path)])
    runpy.run_path(str(ROOT / "examples/another_recogniser.py"))

    printed = [line.split()[1:] for line in capsys.readouterr().out.splitlines()]
    assert printed == [[f"{clip.talker}:", f"{clip.end - clip.start:.1f}"] for clip in result.clips] != []
