from functools import cache

import pytest

from tests.language.tuning.tiny import save_tiny


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """Gives the folder of a tiny model of the named architecture."""
    return cache(lambda architecture: save_tiny(architecture, tmp_path_factory.mktemp(architecture)))
