"""Small hidden files that tell a later run what a result folder holds."""

import uuid
from typing import ClassVar, Self

from unmingle.client.s3 import Location, S3Path
from unmingle.client.serialization import Document


class Record(Document):
    file_name: ClassVar[str]
    version: int = 1

    @classmethod
    def of(cls, folder: Location) -> Self:
        """One that is missing or damaged is empty."""
        try:
            return cls.model_validate_json((folder / cls.file_name).read_bytes())
        except (FileNotFoundError, NotADirectoryError, ValueError):
            return cls()

    def save(self, folder: Location) -> None:
        """A reader finds the old content or the new, never a part."""
        content = self.model_dump_json().encode()
        if isinstance(folder, S3Path):
            (folder / self.file_name).write_bytes(content)
            return
        folder.mkdir(parents=True, exist_ok=True)
        draft = folder / f"{self.file_name}.{uuid.uuid4().hex}"
        try:
            draft.write_bytes(content)
            draft.replace(folder / self.file_name)
        finally:
            draft.unlink(missing_ok=True)
