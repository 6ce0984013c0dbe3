"""Errors that callers tell apart."""

ACCEPTED = (
    "real numbers, times or durations, in an array, a list or a pandas, polars or Arrow column"
)


class NotNumeric(TypeError):
    """A column of text or other objects. `cause` is the message without its remedy."""

    def __init__(self, cause: str) -> None:
        super().__init__(cause)
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.cause}; pass {ACCEPTED}"


class MismatchedColumns(ValueError):
    """Rows whose columns are not those of the sketch that they are added to."""


class NeedsRows(ValueError):
    """A method that cannot work from a summary."""

    def __str__(self) -> str:
        return (
            f"{self.args[0]} needs the rows themselves, not a sketch, a histogram or Dask data; "
            "pass an array"
        )
