"""Conditions that a flake's history shows, and how seldom chance alone gives one."""

import json
from pathlib import Path
from random import Random

import pytest

from flaketui.analysis.conditions import FALSE_ALARMS, CandidateCounts, strongest
from flaketui.times import DAY, HOUR
from tests.reports import START, write

_OTHERS = [f"test_other_{number}" for number in range(12)]


def write_history(fails, runs=40, victims=("test_total",), seed=1):
    """Logs of the pytest plugin: shuffled, at several hours, and with one worker or two.

    `fails` is given what a test can meet: `before`, `beside`, `hour`, `seed`, `workers`, `shard`.
    """
    random = Random(seed)
    for run in range(runs):
        hour, workers = random.choice([3, 9, 14, 23]), random.choice([1, 2])
        parameters = {
            "seed": random.randrange(4),
            "workers": workers,
            "shard": random.randrange(1, 4),
        }
        start = START // DAY * DAY + run // 2 * DAY + hour * HOUR + run % 2 * HOUR // 2
        names = [*victims, "test_switch_currency", *_OTHERS]
        random.shuffle(names)
        lines = [{
            "flaketuiPytest": 1, "start": start, "runId": str(run), "os": "linux", "host": "ci", "variables": {},
            "git": {"commit": f"{run + 1:012x}", "branch": "main"}, "parameters": {k: str(v) for k, v in parameters.items()},
        }]  # fmt: skip
        for index, name in enumerate(names):
            turn, worker = divmod(index, workers)
            together = names[turn * workers : (turn + 1) * workers]
            met = {
                "before": names[worker:index:workers],
                "beside": together,
                "hour": hour,
                "random": random,
                **parameters,
            }
            line = {
                "classname": "test_shop",
                "name": name,
                "duration": 900,
                "worker": worker,
                "start": start + turn * 1000,
                "at": start + 60_000,
            }
            if name in victims and fails(met):
                lines.append(line | {"status": "failed", "rawStatus": "rerun", "message": "boom"})
            lines.append(line | {"status": "passed"})
        write(f"logs/{run}.jsonl", "".join(f"{json.dumps(each)}\n" for each in lines))
    return Path("logs")


@pytest.mark.parametrize(
    ("fails", "kind", "phrase"),
    [
        (lambda met: "test_switch_currency" in met["before"], "after", "after `test_switch_currency`"),
        (lambda met: met["before"][-1:] == ["test_other_3"] or met["random"].random() < 0.02, "after", "right after `test_other_3`"),
        (lambda met: "test_switch_currency" not in met["before"], "without", "unless `test_switch_currency` ran before it"),
        (lambda met: "test_switch_currency" in met["beside"], "beside", "while `test_switch_currency` runs"),
        (lambda met: met["hour"] == 23, "hour", "between 23:00 and 00:00 UTC"),
        (lambda met: met["seed"] == 2, "seed", "with seed 2"),
        (lambda met: met["workers"] == 2 and met["random"].random() < 0.7, "workers", "with 2 workers"),
        (lambda met: met["shard"] == 3, "shard", "in shard 3"),
    ],
    ids=lambda each: each if isinstance(each, str) and " " in each else "",
)  # fmt: skip
def test_the_planted_condition_comes_first(cli, fails, kind, phrase):
    cli.add(write_history(fails, runs=160 if "right" in phrase or kind == "beside" else 40))
    first, *_ = cli.by_title()["test_total"]["conditions"]
    assert (first["kind"], first["text"].partition(": ")[0]) == (kind, f"Fails {phrase}")


def test_a_condition_comes_with_its_counts_in_every_face(cli):
    cli.add(write_history(lambda met: "test_switch_currency" in met["before"], runs=21))
    rows = cli.by_title()
    [condition] = rows["test_total"]["conditions"]
    flakes = rows["test_total"]["flakes"]
    assert condition["test_id"] == rows["test_switch_currency"]["test_id"]
    assert (
        condition["text"]
        == f"Fails after `test_switch_currency`: {flakes} of {flakes}, against 0 of {21 - flakes}."
    )
    assert condition["text"] in cli("export", "tests", "--test", "test_total").stdout
    assert condition["text"] in cli("explain", "test_total", "--facts").stdout


def test_an_environment_key_is_a_condition(cli):
    for python, fails in (
        ("3.11", lambda _: False),
        ("3.12", lambda met: met["random"].random() < 0.6),
    ):
        cli.add(*write_history(fails, runs=20, seed=python).iterdir(), "--env", f"python={python}")
    assert [each["value"] for each in cli.by_title()["test_total"]["conditions"]] == ["python=3.12"]


def test_under_one_random_flake_in_fifty_gets_a_condition(cli):
    victims = [f"test_random_{number}" for number in range(250)]
    cli.add(write_history(lambda met: met["random"].random() < 0.06, runs=60, victims=victims))
    rows = [row for row in cli.rows("tests") if row["flakes"] >= 3]
    assert len(rows) > 150
    assert sum(bool(row["conditions"]) for row in rows) < 0.02 * len(rows)


def test_the_correction_keeps_its_promise_however_many_are_tried():
    random, alarms = Random(1), 0
    for _ in range(600):
        tally = CandidateCounts()
        for _ in range(30):
            tally.add(random.random() < 0.4, [each for each in range(40) if random.random() < 0.5])
        alarms += bool(strongest(tally.varying(), tally.results, FALSE_ALARMS))
    assert alarms / 600 <= FALSE_ALARMS
