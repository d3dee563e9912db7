"""Expected failures. Each message names the thing, the fault and the next step."""


class FlaketuiError(Exception):
    exit_code = 1


class UsageError(FlaketuiError):
    """An option or filter that cannot be understood."""

    exit_code = 2


class ReportError(FlaketuiError):
    """A report that cannot be imported. The importer adds the file's name."""


class NotAReportError(ReportError):
    """Some other kind of file: refused when named, passed over in a folder."""


class NativeReportError(NotAReportError):
    """A runner's own report, or an archive, that is not read. The message gives the way out."""


class StoreError(FlaketuiError):
    """A database that cannot be opened, read or written."""


class ServiceError(FlaketuiError):
    """GitHub or GitLab cannot be reached, or refuses."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class NoAnswerError(ServiceError):
    """The connection failed, so a request may or may not have been carried out."""


class RemoteError(FlaketuiError):
    """An object store that cannot be reached, read or written."""


class ModelError(FlaketuiError):
    """The model is off, out of reach, or did not answer as it should."""


class MissingExtraError(FlaketuiError):
    def __init__(self, feature: str, extra: str) -> None:
        super().__init__(
            f"{feature} needs the `{extra}` extra: install flaketui again with it, "
            f"as in `pip install '.[{extra}]'` in its checkout"
        )
