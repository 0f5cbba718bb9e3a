"""The Python interface: record, compare, and the result that ties a comparison to its views."""
