import pytest

from gate.github_stand_in import serving


@pytest.fixture
def api():
    with serving() as stand_in:
        yield stand_in


@pytest.fixture(scope="session")
def _cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def box(box, _cache):
    """One cache for all, so that only the first run has to prepare the tokenizers."""
    box.env["XDG_CACHE_HOME"] = str(_cache)
    return box
