"""What the tests of `hunt`, `verify` and `bisect` share."""

import shutil
import subprocess
import sys
from pathlib import Path

SHOP = Path(__file__).parents[1] / "examples" / "shop"
VICTIM, POLLUTER = "tests/test_cart.py::test_total", "tests/test_settings.py::test_switch_currency"
FLAKETUI = [sys.executable, "-m", "flaketui"]


def copy_the_shop():
    shutil.copytree(SHOP, ".", dirs_exist_ok=True)


def fix_the_shop():
    with Path("tests/test_settings.py").open("a") as file:
        file.write("\n\ndef teardown_function():\n    shop.settings['currency'] = 'USD'\n")


def shell(line):
    return subprocess.run(line, shell=True, capture_output=True, text=True, check=False)


def files():
    found = (each for each in Path().rglob("*") if each.is_file() and each.suffix != ".pyc")
    return {each: each.read_bytes() for each in found if each.name != "flaketui.db"}
