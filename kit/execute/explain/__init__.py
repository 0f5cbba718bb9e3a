"""Proving a cause by retraining: move factors from one run to the other until its result appears.

`retraining` is the way in, and `inquiry` draws the conclusions. `recipes` describes the trainings between two
runs, `search` picks among them, `trials` runs them, and `elsewhere` covers those for another machine.
"""
