"""The guide, typed in as it is written."""

import shutil

from tests.real.running import shell
from tests.reports import ROOT
from tests.transcripts import assert_shown, transcript


def test_the_guide_leads_from_a_red_build_to_a_proven_fix(tmp_path):
    shop = shutil.copytree(ROOT / "examples" / "shop", tmp_path / "shop")
    commit = "git -c user.name=shop -c user.email=shop@example.com commit -m 'Add the shop'"
    shell(f"git init -b main && git add . && {commit}", cwd=shop)
    steps = transcript((ROOT / "docs" / "guide.md").read_text("utf-8"))
    assert len(steps) > 8
    for command, shown in steps:
        assert_shown(shown, shell(f"{command} 2>&1", code=None, cwd=shop).stdout)
