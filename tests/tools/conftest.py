import pytest

from tests.tools.bench import Bench


@pytest.fixture
async def bench(project, tmp_path):
    made = Bench(project, tmp_path / "jobs")
    yield made
    await made.jobs.close()


@pytest.fixture
def outside(tmp_path):
    path = tmp_path / "outside"
    path.mkdir()
    return path.resolve()
