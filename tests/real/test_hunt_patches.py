"""A hunt with real pytest ends at a line, and its patch works when a person applies it."""

import shutil
import subprocess
from pathlib import Path
from textwrap import dedent
from typing import NamedTuple

import pytest

from tests.hunting import files, shell
from tests.reports import write

pytestmark = pytest.mark.usefixtures("lean_pytest")


class Planted(NamedTuple):
    tests: str
    """The line that leaks ends with `# here`."""
    state: str
    in_patch: str | None
    cause: str = "order"
    app: str = ""
    victim: str = "test_it"


LEAKS = {
    "attribute": Planted(
        """
        import app
        def test_it(): assert app.REGION == "eu"
        def test_other():
            app.REGION = "us"  # here
        """,
        "app.REGION", 'monkeypatch.setattr(app, "REGION", "us")', app="REGION = 'eu'",
    ),
    "imported late": Planted(
        """
        def test_it():
            import app
            assert not app.Config.debug
        def test_other():
            from app import Config
            Config.debug = True  # here
        """,
        "app.Config.debug", "monkeypatch.setattr(Config", app="class Config: debug = False",
    ),
    "environment": Planted(
        """
        import os, unittest
        class T(unittest.TestCase):
            def test_it(self): self.assertNotIn("MODE", os.environ)
            def test_other(self):
                os.environ.update(MODE="x")  # here
        """,
        'os.environ["MODE"]', "self.addCleanup(os.environ.clear)",
    ),
    "folder": Planted(
        """
        import os
        def test_it(): assert os.path.exists("app.py")
        def test_other(tmp_path):
            os.chdir(tmp_path)  # here
        """,
        "os.getcwd()", "monkeypatch.chdir(tmp_path)",
    ),
    "file": Planted(
        """
        import os
        def test_it():
            os.mkdir("out")  # here
            open("out/report.txt", "w").close()
        """,
        "out", "shutil.rmtree(", cause="repeat",
    ),
    "deleted file": Planted(
        """
        import os
        def test_it(): assert os.path.exists("app.py")
        def test_other():
            os.remove("app.py")  # here
        """,
        "app.py", ".write_bytes(saved)",
    ),
    "cache": Planted(
        """
        import app
        def test_it(): assert app.mode() is None
        def test_other(monkeypatch):
            monkeypatch.setenv("MODE", "x")
            assert app.mode()  # here
        """,
        "app.mode", "app.mode.cache_clear()",
        app="import functools, os\n@functools.cache\ndef mode(): return os.environ.get('MODE')",
    ),
    "mock never stopped": Planted(
        """
        import json
        from unittest import mock
        def test_it(): assert json.loads("1") == 1
        def test_other():
            mock.patch("json.loads").start()  # here
        """,
        "json.loads", "json.loads = saved",
    ),
    "singleton": Planted(
        """
        from app import Cart
        def test_it(): assert Cart().size == 0
        def test_other():
            Cart().size += 1
        """,
        "app.Single.made", "Single.made.clear()",
        app=dedent("""
            class Single(type):
                made = {}
                def __call__(cls):
                    return cls.made.setdefault(cls, super().__call__())
            class Cart(metaclass=Single): size = 0
        """),
    ),
    "shared fixture": Planted(
        """
        import pytest
        @pytest.fixture(scope="module")
        def cart(): return {"items": []}
        def test_it(cart): assert not cart["items"]
        def test_other(cart):
            cart["items"].append(1)  # here
        """,
        'cart["items"]', "+@pytest.fixture\n",
    ),
    "folder of a shared fixture": Planted(
        """
        import pytest
        @pytest.fixture(scope="session")
        def out(tmp_path_factory): return tmp_path_factory.mktemp("out")
        def test_it(out): assert not (out / "a").exists()
        def test_other(out):
            (out / "a").touch()  # here
        """,
        "out", "+@pytest.fixture\n",
    ),
    "database of a shared fixture": Planted(
        """
        import os, sqlite3, pytest
        @pytest.fixture(scope="module")
        def db():
            (db := sqlite3.connect("shop.sqlite", isolation_level=None)).execute("create table t (x)")
            yield db
            os.remove("shop.sqlite")
        def test_it(db): assert not db.execute("select * from t").fetchall()
        def test_other(db):
            db.execute("insert into t values (1)")  # here
        """,
        "shop.sqlite", "+@pytest.fixture\n",
    ),
    "a later test relies on it": Planted(
        """
        import app, pytest
        @pytest.mark.parametrize("number", [1, 2], ids=["it", "other"])
        def test_number(number):
            app.LAST += 1  # here
            assert app.LAST == number
        """,
        "app.LAST", None, app="LAST = 0", victim="test_a.py::test_number[it]",
    ),
    "set-up of a class": Planted(
        """
        import unittest, app
        class A(unittest.TestCase):
            def test_it(self): self.assertEqual(app.LIMIT, 1)
        class B(unittest.TestCase):
            @classmethod
            def setUpClass(cls):
                app.LIMIT = 2  # here
            def test_other(self): self.assertEqual(app.LIMIT, 2)
        """,
        "app.LIMIT", 'scope="class"', app="LIMIT = 1",
    ),
    "logging": Planted(
        """
        import logging
        def test_it(caplog):
            logging.getLogger("shop").warning("low")
            assert caplog.messages
        def test_other():
            logging.getLogger("shop").setLevel("ERROR")  # here
        """,
        'logging.getLogger("shop").level', ".setLevel(saved)",
    ),
    "global of the test file": Planted(
        """
        COUNT = 0
        def test_it():
            global COUNT
            COUNT += 1  # here
            assert COUNT == 1
        """,
        "test_a.COUNT", "global COUNT", cause="repeat",
    ),
    "default argument": Planted(
        """
        import app
        def test_it(): assert app.add(1) == [1]
        def test_other(): app.add(2)
        """,
        "app.add.__defaults__[0]", ".clear()",
        app="def add(item, items=[]):\n    items.append(item)\n    return items",
    ),
    "closure": Planted(
        """
        import app
        def test_it(): assert app.next_id() == 1
        """,
        "app.next_id.<closure>.last", None, cause="repeat",
        app=dedent("""
            def counter(last=0):
                def next_id():
                    nonlocal last
                    last += 1
                    return last
                return next_id
            next_id = counter()
        """),
    ),
    "reloaded module": Planted(
        """
        import importlib, app
        from app import Refused
        def test_it(): assert isinstance(app.error(), Refused)
        def test_other():
            importlib.reload(app)  # here
        """,
        "app", "vars(app).update(saved)", app="class Refused: pass\ndef error(): return Refused()",
    ),
    "needs": Planted(
        """
        import app
        def test_other():
            name = "csv"
            app.PLUGINS.append(name)  # here
            assert app.PLUGINS
        def test_it():
            assert "csv" in app.PLUGINS
        """,
        "app.PLUGINS", '+    name = "csv"\n+    app.PLUGINS.append(name)', "needs", "PLUGINS = []",
    ),
}  # fmt: skip


