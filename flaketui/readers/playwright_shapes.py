"""The parts that Playwright's JSON, blob and HTML reports and flaketui's reporter share."""

from typing import Any

from flaketui.readers.json_text import Scalar, Shape


class Error(Shape):
    message: str | None = None
    value: str | None = None
    stack: str | None = None
    snippet: str | None = None


class ListedAttachment(Shape):
    name: str | None = None
    content_type: str | None = None
    path: str | None = None


class Location(Shape):
    file: str | None = None
    line: int | None = None


class Execution(Shape):
    """One attempt, which Playwright calls a result."""

    status: str | None = None
    duration: Scalar = None
    start_time: str | int | float | None = None
    worker_index: int | None = None
    errors: list[Error | str] | None = None
    attachments: list[ListedAttachment] | None = None


class _Use(Shape):
    browser_name: Scalar = None
    default_browser_type: Scalar = None


class ProjectConfig(Shape):
    name: str | None = None
    id: str | None = None
    use: _Use | None = None


class _Shard(Shape):
    current: int
    total: int


class Config(Shape):
    root_dir: str | None = None
    config_file: str | None = None
    metadata: Any = None
    projects: list[ProjectConfig] | None = None
    filtered_projects: list[ProjectConfig] | None = None
    workers: Scalar = None
    shard: _Shard | None = None
