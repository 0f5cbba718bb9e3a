"""Finding the release or commit that changes a result.

`search` halves a list of releases, or the `commits` of a repository. What it observes are `trainings`, whose
parameters come from `setups`, or `checks`. `imports` makes both take the user's code from the commit.
"""
