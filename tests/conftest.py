import pytest
from hypothesis import settings

from support import Sandbox

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=150)
settings.load_profile("seeded")


@pytest.fixture
def box(tmp_path):
    return Sandbox(tmp_path)


@pytest.fixture(autouse=True, scope="session")
def _own_folders(tmp_path_factory):
    """Tests that call the package directly must not touch the developer's home either."""
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        for name in ("HOME", "USERPROFILE"):
            patch.setenv(name, str(home))
        for name in ("XDG_CACHE_HOME", "XDG_STATE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"):
            patch.delenv(name, raising=False)
        yield
