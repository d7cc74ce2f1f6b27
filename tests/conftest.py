import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real tables and R's values, which is not part of the project."""
    place = os.environ.get("COTERIE_TEST_DATA")
    if not place:
        pytest.skip("COTERIE_TEST_DATA is not set")
    return Path(place)
