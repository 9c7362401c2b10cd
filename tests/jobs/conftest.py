import pytest

from dsp.options import Options
from jobs import accounts, schema, submission, urls
from jobs.backend import Backend
from jobs.inputs import InputFile
from jobs.settings import Settings


@pytest.fixture
def backend(database_url, tmp_path):
    backend = Backend.open(Settings(data_dir=tmp_path / "data", database_url=database_url))
    schema.migrate(backend.engine)
    accounts.ensure_local(backend.engine)
    yield backend
    backend.engine.dispose()


@pytest.fixture
def add_job(backend, tmp_path):
    def add(owner="local", duration=100, backend=backend, address=None, **rest):
        def fill(folder):
            source = tmp_path / folder / "file-1"
            source.parent.mkdir(parents=True)
            source.write_bytes(b"sound")
            backend.storage.put(folder, [source])

        file = urls.input_at("file", address) if address else InputFile(role="file", name="a.wav", size=5)
        new = submission.NewJob(owner, [file], duration, Options(), **rest)
        return submission.create(backend, new, fill)[0]

    return add
