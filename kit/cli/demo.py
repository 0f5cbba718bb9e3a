from __future__ import annotations

from typing import Any

import click

from kit.cli.common import json_option, print_json, print_text, stop_on_request, store_option
from kit.cli.progress import show_progress
from kit.errors import KitError

_EXPERIMENTS = {
    "demo-xgboost": "XGBoost three times",
    "demo-column-order": "XGBoost with one seed, and two columns swapped",
    "demo-h2o": "H2O twice",
}


@click.command(short_help="Train under several set-ups, and write reports.")
@store_option
@json_option
def demo(store: str | None, as_json: bool) -> None:
    """Train XGBoost and H2O under several set-ups, compare, and write reports. Needs no network."""
    from kit.engines.h2o.jvm import require_java

    experiments, skipped = dict(_EXPERIMENTS), []
    try:
        require_java()
    except KitError as advice:
        del experiments["demo-h2o"]
        skipped.append(f"The H2O part was skipped: {advice}")
    shown = []
    stop_on_request()
    for name, title in experiments.items():
        print_text(f"{title}...", err=True)
        shown.append(found := _show(name, store))
        if not as_json:
            causes = [
                f"Cause: {c['cause']} ({c['confidence']}). {c['evidence']}" for c in found["causes"][:1]
            ]
            print_text("\n  ".join([name, found["sentence"], *causes, f"Report: {found['report']}"]) + "\n")
    if as_json:
        print_json({"experiments": shown, "skipped": skipped})
    else:
        print_text("\n".join([*skipped, "Next: open a report, or try `reprokit compare demo-column-order`."]))


def _show(name: str, store: str | None) -> dict[str, Any]:
    from kit import locations
    from kit.api.compare import compare
    from kit.execute.experiment import run_experiment
    from kit.execute.packaged import packaged
    from kit.runs.store import default_store

    file = packaged("parameters") / f"{name}.yaml"
    comparison = compare(run_experiment(file, store=store, progress=show_progress))
    report = locations.join(default_store(store), f"{name}.html")
    comparison.to_html(report)
    return {"experiment": name, "report": locations.without_credentials(report)} | comparison.to_dict()