def apply(patch):
    subprocess.run(["patch", "-sp1"], input=patch.encode(), check=True)


@pytest.mark.parametrize("name", LEAKS)
def test_the_leak_is_named_with_its_line_and_the_patch_works(cli, name):
    planted = LEAKS[name]
    write("test_a.py", source := dedent(planted.tests))
    write("app.py", planted.app)
    before = files()
    found = cli.json("hunt", planted.victim, "--json")
    assert files() == before
    (state,) = found["state"]
    assert (found["cause"], state["name"]) == (planted.cause, planted.state)
    if "# here" in source:
        assert state["file"] == "test_a.py"
        assert source.splitlines()[state["line"] - 1].endswith("# here")
    else:
        assert state["file"] == "app.py"
    if not planted.in_patch:
        assert (found["patch"], found["notes"][-1].split()[0]) == (None, "Restore")
        assert ("made `test_number[other]` fail" in found["notes"][-1]) == ("relies" in name)
        return
    assert planted.in_patch in found["patch"]
    apply(found["patch"])
    assert shell(found["command"]).returncode == 0


def test_a_test_that_needs_two_values_gets_both(cli):
    write("test_a.py", dedent("""
        import os
        def test_other(): os.environ.update(HOST="a", PORT_NAME="b", UNUSED="c")
        def test_it(): assert os.environ["HOST"] + os.environ["PORT_NAME"]
    """))  # fmt: skip
    found = cli.json("hunt", "test_it", "--json")
    assert {each["name"] for each in found["state"]} == {
        'os.environ["HOST"]',
        'os.environ["PORT_NAME"]',
    }
    apply(found["patch"])
    assert shell(found["command"]).returncode == 0


