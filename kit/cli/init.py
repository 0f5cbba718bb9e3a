from __future__ import annotations

from pathlib import Path

import click

from kit.cli.common import json_option, print_json, print_text


@click.command()
@click.argument("folder", metavar="[DIR]", default=".", type=click.Path(file_okay=False, path_type=Path))
@json_option
def init(folder: Path, as_json: bool) -> None:
    """Copy the notebooks and parameter files into DIR. No file is overwritten."""
    from kit.execute.packaged import copy_packaged

    done = copy_packaged(folder)
    if as_json:
        print_json({"files": [{"path": str(path), "action": action} for path, action in done.items()]})
        return
    for path, action in done.items():
        print_text(
            f"{action:<9} {path}{' (yours differs from the packaged one)' if action == 'kept' else ''}"
        )
