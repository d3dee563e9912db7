import library
import pytest


@pytest.fixture(autouse=True)
def _restored_once_fixed():
    before = dict(library.settings)
    yield
    if library.FIXED:
        library.settings.update(before)
        library.members.clear()