def test_every_polluter_is_patched_and_verify_agrees(cli):
    write("app.py", "MODE = 'a'\nUSERS = []")
    write("tests/conftest.py", "import sys; sys.path.insert(0, '.')\n")
    write(
        "tests/test_a.py", "import app\ndef test_it(): assert (app.MODE, app.USERS) == ('a', [])\n"
    )
    write("tests/test_b.py", "import app\ndef test_b(): setattr(app, 'MODE', 'b')\n")
    write(
        "tests/test_c.py",
        "import app\ndef test_c(): app.MODE = 'c'\ndef test_d(): app.USERS.append(1)\n",
    )
    found = cli.json("hunt", "test_it", "--json", "--patch", "fix.patch")
    assert len({*found["culprits"], *found["other_culprits"]}) >= 1
    assert any(each.startswith("It also fails after") for each in found["notes"])
    apply(Path("fix.patch").read_text())
    assert cli.json("verify", "test_it", "--json")["fixed"]


def test_a_patch_that_breaks_another_test_is_not_offered(cli):
    write("test_a.py", dedent("""
        STATE = []
        def test_fills(): STATE.append(1)
        def test_relies_on_it(): assert STATE
    """))  # fmt: skip
    write("test_b.py", "from test_a import STATE\ndef test_it(): assert len(STATE) == 0")
    found = cli.json("hunt", "test_b.py::test_it", "--json")
    assert found["state"][0]["name"] == "test_a.STATE"
    apply(found["patch"])
    assert shell("pytest").returncode == 0


def test_pollution_on_import_is_blamed_on_the_file_and_not_on_its_test(cli):
    write("settings.py", "REGION = 'eu'")
    write("test_a.py", "import settings\ndef test_it(): assert settings.REGION == 'eu'\n")
    write("test_b.py", "import settings\nsettings.REGION = 'us'\ndef test_innocent(): assert settings.REGION == 'us'\n")  # fmt: skip
    found = cli.json("hunt", "test_it", "--json")
    assert (found["cause"], found["culprits"]) == ("order", ["test_b.py"])
    assert found["state"] == [{"name": "settings.REGION", "file": "test_b.py", "line": 2}]
    assert shell(found["command"]).returncode == 1
    apply(found["patch"])
    assert shell("pytest").returncode == 0


def test_a_private_generator_is_seeded(cli):
    write("app.py", "import random\nrng = random.Random()")
    write("test_a.py", "from app import rng\ndef test_it():\n    assert rng.randrange(15) != 3\n")
    found = cli.json("hunt", "test_it", "--json")
    assert (found["cause"], "`app.rng`" in found["summary"]) == ("seed", True)
    assert "+    rng.seed(0)" in found["patch"]
    assert shell(found["command"]).returncode == 1


def test_luck_at_start_up_is_not_taken_for_a_cause(cli):
    write("test_a.py", dedent("""
        import os
        LUCK = os.urandom(1)[0]
        def test_other(): pass
        def test_it(): assert os.listdir() and LUCK > 80
    """))  # fmt: skip
    assert cli.json("hunt", "test_it", "--json", "--budget", "90s", code=None)["cause"] in ("chance", "unknown")  # fmt: skip


def test_a_listing_is_sorted_where_it_matters(cli):
    for name in "abcd":
        write(f"data/{name}", "")
    write("app.py", dedent("""
        import os
        from pathlib import Path
        def first():
            assert len(os.listdir("data")) == 4
            return list(Path("data").glob("*"))[0].name
    """))  # fmt: skip
    write("test_a.py", "import app\ndef test_it(): assert app.first() == 'a'\n")
    found = cli.json("hunt", "test_it", "--json")
    assert (found["cause"], found["culprits"]) == ("listing", ["app.py:6"])
    assert '+    return sorted(Path("data").glob("*"))[0].name' in found["patch"]
    assert shell(found["command"]).returncode == 1


RACES = {
    "thread": """
        import threading
        class Account: balance = 0
        def deposit():
            balance = Account.balance
            Account.balance = balance + 1  # here
        def test_it():
            threads = [threading.Thread(target=deposit) for _ in range(2)]
            for each in threads: each.start()
            for each in threads: each.join()
            assert Account.balance == 2
    """,
    "task": """
        import asyncio
        async def save(saved):
            await asyncio.sleep(0.01)  # here
            saved.append(1)
        async def main():
            task = asyncio.create_task(save(saved := []))
            await asyncio.sleep(0.1)
            assert saved
        def test_it(): asyncio.run(main())
    """,
}


@pytest.mark.parametrize("kind", RACES)
def test_a_race_is_narrowed_to_its_line(cli, kind):
    write("test_a.py", source := dedent(RACES[kind]))
    found = cli.json("hunt", "test_it", "--json", "--try", "race")
    line = next(at for at, each in enumerate(source.splitlines(), 1) if each.endswith("# here"))
    assert (found["cause"], found["culprits"], found["patch"]) == (
        "race",
        [f"test_a.py:{line}"],
        None,
    )
    assert shell(found["command"]).returncode == 1


