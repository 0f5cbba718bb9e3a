"""The `packages` parameter as text, and what is installed."""

from __future__ import annotations

from functools import cache
from importlib import metadata

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from kit.errors import KitError


def pins_of(packages: str | None) -> dict[str, str]:
    """Each requirement by the name of its distribution."""
    try:
        return {canonicalize_name(Requirement(pin).name): pin for pin in (packages or "").split()}
    except InvalidRequirement as error:
        reason = str(error).partition("\n")[0]
        raise KitError(
            f"packages must be requirements such as xgboost-cpu==3.2.0, with spaces between: {reason}"
        ) from None


@cache
def installed_pin(module: str) -> str | None:
    """The distribution that provides a module here, as `name==version`."""
    names = metadata.packages_distributions().get(module)
    return f"{canonicalize_name(names[0])}=={metadata.version(names[0])}" if names else None
