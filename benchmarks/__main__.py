"""`python -m benchmarks [MODULE]...` prints a Markdown table of every figure, misses included."""

import compileall
import importlib
import pkgutil
import sys

import benchmarks
import kit

# As pip has done for the baselines: under PYTHONDONTWRITEBYTECODE, each process would compile the kit anew.
compileall.compile_dir(kit.__path__[0], quiet=1)
print("| Job | reprokit | Against | Its figure | Ratio | Target | |\n|---|---|---|---|---|---|---|")
for name in sys.argv[1:] or [module.name for module in pkgutil.iter_modules(benchmarks.__path__)]:
    if name.startswith("_"):
        continue
    for result in getattr(importlib.import_module(f"benchmarks.{name}"), "measure", list)():
        cells = [
            result.name,
            f"{result.kit:.3g} {result.unit}",
            result.baseline_name,
            f"{result.baseline:.3g} {result.unit}",
            f"{float(f'{result.ratio:.3g}'):,g}x",
            f"{result.target:.3g}x",
            "met" if result.ratio >= result.target else "**missed**",
        ]
        print(f"| {' | '.join(cells)} |", flush=True)
