from typing import Literal

ErrorKind = Literal["invalid", "duplicate_tool", "schema", "body"]


class FoldError(ValueError):
    """Tools, options or a request that cannot be folded. Nothing has been sent."""

    def __init__(self, message: str, kind: ErrorKind) -> None:
        super().__init__(message, kind)
        self.kind = kind

    def __str__(self) -> str:
        return str(self.args[0])
