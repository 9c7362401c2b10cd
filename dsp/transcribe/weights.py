"""Whisper's weights in CTranslate2's format: found, fetched, and converted from safetensors without torch."""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import tokenizers
from ctranslate2.specs import WhisperSpec
from huggingface_hub import cached_assets_path, snapshot_download
from huggingface_hub.errors import LocalEntryNotFoundError
from huggingface_hub.utils import tqdm

from dsp.models import to_stderr

_HUB_FILES = ["*.json", "vocabulary.txt", "model.bin", "model.safetensors", "model-*.safetensors"]
_TOKEN_S = 0.02


def whisper_folder(name: str, alive: Callable[[], None] = lambda: None) -> Path:
    """A folder that faster-whisper loads, for a hub name or a folder in either format. The work is done once.

    `alive` is called whenever a download gets further.
    """
    source = Path(name).expanduser()
    if not source.is_dir():
        source = _fetched(name, alive)
    if (source / "model.bin").exists():
        return source
    if not (files := sorted(source.glob("model*.safetensors"))):
        raise FileNotFoundError("it holds neither model.safetensors nor CTranslate2's model.bin")
    version = [(file.resolve(), file.stat().st_size, int(file.stat().st_mtime)) for file in files]
    folder = cached_assets_path("unmingle", "whisper") / hashlib.sha256(repr(version).encode()).hexdigest()[:16]
    if not folder.exists():
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            _convert(source, files, draft := Path(scratch, "draft"))
            try:
                draft.rename(folder)
            except OSError:
                if not folder.exists():  # Otherwise another worker was quicker.
                    raise
    return folder


def _fetched(name: str, alive: Callable[[], None]) -> Path:
    if name.startswith(("/", ".", "~")) or name.count("/") != 1:
        raise FileNotFoundError("it is neither a folder nor a hub name such as openai/whisper-base")
    try:
        folder = Path(snapshot_download(name, allow_patterns=_HUB_FILES, local_files_only=True))
        # A download that was cut off leaves the small files behind.
        if any(folder.glob("model*.safetensors")) or (folder / "model.bin").exists():
            return folder
    except LocalEntryNotFoundError:
        pass

    class Bar(tqdm):
        def update(self, n: float = 1) -> Any:
            if n:
                alive()
            return super().update(n)

    to_stderr(f"Fetching the recogniser {name}, once.")
    return Path(snapshot_download(name, allow_patterns=_HUB_FILES, tqdm_class=Bar))


def _convert(source: Path, files: list[Path], out: Path) -> None:
    """From the layout of Hugging Face's transformers, to 8-bit weights."""
    config, tokens = json.loads((source / "config.json").read_bytes()), _tokens(source)
    # Older models keep these settings in their config.
    generation = json.loads(path.read_bytes()) if (path := source / "generation_config.json").exists() else config
    layers, heads = config["decoder_layers"], config["decoder_attention_heads"]
    spec = WhisperSpec(config["encoder_layers"], config["encoder_attention_heads"], layers, heads)
    # It teaches numpy bfloat16, in which many tuned models are saved. Only here, since loading it takes a second.
    import ml_dtypes  # noqa: F401

    weights: dict[str, np.ndarray] = {}
    for path in files:
        with safetensors.safe_open(path, "numpy") as file:
            # Whisper was trained in half precision, so this halves the memory and loses nothing.
            weights |= {key.removeprefix("model."): file.get_tensor(key).astype(np.float16) for key in file.keys()}  # noqa: SIM118
    _fill(spec, weights)

    spec.register_vocabulary(tokens + [f"<|{n * _TOKEN_S:.2f}|>" for n in range(config["vocab_size"] - len(tokens))])
    spec.config.suppress_ids = generation.get("suppress_tokens") or []
    spec.config.suppress_ids_begin = generation.get("begin_suppress_tokens") or []
    languages = range(tokens.index("<|startoftranscript|>") + 1, tokens.index("<|translate|>"))
    spec.config.lang_ids = sorted(generation.get("lang_to_id", {}).values() or languages)
    spec.config.alignment_heads = generation.get("alignment_heads") or []
    spec.validate()
    spec.optimize("int8_float32")
    out.mkdir()
    spec.save(str(out))
    for name in ("tokenizer.json", "preprocessor_config.json"):
        if (source / name).exists():
            shutil.copyfile(source / name, out / name)


def _tokens(source: Path) -> list[str]:
    """In the order of their ids. transformers saves either a tokenizer, or its vocabulary in two parts."""
    parts = [source / "vocab.json", source / "added_tokens.json"]
    if (source / "tokenizer.json").exists():
        ids = tokenizers.Tokenizer.from_file(str(source / "tokenizer.json")).get_vocab()
    elif all(part.exists() for part in parts):
        ids = {token: number for part in parts for token, number in json.loads(part.read_bytes()).items()}
    else:
        raise FileNotFoundError("it has no tokenizer; add the tokenizer.json of the model that it was tuned from")
    return sorted(ids, key=ids.__getitem__)


def _fill(spec: Any, weights: dict[str, np.ndarray]) -> None:
    def linear(into: Any, *names: str) -> None:
        """Several projections are stacked into one. That of the keys has no bias."""
        matrices = [weights.pop(f"{name}.weight") for name in names]
        biases = [weights.get(f"{n}.bias", np.zeros(len(m), m.dtype)) for n, m in zip(names, matrices, strict=True)]
        into.weight, into.bias = np.concatenate(matrices), np.concatenate(biases)

    def norm(into: Any, name: str) -> None:
        into.gamma, into.beta = weights[f"{name}.weight"], weights[f"{name}.bias"]

    def attention(into: Any, name: str, *stacks: list[str]) -> None:
        norm(into.layer_norm, f"{name}_layer_norm")
        for projection, stack in zip(into.linear, [*stacks, ["out"]], strict=True):
            linear(projection, *(f"{name}.{part}_proj" for part in stack))

    linear(spec.encoder.conv1, "encoder.conv1")
    linear(spec.encoder.conv2, "encoder.conv2")
    spec.decoder.embeddings.weight = spec.decoder.projection.weight = weights["decoder.embed_tokens.weight"]
    for side, stack in (("encoder", spec.encoder), ("decoder", spec.decoder)):
        stack.position_encodings.encodings = weights[f"{side}.embed_positions.weight"]
        norm(stack.layer_norm, f"{side}.layer_norm")
        for number, layer in enumerate(stack.layer):
            name = f"{side}.layers.{number}"
            attention(layer.self_attention, f"{name}.self_attn", ["q", "k", "v"])
            if side == "decoder":
                attention(layer.attention, f"{name}.encoder_attn", ["q"], ["k", "v"])
            norm(layer.ffn.layer_norm, f"{name}.final_layer_norm")
            linear(layer.ffn.linear_0, f"{name}.fc1")
            linear(layer.ffn.linear_1, f"{name}.fc2")
