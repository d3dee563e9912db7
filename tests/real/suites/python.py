from tests.real.suites import Suite

_FILES = {
    "pytest.ini": "",
    "test_shop.py": """import os, pathlib
def test_flaky():
    assert not os.environ.get("FLAKE")
def test_later():
    pathlib.Path(os.environ["MARKER"]).touch()
    if os.environ.get("CRASH"):
        os.kill(os.getpid(), 9)
    assert not os.environ.get("BUG")
""",
    "conftest.py": """import os
def pytest_sessionfinish(session):
    if os.environ.get("OUTSIDE") and not hasattr(session.config, "workerinput"):
        raise OSError("the database is gone")
""",
}
_UNLOADABLE = {"test_more.py": "import missing"}

SUITES = {
    "pytest": Suite("pytest", _FILES, _UNLOADABLE, "pytest -x"),
    "xdist": Suite("pytest -n1", _FILES, _UNLOADABLE, "pytest -n1 -x"),
}
