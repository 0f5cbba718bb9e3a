"""A comparison as widgets, for JupyterLab."""

from kit.report.explorer.explorer import Explorer, explore_study

__all__ = ["Explorer", "explore_study"]
