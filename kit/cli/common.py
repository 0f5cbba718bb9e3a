"""Options and printing that the commands share."""

from __future__ import annotations

import signal
from typing import Any

import click


def _as_pairs(ctx: click.Context, param: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for text in values:
        key, equals, value = text.partition("=")
        if not (key and equals):
            raise click.BadParameter(f"{text!r} is not of the form KEY=VALUE")
        if pairs.setdefault(key, value) != value:
            raise click.BadParameter(f"{key!r} is given twice")
    return pairs


def pairs_option(flag: str, name: str, description: str) -> Any:
    return click.option(flag, name, multiple=True, metavar="K=V", callback=_as_pairs, help=description)


json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
store_option = click.option(
    "--store", metavar="URL", help="The store [default: $REPROKIT_STORE, else outputs]."
)
parameter_option = click.option(
    "-p",
    "--parameter",
    "overrides",
    nargs=2,
    multiple=True,
    metavar="KEY VALUE",
    help="Set a key, or params.NAME, over the file; pins a matrix axis. May be repeated.",
)
tag_option = pairs_option("--tag", "tags", "Tag the runs; may be repeated.")
where_option = pairs_option(
    "--where", "where", "Only runs with this tag, parameter or fact; may be repeated."
)


def stop_on_request() -> None:
    """A scheduler's request to stop, or a closed terminal, ends the current run as Ctrl-C does."""
    for request in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(request) is signal.SIG_DFL:
            signal.signal(request, signal.default_int_handler)


def print_json(document: Any) -> None:
    """Strict JSON: NaN and infinity become null."""
    import msgspec

    click.echo(msgspec.json.format(msgspec.json.encode(document), indent=2))


def print_text(text: str, *, err: bool = False) -> None:
    from kit.text import printable

    click.echo(printable(text), err=err)
