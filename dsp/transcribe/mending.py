"""Making up for what a Whisper in CTranslate2's format often lacks or has wrong, without touching its folder."""

import json
import os
import struct
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import tokenizers


@contextmanager
def mended(folder: Path) -> Iterator[Path]:
    """`folder` if it is sound, or else a folder of links to it, with other files where they are needed."""
    config = json.loads((folder / "config.json").read_bytes())
    layers, heads, mel_bins = _sizes(folder / "model.bin")
    files = {}
    # A distilled model often names its teacher's heads, and CTranslate2 crashes on one that is not there.
    named = config.get("alignment_heads")
    if not named or not all(0 <= layer < layers and 0 <= head < heads for layer, head in named):
        # Where a model does not name the heads that follow time, Whisper's authors take all of the upper half.
        upper_half = [(layer, head) for layer in range(layers // 2, layers) for head in range(heads)]
        files["config.json"] = json.dumps(config | {"alignment_heads": upper_half})
    # For these two, faster-whisper would take whisper-tiny's, which do not fit every model.
    if not (folder / "tokenizer.json").exists():
        files["tokenizer.json"] = _tokenizer(folder).to_str()
    if not (folder / "preprocessor_config.json").exists():
        files["preprocessor_config.json"] = json.dumps({"feature_size": mel_bins})
    if not files:
        yield folder
        return
    with tempfile.TemporaryDirectory() as scratch:
        for name, text in files.items():
            Path(scratch, name).write_text(text, encoding="utf-8")
        for path in folder.iterdir():
            if path.name not in files:
                Path(scratch, path.name).symlink_to(path.absolute())
        yield Path(scratch)


def _tokenizer(folder: Path) -> tokenizers.Tokenizer:
    """From the model's vocabulary. It can only decode, which is all that is asked of it."""
    if (listed := folder / "vocabulary.json").exists():
        tokens = json.loads(listed.read_bytes())
    else:
        tokens = (folder / "vocabulary.txt").read_text(encoding="utf-8").removesuffix("\n").split("\n")
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE({token: n for n, token in enumerate(tokens)}, []))
    tokenizer.decoder = tokenizers.decoders.ByteLevel()
    return tokenizer


def _sizes(path: Path) -> tuple[int, int, int]:
    """The decoder's layers and heads, and the mel bins. CTranslate2 writes them only into the weights' file."""
    shapes, heads = {}, 0
    with path.open("rb") as file:
        _numbers(file, "I")
        _name(file)
        for _ in range(_numbers(file, "II")[1]):
            name = _name(file)
            shapes[name] = _numbers(file, "I" * _numbers(file, "B")[0])
            size = _numbers(file, "BI")[1]
            if name == "decoder/num_heads":
                heads = int.from_bytes(file.read(size), "little")
            else:
                file.seek(size, os.SEEK_CUR)
    layers = {name.split("/")[1] for name in shapes if name.startswith("decoder/layer_") and name[14].isdigit()}
    return len(layers), heads, shapes["encoder/conv1/weight"][1]


def _numbers(file: BinaryIO, form: str) -> tuple[Any, ...]:
    size = struct.calcsize(f"<{form}")
    if len(packed := file.read(size)) < size:
        raise ValueError("its model.bin is cut short or damaged")
    return struct.unpack(f"<{form}", packed)


def _name(file: BinaryIO) -> str:
    return file.read(_numbers(file, "H")[0])[:-1].decode(errors="replace")
