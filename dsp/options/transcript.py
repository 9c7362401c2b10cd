"""Options for the transcript."""

import re
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from dsp.options.fields import OptionGroup

# Whisper's languages, by the codes that it knows them by.
_LANGUAGES = dict(
    entry.split(" ", 1)
    for entry in re.split(
        r",\s+",
        """af afrikaans, am amharic, ar arabic, as assamese, az azerbaijani, ba bashkir, be belarusian,
        bg bulgarian, bn bengali, bo tibetan, br breton, bs bosnian, ca catalan, cs czech, cy welsh, da danish,
        de german, el greek, en english, es spanish, et estonian, eu basque, fa persian, fi finnish, fo faroese,
        fr french, gl galician, gu gujarati, ha hausa, haw hawaiian, he hebrew, hi hindi, hr croatian,
        ht haitian creole, hu hungarian, hy armenian, id indonesian, is icelandic, it italian, ja japanese,
        jw javanese, ka georgian, kk kazakh, km khmer, kn kannada, ko korean, la latin, lb luxembourgish,
        ln lingala, lo lao, lt lithuanian, lv latvian, mg malagasy, mi maori, mk macedonian, ml malayalam,
        mn mongolian, mr marathi, ms malay, mt maltese, my myanmar, ne nepali, nl dutch, nn nynorsk, no norwegian,
        oc occitan, pa punjabi, pl polish, ps pashto, pt portuguese, ro romanian, ru russian, sa sanskrit,
        sd sindhi, si sinhala, sk slovak, sl slovenian, sn shona, so somali, sq albanian, sr serbian, su sundanese,
        sv swedish, sw swahili, ta tamil, te telugu, tg tajik, th thai, tk turkmen, tl tagalog, tr turkish,
        tt tatar, uk ukrainian, ur urdu, uz uzbek, vi vietnamese, yi yiddish, yo yoruba, zh chinese, yue cantonese""",
    )
)
# Standard codes that Whisper spells in its own way, and a common name.
_OTHER_SPELLINGS = {"nb": "no", "jv": "jw", "iw": "he", "fil": "tl", "mandarin": "zh", "burmese": "my"}
_CODE_OF = {code: code for code in _LANGUAGES} | {name: code for code, name in _LANGUAGES.items()} | _OTHER_SPELLINGS


def language_code(language: str) -> str | None:
    """Whisper's code for a code, a locale such as pt-BR, or a name in English. None if it has none."""
    return _CODE_OF.get(re.split("[-_]", language.strip().lower())[0])


def _known_language(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if value.strip().lower() in ("", "auto"):
        return None
    if code := language_code(value):
        return code
    raise ValueError("Whisper does not know this language; give a code such as en or de, or leave it out to detect it")


class TranscriptOptions(OptionGroup):
    transcribe: bool = Field(False, description="Also write a transcript of who said what.")
    language: Annotated[str | None, BeforeValidator(_known_language)] = Field(
        None, description="The spoken language, such as en or German. By default it is detected."
    )
