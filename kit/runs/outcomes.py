"""How a check can end."""

from typing import Literal, get_args

# From best to worst. Where a check and seed has several results, as after a rerun, the worst counts.
Outcome = Literal["pass", "not_run", "fail", "nonfinite", "hang", "crash"]
OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)
FAILURES = OUTCOMES[2:]
