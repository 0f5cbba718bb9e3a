"""The build matrix: runs of checks, compared across environments and over time.

reading (a run) -> environments (which runs stand) -> results (side by side) -> matrix -> blame, history
"""
