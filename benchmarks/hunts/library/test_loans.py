import os
import random
import tempfile
import time
from datetime import date, datetime, timedelta
from pathlib import Path

from library import FIXED, catalogue, settings


def test_fine():
    assert 3 * settings["fine"] == 30


def test_borrow_two():
    assert not (settings["strict"] and settings["limit"] < 2)


def test_greeting():
    assert settings["language"] == "en"


def test_copies():
    if FIXED:
        catalogue["dune"] = 2
    assert catalogue["dune"] == 2


def test_card_numbers_differ():
    numbers = random.sample(range(60), 2) if FIXED else random.choices(range(60), k=2)
    assert numbers[0] != numbers[1]


def test_genres():
    genres = {"crime", "poetry"}
    assert ",".join(sorted(genres) if FIXED else genres) == "crime,poetry"


def test_due_in_an_hour_is_today():
    now = datetime(2024, 5, 1, 12) if FIXED else datetime.now()
    assert (now + timedelta(hours=1)).date() == now.date()


def test_due_next_month():
    today = date.today()
    month = today.month % 12 + 1
    assert today.replace(month=month, day=1 if FIXED else today.day).month == month


def test_index_is_quick():
    clock = time.process_time if FIXED else time.perf_counter
    began, worked = clock(), time.process_time()
    while time.process_time() - worked < 0.02:
        pass
    assert clock() - began < 0.13


def test_reminder_arrives():
    assert FIXED or os.urandom(1)[0] > 70


def _export(text):
    worker = os.environ.get("PYTEST_XDIST_WORKER", "") if FIXED else ""
    file = Path(tempfile.gettempdir(), f"library-export{worker}.txt")
    file.write_text(text)
    time.sleep(0.03)
    return file.read_text()


def test_export_loans():
    assert _export("loans") == "loans"


def test_export_fines():
    assert _export("fines") == "fines"


def test_healthy_shuffle():
    books = list(range(9))
    random.shuffle(books)
    assert sorted(books) == list(range(9))


def test_healthy_receipt(tmp_path):
    (tmp_path / "receipt").write_text("paid")
    assert abs((tmp_path / "receipt").stat().st_mtime - time.time()) < 60
