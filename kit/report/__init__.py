"""Views of a comparison. They decide nothing, and all that may be private passes through privacy.py."""
