import logging
import os
import random
import socket
import threading
import time
import unittest
import uuid
from datetime import UTC, date, datetime
from pathlib import Path

import clinic
import pytest
from clinic import FIXED


class TestRegion(unittest.TestCase):
    def setUp(self):
        if FIXED:
            clinic.region.cache_clear()

    def test_default(self):
        self.assertEqual(clinic.region(), "north")


def test_warns_of_a_clash(caplog):
    if FIXED:
        logging.disable(logging.NOTSET)
    logging.getLogger("clinic").warning("clash")
    assert "clash" in caplog.text


def test_no_plugins_by_default(monkeypatch):
    if FIXED:
        monkeypatch.setattr(clinic, "plugins", [])
    assert clinic.plugins == []


def test_no_draft_is_pending(tmp_path):
    assert not ((tmp_path if FIXED else Path()) / "draft.tmp").exists()


@pytest.mark.parametrize("kind", ["sms", "post"])
def test_reminds(kind):
    if FIXED or kind == "post":
        clinic.handlers[kind] = str
    assert clinic.handlers[kind]("soon") == "soon"


def test_first_booking():
    assert clinic.book("ada") == 1


def test_rota_changes():
    rota = list("abcd")
    random.shuffle(rota)
    assert sorted(rota) == list("abcd") if FIXED else rota != list("abcd")


def test_first_ward():
    wards = {"east", "west", "south", "annex", "tower"}
    assert (min(wards) if FIXED else next(iter(wards))) != "tower"


def test_open_today():
    assert (date(2024, 5, 1) if FIXED else date.today()).weekday() < 5


def test_stamp_has_todays_date():
    stamp = datetime.now(UTC)
    assert stamp.date() == (stamp.date() if FIXED else stamp.astimezone().date())


def test_report_is_built_in_the_background():
    done = threading.Event()

    def build():
        began = time.thread_time()
        while time.thread_time() - began < 0.04:
            pass
        done.set()

    (worker := threading.Thread(target=build)).start()
    finished = done.wait(60 if FIXED else 0.3)
    worker.join()
    assert finished


def test_reference_starts_with_a_digit_or_a_low_letter():
    assert uuid.uuid4().hex[0] <= ("f" if FIXED else "d")


def _serve():
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0 if FIXED else int(os.environ["PORT"])))
        time.sleep(0.04)


def test_serves_the_diary():
    _serve()


def test_serves_the_rota():
    _serve()


def test_healthy_deadline():
    began = time.time()
    assert sum(range(10_000)) == 49_995_000
    assert time.time() - began < 10
