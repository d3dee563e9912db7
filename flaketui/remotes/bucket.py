"""A folder, or a prefix in S3, GCS or Azure, that holds files named by their content."""

import hashlib
import json
import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import unquote, urlsplit

from obstore.exceptions import BaseError
from obstore.store import LocalStore, ObjectStore, from_url

from flaketui import programs
from flaketui.errors import RemoteError, UsageError
from flaketui.redaction import clean_message
from flaketui.text import one_line
from flaketui.times import as_datetime, parse_time

if TYPE_CHECKING:
    from obstore.store import GCSCredential

_FOLDER = "results"
_NAME = re.compile(rf"{_FOLDER}/day=\d{{4}}-\d\d-\d\d/(?P<hash>[0-9a-f]{{32}})\.parquet")
_VARIABLES = {
    "s3": "AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_REGION",
    "gs": "GOOGLE_APPLICATION_CREDENTIALS or GOOGLE_BEARER_TOKEN",
    "az": "AZURE_STORAGE_ACCOUNT_NAME, with AZURE_STORAGE_ACCOUNT_KEY or `az login`",
}
# By default the library retries for three minutes, which a CI job would spend on every run.
_RETRIES = {"max_retries": 3, "retry_timeout": timedelta(seconds=20)}


class RemoteFile(NamedTuple):
    name: str
    size: int

    @property
    def day(self) -> int:
        """The start of the day on which its first report began."""
        return parse_time(f"{self.name.split('/')[1].removeprefix('day=')}T00:00:00Z")


def name_for(content: bytes, at: int) -> str:
    return f"{_day_folder(at)}/{_hash(content)}.parquet"


def is_intact(name: str, content: bytes) -> bool:
    return name.endswith(f"/{_hash(content)}.parquet")


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def _day_folder(at: int) -> str:
    return f"{_FOLDER}/day={as_datetime(at).date().isoformat()}"


class Bucket:
    def __init__(self, url: str, variables: Mapping[str, str], create: bool = False) -> None:
        self.name = one_line(clean_message(url.partition("?")[0])).rstrip("/")
        self._scheme = _scheme_of(url)
        if self._scheme not in ("", "file", *_VARIABLES) or not url:
            raise UsageError(
                f"{self.name} is not a supported remote: give an s3://, gs://, az:// or file:// URL"
            )
        with self._explained():
            if self._scheme in _VARIABLES:
                self._store = _object_store(url, self._scheme, variables)
                return
            folder = Path(_file_path(url) if self._scheme else url).expanduser()
            if folder.is_file():
                raise RemoteError(f"{self.name} is a file: give a folder, or a bucket's URL")
            if not create and not folder.is_dir():
                raise RemoteError(
                    f"{self.name} does not exist: check the path, or push to it first"
                )
            folder.mkdir(parents=True, exist_ok=True)
            self._store = LocalStore(folder)

    def files(self, since: int | None = None, until: int | None = None) -> list[RemoteFile]:
        """Lists the history's files, oldest day first, filtered by whole days. Other files are
        ignored."""
        offset = None if since is None else _day_folder(since)
        with self._explained():
            listed = self._store.list(_FOLDER, offset=offset, chunk_size=1000).collect()
        found = (RemoteFile(each["path"], each["size"]) for each in listed)
        if until is not None:
            found = (each for each in found if each.name.rpartition("/")[0] <= _day_folder(until))
        return sorted(each for each in found if _NAME.fullmatch(each.name))

    def names_in(self, folder: str) -> list[str]:
        with self._explained():
            return sorted(each["path"] for each in self._store.list(folder).collect())

    def get(self, name: str) -> bytes | None:
        """The file's content, or None if it was deleted after the listing."""
        with self._explained():
            try:
                return bytes(self._store.get(name).bytes())
            except FileNotFoundError:
                return None

    def put(self, name: str, content: bytes) -> None:
        """A file appears whole or not at all, and writing it twice changes nothing."""
        with self._explained():
            self._store.put(name, content, use_multipart=False)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (BaseError, OSError, ValueError) as error:
            said = str(error).partition("\n\nDebug source")[0]
            # The server's message comes last, in XML, after the library's description of the
            # request.
            answer = re.findall(r"<(?:Code|Message)>([^<]*)", said)
            reason = one_line(clean_message(": ".join(answer) or said))[-300:].rstrip(".")
            check = _VARIABLES.get(self._scheme, "its permissions")
            raise RemoteError(f"{self.name}: {reason}: check the URL, and {check}") from None


def _scheme_of(url: str) -> str:
    """Empty for a path. One letter before a colon is a Windows drive."""
    scheme = re.match(r"([a-z][a-z\d+.-]+):", url.lower())
    return scheme[1] if scheme else ""


def _file_path(url: str) -> str:
    parts = urlsplit(url)
    host = "" if parts.netloc == "localhost" else parts.netloc
    path = unquote(host + parts.path)
    if not programs.WINDOWS:
        return path
    # file:///C:/history is on a drive, and file://server/share on another machine.
    if re.match("/?[A-Za-z]:", path):
        return path.removeprefix("/")
    return f"//{path}" if host else path


def _object_store(url: str, scheme: str, variables: Mapping[str, str]) -> ObjectStore:
    """The library reads each store's credentials from its usual variables."""
    options: dict[str, Any] = {"retry_config": _RETRIES}
    names = ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT") if scheme == "s3" else ()
    if endpoint := next(filter(None, map(variables.get, names)), None):
        # Setting an http:// endpoint allows plain HTTP, as it does in AWS's own tools.
        options["client_options"] = {"allow_http": endpoint.startswith("http://")}
        options["endpoint"] = endpoint
    if scheme == "gs" and _needs_gcloud(variables):
        options["credential_provider"] = _token_from_gcloud
    if scheme == "az" and _needs_azure_cli(variables):
        options["use_azure_cli"] = True
    store: ObjectStore = from_url(url, **options)
    return store


def _needs_gcloud(variables: Mapping[str, str]) -> bool:
    """Keyless sign-in writes a kind of credentials file that the library cannot read."""
    if variables.get("GOOGLE_BEARER_TOKEN"):
        return False
    try:
        kind = json.loads(Path(variables["GOOGLE_APPLICATION_CREDENTIALS"]).read_bytes())["type"]
    except (OSError, ValueError, LookupError, TypeError):
        return False
    return kind not in ("service_account", "authorized_user")


def _token_from_gcloud() -> "GCSCredential":
    words = ["gcloud", "auth", "application-default", "print-access-token"]
    try:
        args = programs.popen_args(words, os.environ)
        done = subprocess.run(args, capture_output=True, text=True, timeout=60, check=True)
    except (OSError, subprocess.SubprocessError):
        raise ValueError(
            f"keyless credentials need a token, and `{' '.join(words)}` gave none"
        ) from None
    # gcloud does not say when it ends. Tokens last an hour by default.
    return {"token": done.stdout.strip(), "expires_at": datetime.now(UTC) + timedelta(minutes=15)}


def _needs_azure_cli(variables: Mapping[str, str]) -> bool:
    """The library prefers any key, secret or token, but tries `az login` only when told to."""
    folder = Path(variables.get("AZURE_CONFIG_DIR") or Path.home() / ".azure")
    try:
        signed_in = json.loads((folder / "azureProfile.json").read_bytes())["subscriptions"]
    except (OSError, ValueError, LookupError, TypeError):
        return False
    return bool(signed_in and shutil.which("az")) and "AZURE_USE_AZURE_CLI" not in variables
