"""The notebooks and parameter files that come with the kit."""

from __future__ import annotations

import shutil
from pathlib import Path

from kit.errors import KitError


def packaged(folder: str) -> Path:
    """`notebooks` or `parameters`: inside the package in a wheel, and beside it in a checkout."""
    package = Path(__file__).parent.parent
    return package / folder if (package / folder).is_dir() else package.parent / folder


def copy_packaged(destination: Path) -> dict[Path, str]:
    """What became of each file: `copied`, `unchanged`, or `kept` where the user's own differs."""
    done = {}
    for folder in ("notebooks", "parameters"):
        for source in sorted(packaged(folder).glob("[!.]*.*")):
            target = destination / folder / source.name
            try:
                if target.exists() or target.is_symlink():
                    same = target.is_file() and target.read_bytes() == source.read_bytes()
                    done[target] = "unchanged" if same else "kept"
                else:
                    target.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(source, target)
                    done[target] = "copied"
            except OSError as error:
                raise KitError(f"cannot write {target}: {error.strerror}") from None
    return done
