"""Every view, by name."""

from typing import Any

from flaketui.views import (
    accuracy,
    changes,
    errors,
    heatmap,
    plan,
    results,
    runs,
    screens,
    slow,
    tests,
    trend,
    triage,
)
from flaketui.views.view import View

VIEWS: dict[str, View[Any]] = {
    view.name: view
    for view in (
        tests.VIEW,
        results.HISTORY,
        heatmap.VIEW,
        errors.VIEW,
        trend.VIEW,
        slow.VIEW,
        runs.VIEW,
        changes.VIEW,
        plan.VIEW,
        results.VIEW,
        triage.VIEW,
        accuracy.VIEW,
        screens.VIEW,
    )
}
