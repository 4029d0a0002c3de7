"""The exceptions that callers are expected to handle."""


class InputError(ValueError):
    """Invalid data or an invalid parameter. The message gives the cause and the fix, for display.

    `parameter` is the Python name of the invalid parameter, and the message then starts with it.

    >>> InputError("cv must be an integer from 2 to 50, got 1.", "cv").format_with_label("--folds")
    '--folds must be an integer from 2 to 50, got 1.'
    """

    def __init__(self, message: str, parameter: str | None = None) -> None:
        super().__init__(message)
        self.parameter = parameter

    def format_with_label(self, label: str | None) -> str:
        """Return the message with an interface's `label` in place of the leading parameter name."""
        message = str(self)
        if label and self.parameter and message.startswith(self.parameter):
            return label + message.removeprefix(self.parameter)
        return message


class TooFewRowsError(InputError):
    """The table has too few rows for cross-validation. Boruta, which needs none, can still run."""


class StoppedError(Exception):
    """Raised between tasks after the job's stop event is set."""
