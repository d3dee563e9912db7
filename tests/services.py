"""Stand-ins for GitHub's and GitLab's REST APIs, which keep state as the services do.

They follow github/rest-api-description, and GitLab's doc/api and lib/api/entities.
"""

import re
from contextlib import contextmanager
from itertools import count
from urllib.parse import urlencode

from flaketui.times import iso
from tests.reports import now
from tests.servers import serving


class Service:
    def __init__(self):
        self.files, self.comments, self.faults, self.ids = {}, {}, [], count(1000)

    @contextmanager
    def running(self):
        """Artifacts are on a second host, behind a redirect."""
        with serving(self._answer) as self.api, serving(self._stored) as self.storage:
            yield self

    def _stored(self, request):
        return 200, self.files[int(request.path[1:])]

    def _answer(self, request):
        for fault in self.faults:
            if fault[0] in f"{request.method} {request.path}":
                self.faults.remove(fault)
                return fault[1:]
        token = request.headers.get("authorization", "").removeprefix("Bearer ")
        if refusal := self.refusal(request, token):
            return refusal, {"message": "refused"}
        for pattern, handler in self.routes().items():
            if found := re.fullmatch(pattern, f"{request.method} {request.path}"):
                return handler(request, *(int(e) if e.isdecimal() else e for e in found.groups()))
        return 404, {"message": "Not Found"}

    def page(self, request, items, name=None):
        page, size = int(request.query.get("page", 1)), min(int(request.query["per_page"]), 100)
        following = f"{self.api.url}{request.path}?{urlencode({**request.query, 'page': page + 1})}"
        link = {"link": f'<{following}>; rel="next"'} if page * size < len(items) else {}
        shown = items[(page - 1) * size : page * size]
        return 200, {name: shown, "total_count": len(items)} if name else shown, link

    def download(self, _, number):
        if number not in self.files:
            return 404, {}
        return 302, b"", {"location": f"{self.storage.url}/{number}?sig=abc"}

    def list_comments(self, request, number):
        return self.page(request, self.comments.get(number, []))

    def add_comment(self, request, number):
        comment = {"id": next(self.ids), **self.commenter, **request.body}
        self.comments.setdefault(number, []).append(comment)
        return 201, comment

    def edit_comment(self, request, number):
        [comment] = [e for each in self.comments.values() for e in each if e["id"] == number]
        comment.update(request.body)
        return 200, comment

    def comment(self, number):
        [only] = self.comments[number]
        return only["body"]


