import pytest

from rig import Rig


@pytest.fixture
def rig(tmp_path):
    with Rig(tmp_path) as started:
        yield started


@pytest.fixture(params=["openmpi", "mpich"])
def mpi(request):
    return request.param
