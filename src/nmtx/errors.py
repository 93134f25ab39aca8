"""The exception that stands for a problem the user can fix."""


class NmtxError(Exception):
    """Bad input or an unusable model. `problem` names the place and cause; `fix` says what to do."""

    def __init__(self, problem: str, fix: str) -> None:
        super().__init__(problem, fix)
        self.problem = problem
        self.fix = fix

    def __str__(self) -> str:
        return f"{self.problem}\nfix: {self.fix}"


class TooLargeError(NmtxError):
    """An input is past a stated limit on its size."""


class UsageError(NmtxError):
    """Options that are missing, or do not go together."""
