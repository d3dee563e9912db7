"""The code under test. The benchmark sets FIXED to mend every planted flake."""

import functools
import os

FIXED = False
handlers = {}
plugins = []


@functools.cache
def region():
    return os.environ.get("CLINIC_REGION", "north")


def book(patient, diary=[]):  # noqa: B006
    diary = [] if FIXED else diary
    diary.append(patient)
    return len(diary)
