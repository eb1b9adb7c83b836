"""Reads the broker's URL. Celery is given the outcome, since by itself it would trust any TLS server."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal
from urllib.parse import parse_qsl, urlsplit

from pydantic import AliasChoices, BaseModel, BeforeValidator, Field, FilePath, ValidationError

from reviewmill.errors import ReviewmillError

Verification = Annotated[
    Literal["required", "optional", "none"], BeforeValidator(lambda name: name.lower().removeprefix("cert_"))
]


class UrlOptions(BaseModel, extra="forbid"):
    """What may follow the `?`, under redis-py's names."""

    db: int = Field(default=0, ge=0, validation_alias=AliasChoices("db", "virtual_host"))
    socket_timeout: float = Field(default=5, gt=0, le=86_400)
    socket_connect_timeout: float = Field(default=5, gt=0, le=86_400)
    socket_keepalive: bool = True
    health_check_interval: int | None = Field(default=None, ge=0)
    retry_on_timeout: bool | None = None
    client_name: str | None = None
    ssl_cert_reqs: Verification = "required"
    ssl_check_hostname: bool = True
    ssl_ca_certs: FilePath | None = None
    ssl_certfile: FilePath | None = None
    ssl_keyfile: FilePath | None = None


@dataclass(frozen=True)
class Address:
    name: str
    """Where the broker is, with no password."""
    url: str
    socket_options: dict[str, Any]
    tls_options: dict[str, Any] | None


def read_address(url: str) -> Address:
    try:
        parts = urlsplit(url)
        port = parts.port or 6379
        is_socket = parts.scheme == "redis+socket"
        is_server = parts.scheme in ("redis", "rediss") and parts.hostname
        if not (is_socket or is_server) or "@" in parts.path + parts.query + parts.fragment:
            raise ValueError
    except ValueError:
        raise ReviewmillError(
            "--broker is not a Redis URL. Give redis://HOST:6379/0, or redis://:PASSWORD@HOST:6379/0 with "
            "the password percent-encoded."
        ) from None

    given = dict(parse_qsl(parts.query))
    if is_server and (number := parts.path.strip("/")):
        given.setdefault("db", number)
    if parts.scheme != "rediss" and any(name.startswith("ssl_") for name in given):
        raise ReviewmillError("--broker has ssl_ options, but does not ask for TLS. Begin it with rediss://.")

    options = _checked(given).model_dump(mode="json", exclude_none=True)
    db = options.pop("db")
    tls = {name: options.pop(name) for name in list(options) if name.startswith("ssl_")}
    tls["ssl_check_hostname"] &= tls["ssl_cert_reqs"] != "none"

    server = f"{parts.scheme}://{parts.netloc.replace(';', '%3B')}"  # To Celery, a ; begins another URL.
    if is_socket:
        return Address(parts.path, f"{server}{parts.path}?virtual_host={db}", options, None)
    name = f"{parts.scheme}://{parts.hostname}:{port}/{db}"
    return Address(name, f"{server}/{db}", options, tls if parts.scheme == "rediss" else None)


def _checked(given: dict[str, str]) -> UrlOptions:
    try:
        return UrlOptions.model_validate(given)
    except ValidationError as error:
        fault = error.errors()[0]

    option = fault["loc"][0]
    if fault["type"] == "extra_forbidden":
        known = ", ".join(UrlOptions.model_fields)
        raise ReviewmillError(f"--broker has the unknown option {option}. Its options are: {known}.")
    if option == "db":
        raise ReviewmillError("Redis's databases have numbers, not names. End --broker with one, such as /0.")
    raise ReviewmillError(f"The option {option} of --broker is wrong. {fault['msg']}.")
