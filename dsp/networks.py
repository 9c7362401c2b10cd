"""Running a neural network from an ONNX file."""

import os
from pathlib import Path
from typing import Any


def open_network(path: Path) -> Any:
    """An `onnxruntime.InferenceSession`, which is thread-safe."""
    # Otherwise onnxruntime reports its use to Microsoft, from the moment it is imported.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    settings = onnxruntime.SessionOptions()
    # Callers bring their own threads, and each new length would grow the arena.
    settings.intra_op_num_threads = settings.inter_op_num_threads = 1
    settings.enable_cpu_mem_arena = settings.enable_mem_pattern = False
    settings.log_severity_level = 4
    return onnxruntime.InferenceSession(path, settings, providers=["CPUExecutionProvider"])
