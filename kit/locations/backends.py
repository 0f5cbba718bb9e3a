"""From a URL to its fsspec file system, with what S3 needs to fail quickly and clearly."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from kit.errors import KitError
from kit.locations.credentials import login_in, without_credentials, without_login

if TYPE_CHECKING:
    from fsspec import AbstractFileSystem

S3 = ("s3", "s3a")
_BACKENDS = {"s3": "s3fs", "s3a": "s3fs", "gs": "gcsfs", "gcs": "gcsfs"}
_FIRST_ANSWER = 10  # seconds
_seen_buckets: set[tuple[AbstractFileSystem, str]] = set()


def connect(url: str, to_write: bool) -> tuple[AbstractFileSystem, str]:
    import fsspec

    *wrappers, last = url.split("::") if re.match(r"\w+(://[^\[@]*)?::\w+://", url) else [url]
    protocol = last.partition("://")[0]
    try:
        fsspec.get_filesystem_class(protocol)
    except ImportError:
        if protocol not in _BACKENDS:
            raise
        raise KitError(f"{protocol}:// needs an extra: run pip install {_BACKENDS[protocol]}") from None
    if protocol in S3:
        last, options = without_login(last), _s3_options(last)
        if "?" in last and (to_write or "?versionId=" not in last):
            raise KitError(
                f"{without_credentials(last)} takes no query: set AWS_ENDPOINT_URL for an endpoint"
            )
        files, path = fsspec.url_to_fs(last, **options)
        _check_bucket(files, path.partition("/")[0], again=to_write)
        if wrappers:
            files, path = fsspec.url_to_fs("::".join([*wrappers, last]), **{protocol: options})
    else:
        files, path = fsspec.url_to_fs(url)
    files.invalidate_cache()  # other machines write here too
    return files, path


def _s3_options(url: str) -> dict[str, Any]:
    from fsspec.config import conf

    patience = {"retries": {"mode": "standard", "total_max_attempts": 3}}
    options = {
        "use_listings_cache": False,
        "config_kwargs": patience | conf.get("s3", {}).get("config_kwargs", {}),
    }
    if login := login_in(url):
        key, secret = login
        options |= {"key": unquote(key), "secret": unquote(secret)}
    return options


def _check_bucket(files: AbstractFileSystem, bucket: str, *, again: bool) -> None:
    """Some servers create a bucket on the first write to it, and s3fs takes an outage for a missing one."""
    if (files, bucket) in _seen_buckets and not again:
        return
    try:
        files.call_s3("head_bucket", Bucket=bucket, timeout=_FIRST_ANSWER)
    except FileNotFoundError:
        raise KitError(f"the bucket {bucket!r} does not exist: check its name, or create it") from None
    except TimeoutError:
        raise OSError(f"no answer within {_FIRST_ANSWER} s: check the network and AWS_ENDPOINT_URL") from None
    except PermissionError:
        pass  # a policy may open only a part of the bucket
    _seen_buckets.add((files, bucket))
