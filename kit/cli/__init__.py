"""The `reprokit` command. Each module here parses, calls and prints, and imports its work late."""

from __future__ import annotations

import importlib
from typing import Any

import click

from kit.errors import KitError

COMMANDS = (
    "demo",
    "init",
    "run",
    "ls",
    "compare",
    "gate",
    "explain",
    "bisect",
    "sweep",
    "record",
    "verify",
    "add",
)


class Trouble(click.ClickException):
    exit_code = 2


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return getattr(importlib.import_module(f"kit.cli.{cmd_name}"), cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        # Status 1 means "different", so nothing else may end with it, as Python and Click would by default.
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit):
            raise
        except (KeyboardInterrupt, click.Abort):
            ctx.exit(130)
        except BrokenPipeError:
            ctx.exit(141)
        except Exception as error:
            if ctx.params["traceback"]:
                import traceback

                traceback.print_exc()
            raise Trouble(_message(error)) from None


def _message(error: Exception) -> str:
    from kit.locations import without_credentials
    from kit.text import printable

    text = str(error)
    if not isinstance(error, KitError):
        text = f"{type(error).__name__}: {text} (`reprokit --traceback COMMAND` shows where)"
    return printable(without_credentials(text))


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="reprokit")
@click.option("--traceback", is_flag=True, help="Show where an error came from.")
def main(traceback: bool) -> None:
    """Find out whether two trained models are the same and, if not, where they part and why.

    Exit status: 0 same or passed, 1 different or failed, 2 trouble.
    """
