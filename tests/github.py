"""A stand-in GitHub that holds a few runs."""

import re
from urllib.parse import urlencode

import pytest

from flaketui.times import MINUTE, iso
from tests.reports import case, junit, now, zipped
from tests.servers import serving


class Hub:
    def __init__(self):
        self.runs, self.artifacts, self.files, self.faults = [], {}, {}, []
        self.workflows, self.attempt_starts = [], {}
        self.start = now() // MINUTE * MINUTE - 5000 * MINUTE

    def run(self, number, **fields):
        at = iso(self.start + number * MINUTE)
        self.runs.insert(0, {
            "id": number, "name": "E2E", "run_attempt": 1, "status": "completed", "event": "push",
            "created_at": at, "run_started_at": at, "head_sha": f"{number:040x}", "head_branch": "main",
            "html_url": f"https://github.com/acme/shop/actions/runs/{number}", **fields,
        })  # fmt: skip

    def artifact(
        self, run, mark=".", name="report", minute=None, packed=True, gone=False, title="pays"
    ):
        at, number = self.start + (minute or run) * MINUTE + 1000, len(self.files) + 1
        text = junit("made.xml", case(title, mark), at=at).read_text()
        self.files[number] = None if gone else zipped({"a.xml": text}) if packed else text.encode()
        listed = {"id": number, "name": name, "expired": False, "created_at": iso(at)}
        self.artifacts.setdefault(run, []).append(listed)

    def answer(self, request):
        assert request.headers["authorization"] == "Bearer secret-token"
        for fault in self.faults:
            if fault[0] in request.path:
                self.faults.remove(fault)
                return fault[1:]
        if found := re.search(r"artifacts/(\d+)/zip$", request.path):
            if self.files[int(found[1])] is None:
                return 410, {"message": "Artifact has expired"}
            return 302, b"", {"location": f"{self.storage.url}/{found[1]}?sig=abc"}
        if found := re.search(r"runs/(\d+)/artifacts$", request.path):
            return self._page(request, "artifacts", self.artifacts.get(int(found[1]), []))
        if request.path.endswith("/workflows"):
            return self._page(request, "workflows", self.workflows)
        if found := re.search(r"runs/(\d+)/attempts/(\d+)$", request.path):
            return 200, {"run_started_at": self.attempt_starts[int(found[2])]}
        workflow = re.search(r"workflows/(\d+)/runs$", request.path)
        first, _, last = request.query["created"].removeprefix(">=").partition("..")
        runs = [
            run
            for run in self.runs
            if first <= run["created_at"] <= (last or "9")
            and request.query.get("branch") in (None, run["head_branch"])
            and (not workflow or run.get("workflow_id") == int(workflow[1]))
        ]
        return self._page(request, "workflow_runs", runs[:1000])

    def _page(self, request, name, items):
        page, size = int(request.query.get("page", 1)), min(int(request.query["per_page"]), 100)
        following = f"{self.api.url}{request.path}?{urlencode({**request.query, 'page': page + 1})}"
        link = {"link": f'<{following}>; rel="next"'} if page * size < len(items) else {}
        return 200, {name: items[(page - 1) * size : page * size]}, link


@pytest.fixture
def hub(monkeypatch):
    hub = Hub()
    with (
        serving(hub.answer) as hub.api,
        serving(lambda request: (200, hub.files[int(request.path[1:])])) as hub.storage,
    ):
        monkeypatch.setenv("GITHUB_API_URL", hub.api.url)
        monkeypatch.setenv("GH_TOKEN", "secret-token")
        yield hub
