"""Telling what a URL names from its secrets, which are never shown or stored."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote

from reviewmill.errors import ReviewmillError

_URL = re.compile(
    r"(?P<scheme>[a-z][\w+.-]*)://(?:(?P<login>[^/?#]*)@)?(?P<host>[^/?#]*)(?P<rest>.*)", re.I | re.DOTALL
)
_SECRET = re.compile(r"passw|pwd|secret|token|signature|credential|connection_?string|key$|^sig$", re.I)
_SIGNING = re.compile(
    r"x-(amz|goog|oss)-.*|.*(auth(?!or)|authori[sz]|hmac|accessid|keyid|expir).*|key-pair-id|policy|exp|nonce|jwt|"
    r"s(v|s|rt?|pr?|es?|t|ip?|dd|cid|k[tesv]|\w+[ot]id)",  # An Azure shared access signature.
    re.IGNORECASE,
)
_IN_TEXT = re.compile(r"""(?<=://)\S*@|[^\s/:'"]*:(?!//)\S*@|\?\S*=[^\s'"]*|\b(password|pwd)=\S*""", re.I)
_SHORTEST_TOKEN = 8


@dataclass(frozen=True)
class Url:
    """Its parts, as they were written."""

    scheme: str
    host: str  # With any port.
    login: str = field(repr=False)
    rest: str = field(repr=False)

    @classmethod
    def parse(cls, text: str) -> "Url":
        parts = _URL.fullmatch(text.strip())
        # A bare / ? or # in a password would have the rest of it taken for the path, and shown.
        if not parts or (":" in f"{parts['login']}{parts['host']}" and "@" in parts["rest"]):
            raise ReviewmillError(
                "A dump's URL is not valid. Percent-encode its password, and write any other @ as %40."
            )
        return cls(parts["scheme"].lower(), parts["host"], parts["login"] or "", parts["rest"])

    @property
    def user(self) -> str:
        return unquote(self.login.partition(":")[0])

    @property
    def password(self) -> str:
        return unquote(self.login.partition(":")[2])

    @property
    def query(self) -> str:
        return self.rest.partition("#")[0].partition("?")[2]

    @property
    def parameters(self) -> list[tuple[str, str]]:
        return parse_qsl(self.query, keep_blank_values=True)

    @property
    def secrets(self) -> list[str]:
        return [self.password, self.login.partition(":")[2], self.query, *secrets_among(self.parameters)]


def is_url(path: str) -> bool:
    return _URL.match(path.lstrip()) is not None


def secrets_among(pairs: Iterable[tuple[str, str]]) -> list[str]:
    return [value for name, value in pairs if _SECRET.search(name)]


def mark_of(parameters: Iterable[tuple[str, str]]) -> str:
    """A short digest of those that choose what is fetched, and do not only grant it. Empty if none do."""
    choosing = sorted(p for p in parameters if not (_SECRET.search(p[0]) or _SIGNING.fullmatch(p[0])))
    return hashlib.sha256(ascii(choosing).encode()).hexdigest()[:8] if choosing else ""


def without_secrets(text: str, secrets: Iterable[str] = ()) -> str:
    """Without these, those of the environment, or the login and query string of any URL in it."""
    tokens = (token for token in secrets_among(os.environ.items()) if len(token) >= _SHORTEST_TOKEN)
    tokens = (token for token in tokens if not token.startswith("/"))  # Such as PWD.
    for secret in sorted(filter(None, map(str.strip, [*secrets, *tokens])), key=len, reverse=True):
        as_a_word = rf"(?<!\w){re.escape(secret)}(?!\w)"
        text = re.sub(as_a_word if len(secret) < _SHORTEST_TOKEN else re.escape(secret), "***", text)
    return _IN_TEXT.sub("", text)


@contextmanager
def reaching(name: str, secrets: Iterable[str], remedy: str) -> Iterator[None]:
    """Libraries fail with errors of every kind that quote their URLs, so only a cleaned line is passed on."""
    try:
        yield
    except ReviewmillError:
        raise
    except Exception as error:
        said = without_secrets(str(getattr(error, "orig", None) or error), secrets)
        cause = said.strip().partition("\n")[0].rstrip(".:")[:300] or type(error).__name__
        raise ReviewmillError(f"{name} cannot be read: {cause}. {remedy}") from None
