"""Errors that are shown to the user without a traceback."""

RERUN_HINT = "Completed jobs are cached: run the same command again."


class InputError(ValueError):
    """Invalid user input, such as a config value, a file or an argument.

    The message names the key, file or row that is invalid, and says how to fix it.
    """


def format_user_error(error: InputError | OSError) -> str:
    """Return the message of `error`, with recovery instructions if it is an `OSError`."""
    if isinstance(error, OSError):
        return f"{error}. Check that the disk has free space and is writable. {RERUN_HINT}"
    return str(error)
