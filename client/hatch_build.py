"""Takes the client's files from the full package, so that they are written once."""

from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class SharedFiles(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        here = Path(self.root)
        root = here if (here / "PKG-INFO").exists() else here.parent  # An sdist holds its own copy.
        build_data["force_include"] |= {str(root / name): name for name in self.config["files"]}
        beside_the_metadata = build_data["extra_metadata" if self.target_name == "wheel" else "force_include"]
        beside_the_metadata[str(root / "LICENSE")] = "LICENSE"
