"""Windows that a recogniser takes several at a time."""

from types import SimpleNamespace

from dsp.stored import StoredSignal
from dsp.transcribe import hearing
from dsp.transcribe.recogniser import Heard
from dsp.transcribe.windows import packed
from dsp.transcript import Word
from tests.dsp.transcribe.tones import sung_result, words_in


def test_a_window_that_fails_does_not_cost_the_others_of_its_batch(tmp_path, monkeypatch):
    def hear(sounds, _):
        found = [next(words_in(sound)) for sound in sounds]
        if any(word["word"] == "w20" for word in found):
            raise RuntimeError("no alignment")
        return [Heard([Word(start=word["start"], end=word["end"], text=word["word"])], "en") for word in found]

    recogniser = SimpleNamespace(lanes=1, batch=4, times_words=True, hear=hear)
    monkeypatch.setattr(hearing, "load_recogniser", lambda *_: recogniser)
    talkers, said = sung_result(tmp_path, [10], [20], [30]).talkers, {}
    windows = [next(packed(one.id, StoredSignal(tmp_path / one.track), one.segments, [])) for one in talkers]

    assert not hearing.hear_windows(said.update, windows, {}, None, len(windows))
    texts = [[word.text for words in said[number].words.values() for word in words] for number in range(3)]
    assert (texts, said[1].failure) == ([["w10"], [], ["w30"]], "no alignment")
