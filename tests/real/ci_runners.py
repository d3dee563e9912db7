"""Runs the steps of a workflow, a composite action or a pipeline, as the services' runners do.

Each job gets a new checkout and a new temporary folder. Other people's actions are stand-ins.
"""

import io
import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import zipfile
from pathlib import Path

import yaml

from tests.reports import ROOT

# Versions whose action.yml says `using: node24`. Each commit is that of a release's tag in the
# action's own repository: add one only from there.
ON_CURRENT_NODE = {
    "actions/checkout": "v7",
    "actions/setup-node": "v7",
    "actions/setup-python": "5fda3b95a4ea91299a34e894583c3862153e4b97",
    "actions/cache/restore": "27d5ce7f107fe9357f9df03efb73ab90386fccae",
    "actions/cache/save": "27d5ce7f107fe9357f9df03efb73ab90386fccae",
    "actions/upload-artifact": "bbbca2ddaa5d8feaa63e36b76fdaad77386f024f",
}
READ_ONLY_CACHE = ("workflow_run", "pull_request_target", "issue_comment")


def _moved_python(tool_cache):
    """As setup-python gives it outside a hosted runner: the binary cannot find its libpython."""
    prefix, name = Path(sys.base_prefix), sysconfig.get_config_var("INSTSONAME")
    if not (prefix / "lib" / name).exists() or ".so" not in name:
        return sys.executable
    (tool_cache / "bin").mkdir(parents=True)
    (tool_cache / "lib").mkdir()
    renamed = f"{name[:-1]}X"  # so that neither the old folder nor the system has it
    (tool_cache / "lib" / renamed).symlink_to(prefix / "lib" / name)
    standard_library = Path(sysconfig.get_path("stdlib"))
    (tool_cache / "lib" / standard_library.name).symlink_to(standard_library)
    python = tool_cache / "bin/python"
    python.write_bytes(Path(sys.executable).read_bytes().replace(name.encode(), renamed.encode()))
    python.chmod(0o755)
    return str(python)


def _zipped(root, paths):
    files = [f for path in paths for f in (path, *path.rglob("*")) if f.is_file()]
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for file in files:
            archive.write(file, file.relative_to(root))
    return content.getvalue() if files else None


def _new_job(project):
    home = Path(tempfile.mkdtemp(dir=project.parent))
    shutil.copytree(project, home / "work", symlinks=True)
    return home, home / "work"


def _path_without_flaketui():
    """It is on the PATH only once the recipe has put it there."""
    return ":".join(e for e in os.environ["PATH"].split(":") if not Path(e, "flaketui").exists())


def _bash(script, folder, variables, log):
    done = subprocess.run(
        ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script],
        cwd=folder, env=variables, text=True, timeout=300, check=False,
        stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
    )  # fmt: skip
    log.append(done.stdout)
    print(f"$ {script}\n{done.stdout}")
    assert "Traceback" not in done.stdout
    return done.returncode == 0


def evaluate(expression, context):
    """The part of GitHub's expression language that the recipes use."""

    def translate(match):
        if match[0].startswith("'"):
            return match[0]
        if match[0] in (words := {"&&": " and ", "||": " or ", "!": " not ", "always()": "True", "cancelled()": "False"}):  # fmt: skip
            return words[match[0]]
        value = context
        for key in match[0].split("."):
            value = value.get(key, "") if isinstance(value, dict) else ""
        return repr(value)

    bare = expression.removeprefix("${{").removesuffix("}}")
    return eval(re.sub(r"'[^']*'|&&|\|\||!(?!=)|[a-z][\w.-]*(?:\(\))?", translate, bare).strip())


def expand(value, context):
    def text(value):
        return json.dumps(value) if isinstance(value, bool) else str(value)

    return re.sub(r"\$\{\{.*?\}\}", lambda match: text(evaluate(match[0], context)), text(value))


