"""Views of a comparison. They compute nothing."""
