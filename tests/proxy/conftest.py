import pytest

from proxy.rig import Rig


@pytest.fixture
def rig(box):
    with Rig(box) as rig:
        yield rig
