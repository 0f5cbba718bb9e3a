"""The one error that users see."""


class KitError(Exception):
    """Trouble that the user can mend. The command line prints the message alone and exits 2."""
