from pathlib import Path

import pytest

from flaketui.times import DAY
from tests.reports import history


@pytest.mark.parametrize("date", ["2999-01-01", "2026-03-09"])
def test_a_date_after_the_newest_run_drops_nothing(cli, date):
    history({"pays": "x..."}, step=DAY)
    before = Path("flaketui.db").read_bytes()
    assert "nothing would be kept" in cli("prune", "--keep", date, code=2).stderr
    assert Path("flaketui.db").read_bytes() == before


def test_a_labelled_run_stays_and_the_dry_run_says_so(cli):
    history({"pays": "x....."}, step=DAY)
    cli("label", "pays", "actual_bug")
    accuracy = cli.rows("accuracy")
    said = cli("prune", "--keep", "1d", "--dry-run").stderr
    assert "drop 3 runs and keep 3, including 1 older run with your labels" in said
    cli("prune", "--keep", "1d")
    assert cli.rows("accuracy") == accuracy != []
    assert {row["run"] for row in cli.rows("runs")} == {"0", "4", "5"}