class Workflow:
    def __init__(self, hub, project, text, caches, installed=True):
        self.hub, self.project, self.caches, self.installed = hub, project, caches, installed
        self.jobs, self.log, self.summary, self.variables = yaml.safe_load(text)["jobs"], [], "", {}

    def start(self, event="pull_request", source="acme/shop", payload=None, file="e2e.yml"):
        self.commit = subprocess.getoutput(f"git -C {self.project} rev-parse HEAD")
        proposed = event == "pull_request"
        branch = "fix" if proposed else "main"
        # GitHub names a pull request's head, while its jobs test a merge.
        self.run = self.hub.start(
            event, branch, "b" * 40 if proposed else self.commit, source, file
        )
        self.ref = "refs/pull/4/merge" if proposed else "refs/heads/main"
        self.event = {"repository": {"full_name": "acme/shop", "default_branch": "main"}, **(payload or {})}  # fmt: skip
        if proposed:
            head = {"ref": branch, "repo": {"full_name": source}}
            self.event["pull_request"] = {"number": 4, "head": head}
        self.token = "may-write" if source == "acme/shop" else "read-only"
        return self.run

    def job(self, name, index=0, system="ubuntu", **variables):
        """Whether it passed."""
        spec, run, self.system = self.jobs[name], self.run, system
        [(key, values)] = spec.get("strategy", {}).get("matrix", {"": [0]}).items()
        self.home, self.folder = _new_job(self.project)
        if self.installed:
            (self.home / "flaketui/bin").mkdir(parents=True)
            shutil.copy(Path(sys.executable).with_name("flaketui"), self.home / "flaketui/bin")
        (self.home / "event").write_text(json.dumps(self.event))
        github = {
            "actions": "true", "api_url": self.hub.api.url, "repository": "acme/shop", "job": name,
            "run_id": run["id"], "run_attempt": str(run["run_attempt"]), "sha": self.commit,
            "event_name": run["event"], "event_path": self.home / "event", "ref": self.ref,
            "ref_name": self.ref.split("/", 2)[2], "workflow_ref": f"acme/shop/{run['path']}@{self.ref}",
            "action_path": ROOT, **{each: self.home / each for each in ("output", "path", "step_summary")},
        }  # fmt: skip
        self.environment = {
            **os.environ, **self.variables, **variables, "PATH": _path_without_flaketui(), "CI": "true",
            "RUNNER_TEMP": str(self.home), **{f"GITHUB_{k.upper()}": str(v) for k, v in github.items()},
        }  # fmt: skip
        context = {
            "github": {**github, "token": self.token, "event": self.event},
            "matrix": {key: values[index]},
            "strategy": {"job-index": index, "job-total": len(values)},
            "env": self.variables,
        }
        self.log.clear()
        assert evaluate(spec.get("if", "always()"), context)
        passed = self._steps(spec["steps"], context)
        self.summary = self._take("step_summary")
        return passed

    def _steps(self, steps, context):
        passed, context = True, {**context, "steps": {}}
        for step in steps:
            condition, outcome, outputs = step.get("if", "1"), "skipped", {}
            if (passed or "()" in condition) and evaluate(condition, context):
                outcome = "success" if self._step(step, context, outputs) else "failure"
                passed &= outcome == "success" or step.get("continue-on-error", False)
            context["steps"][step.get("id")] = {"outcome": outcome, "outputs": outputs}
        return passed

    def _step(self, step, context, outputs):
        given = {name: expand(value, context) for name, value in step.get("with", {}).items()}
        used, _, version = step.get("uses", "").partition("@")
        assert version == ON_CURRENT_NODE.get(used, version)
        match used:
            case "actions/checkout" | "actions/setup-node":
                pass
            case "actions/setup-python":
                outputs["python-path"] = self.variables.get("SETUP_PYTHON") or _moved_python(self.home / "tools")  # fmt: skip
            case "actions/cache/restore":
                self._restore(given)
            case "actions/cache/save":
                assert self.run["event"] not in READ_ONLY_CACHE, "cache write denied"
                self.caches[self.ref, self.system, given["key"]] = shutil.copytree(given["path"], self.home / "cached")  # fmt: skip
            case "actions/upload-artifact":
                if content := _zipped(Path(given["path"]).parent, [Path(given["path"])]):
                    self.hub.upload(self.run, given["name"], content)
            case "OWNER/flaketui":
                action = yaml.safe_load((ROOT / "action.yml").read_text())
                assert given.keys() <= action["inputs"].keys()
                nested = [each["uses"] for each in action["runs"]["steps"] if "uses" in each]
                assert all(re.search("@[0-9a-f]{40}$", each) for each in nested), "policy: pin it"
                defaults = {k: expand(v.get("default", ""), context) for k, v in action["inputs"].items()}  # fmt: skip
                return self._steps(action["runs"]["steps"], {**context, "inputs": defaults | given})
            case "" if step.get("name") == "Install":
                pass  # The project links to a Playwright that is installed already.
            case "":
                added = {
                    name: expand(value, context) for name, value in step.get("env", {}).items()
                }
                folder = self.folder / expand(step.get("working-directory", "."), context)
                passed = _bash(expand(step["run"], context), folder, self.environment | added, self.log)  # fmt: skip
                outputs.update(line.split("=", 1) for line in self._take("output").splitlines())
                for line in self._take("path").splitlines():
                    self.environment["PATH"] = f"{line}:{self.environment['PATH']}"
                return passed
            case other:
                raise AssertionError(f"no stand-in for {other}")
        return True

    def _restore(self, given):
        """A pull request sees the default branch's caches, but not the other way round.

        A cache's version hashes its path and its compressor, which differ by system.
        """
        for scope in (self.ref, "refs/heads/main"):
            for prefix in given["restore-keys"].split():
                for (ref, system, key), folder in reversed(self.caches.items()):
                    if (ref, system) == (scope, self.system) and key.startswith(prefix):
                        shutil.copytree(folder, given["path"], dirs_exist_ok=True)
                        return

    def _take(self, name):
        file = self.home / name
        text = file.read_text() if file.exists() else ""
        file.unlink(missing_ok=True)
        return text


