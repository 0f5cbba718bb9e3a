"""One check under one seed: seeding it, calling it and judging it. `kit.execute.sweep` does so for many."""
