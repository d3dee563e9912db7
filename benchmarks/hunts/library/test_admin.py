import os

import pytest
from library import catalogue, members, settings


@pytest.mark.parametrize("shelf", range(12))
def test_shelf(shelf):
    assert shelf >= 0


def test_raise_the_fine():
    settings["fine"] = 25


def test_go_strict():
    settings["strict"] = True


@pytest.mark.parametrize("floor", range(8))
def test_floor(floor):
    assert floor < 8


def test_lower_the_limit():
    settings["limit"] = 1


def test_visitor_picks_a_language():
    if os.urandom(1)[0] < 100:
        settings["language"] = "fr"


def test_load_catalogue():
    catalogue["dune"] = 2


def test_join():
    members.append("ada")
    assert members == ["ada"]