def test_verify_follows_the_paused_line_when_it_moves(cli):
    write("test_a.py", source := dedent(RACES["thread"]))
    cli("hunt", "test_it", "--try", "race")
    write("test_a.py", "# One\n# Two\n# Three\n" + source)
    assert cli.json("verify", "test_it", "--json", code=1)["failed"] == 1
    locked = source.replace("target=deposit", "target=in_turn")
    write(
        "test_a.py", f"{locked}lock = threading.Lock()\ndef in_turn():\n    with lock: deposit()\n"
    )
    assert cli.json("verify", "test_it", "--json")["fixed"]


def test_a_hang_is_a_failure_with_its_stacks(cli):
    write("test_a.py", dedent("""
        import threading
        LOCK = threading.Lock()
        def test_it():
            with LOCK: pass
        def test_holds(): LOCK.acquire()
    """))  # fmt: skip
    found = cli.json("hunt", "test_it", "--json")
    assert "after `test_holds`, which leaves `test_a.LOCK` locked" in found["summary"]
    assert "  test_a.py:5 in test_it: with LOCK: pass" in found["stacks"]
    done = shell(found["command"].replace("--timeout 10", "--timeout 1"))
    assert (done.returncode, "Stack of MainThread" in done.stdout) == (1, True)


def test_a_slow_test_is_not_called_a_hang(cli, monkeypatch):
    monkeypatch.setattr("flaketui.hunt.trial_runner._LEAST_TIMEOUT_S", 0.2)
    write("test_a.py", "import time\ndef test_it(): time.sleep(0.5)")
    found = cli.json("hunt", "test_it", "--json", "--budget", "15s", code=1)
    assert not any(each["failed"] for each in found["tried"])


def test_a_test_that_moves_the_monotonic_clock_is_not_called_a_hang(cli):
    write("test_a.py", dedent("""
        import sys, time
        def test_it():
            real = time.monotonic
            time.sleep(0.15)
            # As freezegun does, in every module that has a name for it.
            for module in list(sys.modules.values()):
                for name, value in list(getattr(module, "__dict__", {}).items()):
                    if value is real and module.__name__ != "_pytest.timing":
                        setattr(module, name, lambda: real() + 10**6)
            time.sleep(0.3)
    """))  # fmt: skip
    found = cli.json("hunt", "test_it", "--json", "--budget", "10s", code=1)
    assert not any(each["failed"] for each in found["tried"])


POLLUTED = "STATE = []\ndef test_it(): assert not STATE\ndef test_other(): STATE.append(1)\n"


def test_it_hunts_behind_tox_with_the_command_that_run_last_used(cli):
    write("src/shop/__init__.py", "STATE = []\ndef add():\n    STATE.append(1)\n")
    write("tests/test_a.py", dedent("""
        import os, shop
        def test_it(): assert os.environ["FROM_TOX"] and not shop.STATE
        def test_other(): shop.add()
    """))  # fmt: skip
    write("pyproject.toml", dedent("""
        project = {name = "shop", version = "1", description = "A shop"}
        build-system = {requires = ["flit_core"], build-backend = "flit_core.buildapi"}
    """))  # fmt: skip
    write("tox.ini", "[testenv]\ndeps = pytest\nset_env = FROM_TOX=1\ncommands = pytest tests\n")
    cli("run", "--", "tox", "-q")
    shutil.rmtree(".tox")
    found = cli.json("hunt", "test_it", "--json")
    assert found["state"] == [{"name": "shop.STATE", "file": "src/shop/__init__.py", "line": 3}]
    assert "shop.STATE.clear()" in found["patch"]
    assert found["command"].endswith("--command 'tox -q'")
    assert shell(found["command"]).returncode == 1


def test_a_script_may_start_pytest_twice(cli):
    write("test_a.py", POLLUTED)
    write("both.sh", "pytest; pytest\n")
    found = cli.json("hunt", "test_it", "--json", "--command", "sh both.sh")
    assert found["culprits"] == ["test_a.py::test_other"]


def test_a_unittest_command_is_run_by_pytest(cli):
    write("checks/testcart.py", dedent("""
        import unittest
        class Cart(unittest.TestCase):
            items = []
            def test_it(self): self.assertEqual(self.items, [])
            def test_other(self): self.items.append(1)
    """))  # fmt: skip
    found = cli.json(
        "hunt", "test_it", "--json", "--command", "python -m unittest discover -s checks"
    )
    assert "+        self.addCleanup(Cart.items.clear)" in found["patch"]
    assert shell(found["command"]).returncode == 1
