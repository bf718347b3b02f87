"""The hook in an SDK's HTTP client."""

from __future__ import annotations

import functools
import sys
from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import dataclass
from types import ModuleType
from typing import TYPE_CHECKING, Any, Self

from ._error import FoldError
from ._httpx import default_library, library_of
from ._native import Fold, ReplyFilter

if TYPE_CHECKING:
    # These stand for the classes of either library.
    from httpx2 import AsyncClient, Client, Headers, Request, Response

# Gives the fold of the request that is being sent, if it has one.
FoldSource = Callable[[], Fold | None]


@dataclass
class Hook:
    """The source for a fold's clients, which an adapter can point at that fold's successor."""

    fold: Fold

    def __call__(self) -> Fold:
        return self.fold

    def __deepcopy__(self, _memo: object) -> Self:
        return self


class Transport:
    """Rewrites the requests of the model APIs, and passes all others on as they are.

    It sends through a whole client, since a client that is given a transport ignores the proxies
    of the environment. Closing it closes that client.
    """

    def __init__(self, source: FoldSource, via: object = None, async_via: object = None) -> None:
        self._source = source
        self._via: Client | None = _checked(via, "Client")
        self._async_via: AsyncClient | None = _checked(async_via, "AsyncClient")

    def handle_request(self, request: Request) -> Response:
        fold = self._fold_of(request)
        request, refusal, reply_filter = (
            _intercept(fold, request, request.read()) if fold else (request, None, None)
        )
        if refusal is not None:
            return refusal
        via = self._via = _sender(self._via, "Client", request)
        return _filtered(via.send(request, stream=True), reply_filter)

    async def handle_async_request(self, request: Request) -> Response:
        fold = self._fold_of(request)
        request, refusal, reply_filter = (
            _intercept(fold, request, await request.aread()) if fold else (request, None, None)
        )
        if refusal is not None:
            return refusal
        via = self._async_via = _sender(self._async_via, "AsyncClient", request)
        return _filtered(await via.send(request, stream=True), reply_filter)

    def close(self) -> None:
        if self._via:
            self._via.close()

    async def aclose(self) -> None:
        if self._async_via:
            await self._async_via.aclose()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_exception: object) -> None:
        await self.aclose()

    def _fold_of(self, request: Request) -> Fold | None:
        return self._source() if Fold.handles(request.method, str(request.url)) else None


class _FilteredStream:
    def __init__(self, response: Response, reply_filter: ReplyFilter) -> None:
        self._response = response
        self._filter = reply_filter

    def __iter__(self) -> Iterator[bytes]:
        yield from map(self._filter.push, self._response.iter_bytes())
        yield self._filter.finish()

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for chunk in self._response.aiter_bytes():
            yield self._filter.push(chunk)
        yield self._filter.finish()

    def close(self) -> None:
        self._response.close()

    async def aclose(self) -> None:
        await self._response.aclose()


def client(source: FoldSource, via: object) -> Any:
    transport = Transport(source, via=via)
    return _library(via).Client(transport=transport, **_settings(via))


def async_client(source: FoldSource, via: object) -> Any:
    transport = Transport(source, async_via=via)
    return _library(via).AsyncClient(transport=transport, **_settings(via))


def _settings(via: object) -> dict[str, Any]:
    """What a client applies when it builds a request. The rest, `via` applies when it sends."""
    if via is None:
        # That of the openai and anthropic SDKs. The library's own would give a model five seconds.
        return {"timeout": default_library().Timeout(600, connect=5), "follow_redirects": True}
    return {
        name: getattr(via, name) for name in ["base_url", "cookies", "headers", "params", "timeout"]
    }


def _library(value: object) -> ModuleType:
    return library_of(type(value)) or default_library()


def _checked(via: object, kind: str) -> Any:
    if via is not None and not isinstance(via, getattr(_library(via), kind)):
        raise TypeError(f"expected an httpx.{kind} or an httpx2.{kind}, but got {type(via)}")
    return via


def _sender(via: object, kind: str, request: Request) -> Any:
    """A missing client is made on first use, since loading the certificates takes a while."""
    library = _library(request)
    if via is None:
        # Those of the openai and anthropic SDKs.
        limits = library.Limits(max_connections=1000, max_keepalive_connections=100)
        return getattr(library, kind)(limits=limits)
    if _library(via) is not library:
        raise TypeError(f"a request of {library.__name__} cannot be sent through {type(via)}")
    return via


def _intercept(
    fold: Fold, request: Request, body: bytes
) -> tuple[Request, Response | None, ReplyFilter | None]:
    """The request to send, unless there is a refusal, which its SDK knows how to recover from."""
    authorization = request.headers.get("authorization", "")
    try:
        refusal, rewritten, reply_filter = fold.intercept(
            request.method, str(request.url), authorization, body
        )
    except FoldError as error:
        raise _unretried(error) from None
    if refusal is not None:
        as_json = {"content-type": "application/json"}
        return request, _library(request).Response(400, headers=as_json, text=refusal), None
    if rewritten is None:
        return request, None, reply_filter
    headers = _without(request.headers, "content-length", "transfer-encoding")
    request = type(request)(
        request.method,
        request.url,
        headers=headers,
        content=rewritten,
        extensions=request.extensions,
    )
    return request, None, reply_filter


def _unretried(error: FoldError) -> FoldError:
    """The anthropic SDK takes any exception but its own for a failed connection, and retries."""
    if (anthropic := sys.modules.get("anthropic")) is None:
        return error
    members = {"__module__": "toolfold", "__reduce__": lambda self: (FoldError, self.args)}
    both: FoldError = type("FoldError", (FoldError, anthropic.AnthropicError), members)(*error.args)
    return both


def _filtered(response: Response, reply_filter: ReplyFilter | None) -> Response:
    if reply_filter is None or not response.is_success:
        return response
    return type(response)(
        response.status_code,
        headers=_without(response.headers, "content-length", "content-encoding"),
        stream=_stream_class(_library(response))(response, reply_filter),
        extensions=response.extensions,
    )


@functools.cache
def _stream_class(library: ModuleType) -> Any:
    """A client accepts only a stream that derives from its own library's."""
    bases = (_FilteredStream, library.SyncByteStream, library.AsyncByteStream)
    return type("FilteredStream", bases, {})


def _without(headers: Headers, *names: str) -> Headers:
    kept = headers.copy()
    for name in names:
        kept.pop(name, None)
    return kept
