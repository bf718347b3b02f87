"""Shows a model a line per group of tools, and the real tools once it has activated them.

`Fold` works with any SDK. The modules `openai_agents`, `pydantic_ai`, `langchain`, `anthropic` and
`google_genai` adapt it to a framework, which only they import.
"""

from ._error import ErrorKind, FoldError
from ._fold import ACTIVATE_TOOL, Api, Fold, Group, Options, Tool

__all__ = ["ACTIVATE_TOOL", "Api", "ErrorKind", "Fold", "FoldError", "Group", "Options", "Tool"]
