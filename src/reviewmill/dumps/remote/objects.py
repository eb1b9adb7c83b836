"""What the back ends have in common."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from reviewmill.dumps.spool import Spool

CONNECT_SECONDS = 20
SILENCE_SECONDS = 120


class BackEnd(NamedTuple):
    extra: str
    library: str
    credentials: str  # Where it looks for them.


_S3 = BackEnd("s3", "s3fs", "the AWS_* variables or ~/.aws")
_GCS = BackEnd("gcs", "gcsfs", "GOOGLE_APPLICATION_CREDENTIALS or gcloud's login")
_AZURE = BackEnd("azure", "adlfs", "the AZURE_STORAGE_* variables or az login")
_HTTP = BackEnd("http", "aiohttp", "the URL, ~/.netrc or FSSPEC_HTTP")
_SFTP = BackEnd("sftp", "sshfs", "~/.ssh, the SSH agent, the URL or FSSPEC_SFTP")
BACK_ENDS = {"s3": _S3, "gs": _GCS, "gcs": _GCS, "az": _AZURE, "abfs": _AZURE, "abfss": _AZURE}
BACK_ENDS |= {"http": _HTTP, "https": _HTTP, "sftp": _SFTP}


class Download(NamedTuple):
    content: Spool
    stamp: str | None  # What the server says of this version of the object, if it tells versions apart.


class RemoteObject(NamedTuple):
    name: str  # Its URL, with no secret.
    fetch: Callable[[str | None], Download | None]  # Gives nothing if the object still has that stamp.


class Listing(NamedTuple):
    name: str
    objects: Sequence[RemoteObject]
    is_folder: bool
