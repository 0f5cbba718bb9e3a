"""Predicting from a Forest, exactly as its engine would: encode the rows, walk the trees, apply the link."""
