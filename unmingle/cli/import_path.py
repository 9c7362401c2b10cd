"""Keeping other projects' `api`, `jobs` or `worker` from being imported in place of ours."""

import os
import sys
from importlib.machinery import PathFinder
from pathlib import Path

_OUR_FOLDER = Path(__file__).resolve().parents[2]
_OUR_PACKAGES = ("api", "dsp", "jobs", "migrations", "worker")


def prefer_own_packages() -> None:
    """In this process and in all that it starts."""
    sys.path.sort(key=_shadows_ours)
    if folders := os.environ.get("PYTHONPATH"):  # It cannot name a folder to search last.
        os.environ["PYTHONPATH"] = os.pathsep.join(one for one in folders.split(os.pathsep) if not _shadows_ours(one))


def _shadows_ours(folder: str) -> bool:
    specs = (PathFinder.find_spec(name, [folder]) for name in _OUR_PACKAGES)
    # A bare folder has no origin, and never wins over a package.
    return Path(folder).resolve() != _OUR_FOLDER and any(spec and spec.origin for spec in specs)
