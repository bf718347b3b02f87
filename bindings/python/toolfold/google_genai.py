"""Folds the functions that google-genai calls automatically."""

from collections.abc import Callable, Iterable
from typing import Any, Unpack

from google.genai.types import FunctionDeclaration

from ._fold import Fold, Options

__all__ = ["activate_tool", "fold_tools"]


def fold_tools(functions: Iterable[Callable[..., Any]], **options: Unpack[Options]) -> Fold:
    """Folds plain functions, as they are given in `tools`."""
    declare = FunctionDeclaration.from_callable_with_api_option
    return Fold([declare(callable=it, use_json_schema=True) for it in functions], **options)


def activate_tool(fold: Fold) -> Callable[..., str]:
    """`activate_mcp_tools` as a function. A declaration would turn automatic calling off."""

    # The SDK declares it by its name, signature and docstring.
    def activate_mcp_tools(
        query: str | None = None,
        group: str | None = None,
        tools: list[str] | None = None,
        page: int | None = None,
    ) -> str:
        return fold.activate(query, group, tools, page)

    activate_mcp_tools.__doc__ = fold.tool["description"]
    return activate_mcp_tools
