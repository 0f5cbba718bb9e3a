"""Git repositories for tests."""

import os
import subprocess


def git(folder, *arguments):
    names = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    command = ["git", *names, *arguments]
    return subprocess.check_output(command, cwd=folder, env=environment, text=True).strip()


def new_repository(folder):
    folder.mkdir()
    git(folder, "init", "--quiet", "--initial-branch=main")
    git(folder, "pack-refs")  # git would otherwise add this file, empty, the first time that it deletes a ref
    return folder


def commit(folder, files=None):
    for name, content in (files or {}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)
        git(folder, "add", name)
    git(folder, "commit", "--quiet", "--allow-empty", "-m", f"Change {' '.join(files or ['nothing'])}")
    return git(folder, "rev-parse", "HEAD")


def snapshot(folder):
    """Every file, those of .git included."""
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}
