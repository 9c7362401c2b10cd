import pytest

from dsp.errors import InputError
from dsp.options import Options


@pytest.mark.parametrize(
    ("typed", "code"), [(" German", "de"), ("pt-BR", "pt"), ("EN_us", "en"), ("nb", "no"), ("auto", None), ("", None)]
)
def test_a_language_may_be_typed_in_any_usual_way(typed, code):
    assert Options.parse({"language": typed}).language == code


def test_all_of_whispers_languages_are_taken_and_no_other():
    codes = pytest.importorskip("faster_whisper.tokenizer")._LANGUAGE_CODES
    assert tuple(Options(language=code).language for code in codes) == codes
    with pytest.raises(InputError, match=r"language.*such as en"):
        Options.parse({"language": "klingon"})
