"""Logins and tokens in URLs, and keeping them out of all that is shown or stored."""

from __future__ import annotations

import os
import re
from urllib.parse import unquote

# A password may hold a slash. Digits before the first one are a port, except on S3, which has none.
_USER_AND_PASSWORD = re.compile(
    r"(?<=://)[^/\s]*@|(?<=://)[^/\s:@]+:(?!\d+/)[^\s@]*@|(?:(?<=s3://)|(?<=s3a://))[^/\s:@]+:[^\s@]*@"
)
_QUERY = re.compile(r"(://[^\s?]*)\?[^\s'\"]*")


def without_login(text: str | os.PathLike[str]) -> str:
    """Strip the user name and password from every URL in the text."""
    return _USER_AND_PASSWORD.sub("", os.fspath(text))


def without_credentials(text: str | os.PathLike[str]) -> str:
    """Strip the login and the query, which may be a signed token, from every URL in the text."""
    return _QUERY.sub(r"\1", without_login(text))


def login_in(url: str | os.PathLike[str]) -> tuple[str, str] | None:
    """The user name and the password, as they are written."""
    found = _USER_AND_PASSWORD.search(os.fspath(url))
    return found[0][:-1].partition(":")[::2] if found else None


def without_secrets_of(url: str | os.PathLike[str], message: str) -> str:
    """A backend may quote a URL's login outside any URL."""
    message = without_credentials(message)
    for part in filter(None, reversed(login_in(url) or ())):
        message = re.sub(rf"(?<!\w)({re.escape(part)}|{re.escape(unquote(part))})(?!\w)", "...", message)
    return message