class Pipeline:
    """Its runners share no cache, which is the worst that GitLab allows."""

    def __init__(self, lab, project, text, merge_request=None, token="lab-token", installs=False):
        self.lab, self.project, self.config, self.log = lab, project, yaml.safe_load(text), []
        self.installs = installs
        commit = subprocess.getoutput(f"git -C {project} rev-parse HEAD")
        ref = lab.merge_request(merge_request, "fix") if merge_request else "main"
        self.id = lab.pipeline(ref, commit)
        stated = {
            "api_v4_url": f"{lab.api.url}/api/v4", "project_path": "acme/web/shop", "commit_sha": commit,
            "pipeline_id": self.id, "default_branch": "main", "job_token": "job-token",
            "pipeline_source": "merge_request_event" if merge_request else "push",
            **({"merge_request_iid": merge_request, "merge_request_source_branch_name": "fix", "merge_request_ref_path": ref}
               if merge_request else {"commit_branch": "main"}),
        }  # fmt: skip
        self.variables = {
            **os.environ, "GITLAB_CI": "true", "GITLAB_TOKEN": token, "FLAKETUI": str(ROOT),
            **{f"CI_{name.upper()}": str(value) for name, value in stated.items()},
        }  # fmt: skip
        rules = [each["if"] for each in self.config["workflow"]["rules"]]
        assert any(_bash(f"[[ {rule} ]]", project, self.variables, []) for rule in rules)

    def job(self, name, suite=None, **variables):
        """Whether it passed. Nothing starts a later job again."""
        spec = self.config[self.config[name]["extends"]] | self.config[name]
        _, folder = _new_job(self.project)
        if spec.get("stage") == ".post":
            # It gets the artifacts of each earlier job's newest try.
            newest = {each["name"]: each["id"] for each in self.lab.jobs[self.id]}
            for number in newest.values():
                zipfile.ZipFile(io.BytesIO(self.lab.files[number])).extractall(folder)
        job = self.lab.start(self.id, f"{name}: [{suite}]" if suite else name)
        variables |= self.variables | spec["variables"] | {"SUITE": suite or ""}
        variables |= {"CI_JOB_ID": str(job["id"]), "CI_JOB_NAME": job["name"], "CI_JOB_URL": job["web_url"]}  # fmt: skip
        variables |= {"CI_PROJECT_DIR": str(folder), "PATH": self._path_of_image(folder.parent)}
        self.log.clear()
        script = "\n".join([*spec["before_script"], *spec["script"]])
        passed = _bash(script, folder, variables, self.log)
        assert _bash("\n".join(spec.get("after_script", [])), folder, variables, self.log)
        kept = passed or spec["artifacts"].get("when") == "always"
        archive = kept and _zipped(folder, [folder / each for each in spec["artifacts"]["paths"]])
        self.lab.finish(self.id, job, archive, "success" if passed else "failed")
        return passed

    def _path_of_image(self, home):
        """The image's Python. Unless the test is about installing, its tools only pretend to."""
        if self.installs:
            subprocess.run([sys.executable, "-m", "venv", home / "image"], check=True)
        else:
            (home / "image/bin").mkdir(parents=True)
            here = Path(sys.executable).parent
            make_venv = f'mkdir -p "$3/bin"; cp {here}/flaketui {home}/image/bin/pip "$3/bin"'
            for name, script in (("pip", ":"), ("python", make_venv)):
                (home / "image/bin" / name).write_text(f"#!/bin/sh\n{script}\n")
                (home / "image/bin" / name).chmod(0o755)
            shutil.copy(here / "pytest", home / "image/bin")
        return f"{home}/image/bin:{_path_without_flaketui()}"
