from tests.jobs.conftest import add_job, backend

__all__ = ["add_job", "backend"]
