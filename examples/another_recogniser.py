"""Print who said what in a result that has clips, with any speech recogniser that transformers can load.

unmingle separate api/samples/triangle.flac --clips --out result
uv run --with torch --with transformers python examples/another_recogniser.py result
"""

import json
import sys
from pathlib import Path

import soundfile
from transformers import pipeline

folder = Path(sys.argv[1])
recognise = pipeline("automatic-speech-recognition", "facebook/wav2vec2-base-960h")
for clip in json.loads((folder / "clips.seglst.json").read_bytes()):
    sound, rate = soundfile.read(folder / clip["audio_path"], dtype="float32")
    print(f"{clip['start_time']:7.1f}  {clip['speaker']}: {recognise({'raw': sound, 'sampling_rate': rate})['text']}")
