"""The errors that users are meant to read."""


class InputError(ValueError):
    """A wrong call or unusable input. The message names the file, the row, the cause and the fix."""
