from __future__ import annotations

import json
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Final, Literal, Self, TypedDict, Unpack, overload

from . import _http, _native
from ._error import ErrorKind, FoldError

if TYPE_CHECKING:
    import httpx
    import httpx2

ACTIVATE_TOOL: Final = "activate_mcp_tools"

Api = Literal["anthropic", "responses", "chat", "gemini"]

_RUST_NAMES = {"token_budget": "tokenBudget", "allow_unmatched": "allowUnmatched"}


class Tool(TypedDict):
    """A tool's definition, in the shape of MCP."""

    name: str
    description: str
    inputSchema: dict[str, Any]


class Group(TypedDict, total=False):
    """A group that the author describes."""

    summary: str
    keywords: Sequence[str]
    tools: Sequence[str]
    """Names or globs."""


class Options(TypedDict, total=False):
    """The keyword arguments of `Fold`, and of every adapter."""

    pin: Sequence[str] | None
    """Names or globs of the tools that are always shown."""
    groups: Mapping[str, Group | Sequence[str]] | None
    """The author's groups. Those of the other tools are derived."""
    allow_unmatched: bool | None
    """Lets a name or glob in `pin` or `groups` match no tool, for tools that vary."""
    saved: str | None
    """The text from `Fold.save`."""
    method: Literal["native", "append"] | None
    """`append` edits `tools` on every API, for servers and models that cannot defer a tool."""
    token_budget: int | None
    """About how many tokens of tools one activation loads."""


class Fold:
    """A set of tools, folded behind `activate_mcp_tools`.

    Declare all the tools and `tool` as usual, answer that tool's calls with `activate`, and send
    the requests through `http_client`. The activations in a transcript are the only state, so one
    fold serves any number of conversations and threads.

    `tools` is a list of definitions, or a dictionary from a group's name to such a list. A
    definition is in the shape of MCP or of a model API, as a dictionary or as an SDK's own object.
    """

    def __init__(
        self, tools: Iterable[object] | Mapping[str, object], **options: Unpack[Options]
    ) -> None:
        named = {_RUST_NAMES.get(key, key): value for key, value in options.items()}
        self.__setstate__((to_json(tools, "invalid"), to_json(named, "invalid")))

    def __getstate__(self) -> tuple[str, str]:
        tools, options = self._arguments
        return tools, to_json(json.loads(options) | {"saved": self.save()}, "invalid")

    def __setstate__(self, arguments: tuple[str, str]) -> None:
        self._arguments = arguments
        self._native = _native.Fold(*arguments)
        self._hook = _http.Hook(self._native)

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, _memo: object) -> Self:
        return self

    @property
    def tool(self) -> Tool:
        """`activate_mcp_tools`, whose description holds the advertisement."""
        tool: Tool = json.loads(self._native.tool())
        return tool

    def tool_for(self, api: Api) -> Any:
        """`tool` as an entry of an API's `tools`."""
        return json.loads(self._native.tool_for(api))

    @property
    def advertisement(self) -> str:
        """A line for each group."""
        return self._native.advertisement()

    @property
    def folded(self) -> list[str]:
        """The names of the tools that are not pinned."""
        return self._native.folded()

    def activate(
        self,
        /,
        query: str | None = None,
        group: str | None = None,
        tools: Sequence[str] | None = None,
        page: int | None = None,
        **others: object,
    ) -> str:
        """The result of a call to `tool`. Wrong arguments give a text that tells the model so."""
        arguments = {"query": query, "group": group, "tools": tools, "page": page, **others}
        return self._native.activate(to_json(arguments, "invalid"))

    def search(self, query: str, limit: int = 5) -> list[str]:
        """The names of the tools that fit best, the best first. Pinned tools are left out."""
        return self._native.search(query, limit)

    def save(self) -> str:
        """Text for the option `saved`, which keeps `tool` the same if tools or Toolfold change."""
        return self._native.save()

    @overload
    def rewrite(self, api: Api, body: str) -> str: ...
    @overload
    def rewrite(self, api: Api, body: bytes) -> bytes: ...
    @overload
    def rewrite(self, api: Api, body: Mapping[str, Any]) -> dict[str, Any]: ...
    def rewrite(self, api: Api, body: str | bytes | Mapping[str, Any]) -> object:
        """A request's body as the model should get it. The argument is not changed."""
        if isinstance(body, str):
            return self._native.rewrite(api, body)
        if isinstance(body, bytes | bytearray):
            try:
                return self._native.rewrite(api, body.decode()).encode()
            except UnicodeDecodeError as error:
                raise FoldError("cannot fold the request: it is not UTF-8", "body") from error
        rewritten: dict[str, Any] = json.loads(self._native.rewrite(api, to_json(body, "body")))
        return rewritten

    @overload
    def http_client(self, via: None = None) -> Any: ...
    @overload
    def http_client(self, via: httpx2.Client) -> httpx2.Client: ...
    @overload
    def http_client(self, via: httpx.Client) -> httpx.Client: ...
    def http_client(self, via: object = None) -> Any:
        """A client for an SDK, which rewrites model requests and sends everything through `via`.

        It is of the library of `via`, `httpx` or `httpx2`, or else of the one that the SDK uses.
        """
        return _http.client(self._hook, via)

    @overload
    def async_http_client(self, via: None = None) -> Any: ...
    @overload
    def async_http_client(self, via: httpx2.AsyncClient) -> httpx2.AsyncClient: ...
    @overload
    def async_http_client(self, via: httpx.AsyncClient) -> httpx.AsyncClient: ...
    def async_http_client(self, via: object = None) -> Any:
        """`http_client` for an asynchronous SDK."""
        return _http.async_client(self._hook, via)

    def transport(
        self,
        via: httpx.Client | httpx2.Client | None = None,
        async_via: httpx.AsyncClient | httpx2.AsyncClient | None = None,
    ) -> Any:
        """A transport for any client of `httpx` or `httpx2`, synchronous or not."""
        return _http.Transport(self._hook, via, async_via)


def warn_of_unmatched(sentences: Sequence[str]) -> None:
    """For an adapter that cannot tell a mistake from a tool that is only hidden for now."""
    if sentences:
        advice = "if that is as intended, pass allow_unmatched=True"
        warnings.warn(f"Toolfold: {'; '.join(sentences)}; {advice}", stacklevel=3)


def to_json(value: object, kind: ErrorKind) -> str:
    try:
        return json.dumps(value, separators=(",", ":"), default=_plain)
    except (TypeError, ValueError, RecursionError) as error:
        raise FoldError(f"the value cannot be written as JSON: {error}", kind) from error


def _plain(value: Any) -> object:
    if hasattr(value, "to_dict"):  # The objects of the openai and anthropic SDKs.
        return value.to_dict()
    if hasattr(value, "model_dump"):  # Those of mcp and google-genai.
        return value.model_dump(mode="json", by_alias=True, exclude_none=True)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Iterable) and not isinstance(value, bytes):
        return list(value)
    raise TypeError(f"it holds a {type(value).__name__}")
