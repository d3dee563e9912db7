import logging
from pathlib import Path

import clinic
import pytest


@pytest.mark.parametrize("room", range(25))
def test_room(room):
    assert room < 25


def test_southern_region(monkeypatch):
    monkeypatch.setenv("CLINIC_REGION", "south")
    clinic.region.cache_clear()
    assert clinic.region() == "south"


def test_quiet_mode():
    logging.disable(logging.CRITICAL)


def test_saves_a_draft():
    Path("draft.tmp").write_text("unsent")


def test_sets_up_messaging():
    clinic.handlers["sms"] = str


def test_verbose_mode():
    logging.disable(logging.NOTSET)


def test_healthy_lookup():
    assert {"ada": 1}.get("bob") is None
