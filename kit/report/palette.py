"""Colours that colour-blind readers can tell apart (Okabe and Ito's), and what each stands for."""

from kit.diff.trees.nodes import Kind

KIND_COLOURS = {
    Kind.SAME: "#e4e7eb",
    Kind.LEAF: "#56b4e9",
    Kind.THRESHOLD: "#e69f00",
    Kind.FEATURE: "#b84a00",
    Kind.CATEGORIES: "#cc79a7",
    Kind.MISSING: "#009e73",
    Kind.SHAPE: "#005a8f",
    Kind.WEIGHT: "#f0e442",
    Kind.ABSENT: "#33383f",
}

KIND_MEANINGS = {
    Kind.SAME: "equal",
    Kind.LEAF: "leaf value",
    Kind.THRESHOLD: "threshold",
    Kind.FEATURE: "split feature",
    Kind.CATEGORIES: "category set",
    Kind.MISSING: "missing direction",
    Kind.SHAPE: "leaf against split",
    Kind.WEIGHT: "tree weight",
    Kind.ABSENT: "on one side only",
}

# Dark enough for text on white.
VERDICT_COLOURS = {"identical": "#00775a", "close": "#0067a3", "different": "#b84a00"}
VERDICT_SIGNS = {"identical": "=", "close": "≈", "different": "≠"}
SIDE_COLOURS = {"A": "#0067a3", "B": "#a3477f"}
