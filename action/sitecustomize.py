"""Takes back the folder that install.sh's wrapper put first in LD_LIBRARY_PATH.

Python has found libpython by now. If the tests inherited the folder, the project's own Python
would load this one's library.
"""

import os
import sys

if sys.executable.endswith("-unwrapped"):
    sys.executable = sys.executable.removesuffix("-unwrapped")
    if original := os.environ.pop("LD_LIBRARY_PATH", "").partition(":")[2]:
        os.environ["LD_LIBRARY_PATH"] = original