class GitHub(Service):
    commenter = {"user": {"login": "github-actions[bot]", "type": "Bot"}}  # noqa: RUF012

    def __init__(self):
        super().__init__()
        self.runs, self.starts, self.artifacts, self.pulls = {}, {}, {}, []
        self.remaining = 1000  # a job's token has that many requests an hour, for the repository

    def _answer(self, request):
        refused = 403, {"message": "API rate limit exceeded"}
        status, body, *headers = super()._answer(request) if self.remaining else refused
        self.remaining = max(self.remaining - 1, 0)
        limit = {"x-ratelimit-remaining": self.remaining, "x-ratelimit-reset": now() // 1000 + 3000}
        return status, body, limit | (headers[0] if headers else {})

    def refusal(self, request, token):
        if token not in ("may-write", "read-only"):
            return 401
        # A job's token is no user.
        return (request.path == "/user" or (token, request.method != "GET") == ("read-only", True)) and 403  # fmt: skip

    def routes(self):
        repo = "/repos/acme/shop"
        return {
            rf"GET {repo}/actions/workflows/([\w.]+)/runs": self._runs,
            rf"GET {repo}/actions/runs/(\d+)": lambda _, run: (200, self.runs[run]) if run in self.runs else (404, {}),
            rf"GET {repo}/actions/runs/(\d+)/attempts/(\d+)": lambda _, run, n: (200, {"run_started_at": self.starts[run, n]}),
            rf"GET {repo}/actions/runs/(\d+)/artifacts": lambda r, run: self.page(r, self.artifacts.get(run, []), "artifacts"),
            rf"GET {repo}/actions/artifacts/(\d+)/zip": self.download,
            rf"GET {repo}/pulls": lambda r: self.page(r, [e for e in self.pulls if e["head"]["label"] == r.query["head"]]),
            rf"GET {repo}/issues/(\d+)/comments": self.list_comments,
            rf"POST {repo}/issues/(\d+)/comments": self.add_comment,
            rf"PATCH {repo}/issues/comments/(\d+)": self.edit_comment,
        }  # fmt: skip

    def _runs(self, request, file):
        runs = [run for run in reversed(self.runs.values()) if run["path"].endswith(f"/{file}")]
        return self.page(request, runs, "workflow_runs")

    def start(self, event, branch, commit, source="acme/shop", file="e2e.yml"):
        number = next(self.ids)
        self.runs[number] = run = {
            "id": number, "name": "Some title", "path": f".github/workflows/{file}", "event": event,
            "run_attempt": 0, "created_at": iso(now()), "head_sha": commit, "head_branch": branch,
            "repository": {"full_name": "acme/shop"}, "head_repository": {"full_name": source},
            "html_url": f"https://github.com/acme/shop/actions/runs/{number}",
        }  # fmt: skip
        self.next_attempt(run)
        return run

    def next_attempt(self, run, all_jobs=False):
        run.update(run_attempt=run["run_attempt"] + 1, status="in_progress")
        run["run_started_at"] = self.starts[run["id"], run["run_attempt"]] = iso(now())
        if all_jobs:
            self.artifacts[run["id"]] = []

    def upload(self, run, name, content):
        listed = self.artifacts.setdefault(run["id"], [])
        assert name not in [each["name"] for each in listed], "409: the name is taken"
        self.files[number := next(self.ids)] = content
        listed.append({"id": number, "name": name, "expired": False, "created_at": iso(now())})


class GitLab(Service):
    commenter = {"author": {"id": 7}, "system": False}  # noqa: RUF012

    def __init__(self):
        super().__init__()
        self.pipelines, self.jobs, self.merge_requests = {}, {}, {}

    def refusal(self, request, token):
        """The project is private. A job's token works on the routes with `job_token_allowed`."""
        for_jobs = r"/(pipelines/\d+/jobs|jobs/\d+/artifacts|merge_requests/\d+(/notes)?)$"
        if token == "job-token" and request.method == "GET" and re.search(for_jobs, request.path):
            return None
        return None if token == "lab-token" else 401 if token else 404

    def routes(self):
        project = "/api/v4/projects/acme%2Fweb%2Fshop"
        return {
            "GET /api/v4/user": lambda _: (200, {"id": 7}),
            "GET /api/v4/projects/2": lambda _: (200, {"path_with_namespace": "fan/shop"}),
            f"GET {project}": lambda _: (200, {"id": 1, "default_branch": "main"}),
            f"GET {project}/pipelines": self._pipelines,
            rf"GET {project}/pipelines/(\d+)/jobs": self._jobs,
            rf"GET {project}/jobs/(\d+)/artifacts": self.download,
            rf"GET {project}/merge_requests/(\d+)": lambda _, n: (200, self.merge_requests[n]),
            rf"GET {project}/merge_requests/(\d+)/notes": self.list_comments,
            rf"POST {project}/merge_requests/(\d+)/notes": self.add_comment,
            rf"PUT {project}/merge_requests/\d+/notes/(\d+)": self.edit_comment,
        }

    def _pipelines(self, request):
        query = request.query
        listed = [
            each
            for each in reversed(self.pipelines.values())
            if each["updated_at"] >= query["updated_after"]
            and query.get("ref") in (None, each["ref"])
            and (each["source"] == "parent_pipeline") == (query.get("source") == "parent_pipeline")
        ]
        return self.page(request, listed)

    def _jobs(self, request, pipeline):
        jobs = self.jobs[pipeline]
        if request.query.get("include_retried") != "true":
            jobs = list({job["name"]: job for job in jobs}.values())
        return self.page(request, jobs[::-1])

    def merge_request(self, number, branch, source_project=1):
        self.merge_requests[number] = {
            "iid": number, "source_branch": branch, "target_branch": "main",
            "source_project_id": source_project, "target_project_id": 1,
        }  # fmt: skip
        return f"refs/merge-requests/{number}/head"

    def pipeline(self, ref="main", commit="a" * 40, source="push"):
        number = next(self.ids)
        self.jobs[number], at = [], iso(now())
        self.pipelines[number] = {
            "id": number, "status": "success", "source": source, "ref": ref, "sha": commit,
            "created_at": at, "updated_at": at, "web_url": f"https://lab.example/pipelines/{number}",
        }  # fmt: skip
        return number

    def start(self, pipeline, name):
        """A retry is a new job of the same name."""
        number = next(self.ids)
        job = {
            "id": number, "name": name, "status": "running", "started_at": iso(now()), "artifacts": [],
            "artifacts_expire_at": None, "web_url": f"https://lab.example/jobs/{number}",
            "commit": {"title": "Fix the cart", "author_name": "Test Bot"},
        }  # fmt: skip
        self.jobs[pipeline].append(job)
        self.pipelines[pipeline].update(status="running", updated_at=iso(now()))
        return job

    def finish(self, pipeline, job, archive, status="success", **fields):
        job.update({"status": status, "artifacts": [{"file_type": "trace"}], **fields})
        if archive:
            self.files[job["id"]] = archive
            job["artifacts"].append({"file_type": "archive", "filename": "artifacts.zip"})
        self.pipelines[pipeline].update(status=status, updated_at=iso(now()))
