"""The hook in an SDK's HTTP client."""

import sys
from collections.abc import AsyncIterator, Callable, Iterator
from typing import Any

import httpx2

from ._error import FoldError
from ._native import Fold, ReplyFilter

# Gives the fold of the request that is being sent, if it has one.
FoldSource = Callable[[], Fold | None]

# The defaults of the openai and anthropic SDKs. Those of httpx2 would give a model five seconds.
_TIMEOUT = httpx2.Timeout(600, connect=5)
_LIMITS = httpx2.Limits(max_connections=1000, max_keepalive_connections=100)


class Transport(httpx2.BaseTransport, httpx2.AsyncBaseTransport):
    """Rewrites the requests of the model APIs, and passes all others on as they are.

    It sends through a whole client, since a client that is given a transport ignores the proxies
    of the environment. Closing it closes that client.
    """

    def __init__(
        self,
        source: FoldSource,
        via: httpx2.Client | None = None,
        async_via: httpx2.AsyncClient | None = None,
    ) -> None:
        for given, expected in [(via, httpx2.Client), (async_via, httpx2.AsyncClient)]:
            if given is not None and not isinstance(given, expected):
                raise TypeError(f"expected an httpx2.{expected.__name__}, but got {type(given)}")
        self._source = source
        # A missing client is made on first use, since loading the certificates takes a while.
        self._via = via
        self._async_via = async_via

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        fold = self._fold_of(request)
        outcome, reply_filter = (
            _intercept(fold, request, request.read()) if fold else (request, None)
        )
        if isinstance(outcome, httpx2.Response):
            return outcome
        via = self._via = self._via or httpx2.Client(limits=_LIMITS)
        return _filtered(via.send(outcome, stream=True), reply_filter)

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        fold = self._fold_of(request)
        outcome, reply_filter = (
            _intercept(fold, request, await request.aread()) if fold else (request, None)
        )
        if isinstance(outcome, httpx2.Response):
            return outcome
        via = self._async_via = self._async_via or httpx2.AsyncClient(limits=_LIMITS)
        return _filtered(await via.send(outcome, stream=True), reply_filter)

    def close(self) -> None:
        if self._via:
            self._via.close()

    async def aclose(self) -> None:
        if self._async_via:
            await self._async_via.aclose()

    def _fold_of(self, request: httpx2.Request) -> Fold | None:
        return self._source() if Fold.handles(request.method, str(request.url)) else None


class _FilteredStream(httpx2.SyncByteStream, httpx2.AsyncByteStream):
    def __init__(self, response: httpx2.Response, reply_filter: ReplyFilter) -> None:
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


def client(source: FoldSource, via: httpx2.Client | None) -> httpx2.Client:
    return httpx2.Client(transport=Transport(source, via=via), **_settings(via))


def async_client(source: FoldSource, via: httpx2.AsyncClient | None) -> httpx2.AsyncClient:
    return httpx2.AsyncClient(transport=Transport(source, async_via=via), **_settings(via))


def _settings(via: httpx2.Client | httpx2.AsyncClient | None) -> dict[str, Any]:
    """What a client applies when it builds a request. The rest, `via` applies when it sends."""
    if via is None:
        return {"timeout": _TIMEOUT, "follow_redirects": True}
    return {
        name: getattr(via, name) for name in ["base_url", "cookies", "headers", "params", "timeout"]
    }


def _intercept(
    fold: Fold, request: httpx2.Request, body: bytes
) -> tuple[httpx2.Request | httpx2.Response, ReplyFilter | None]:
    """The request to send, or a refusal that its SDK knows how to recover from."""
    authorization = request.headers.get("authorization", "")
    try:
        refusal, rewritten, reply_filter = fold.intercept(
            request.method, str(request.url), authorization, body
        )
    except FoldError as error:
        raise _unretried(error) from None
    if refusal is not None:
        return httpx2.Response(
            400, headers={"content-type": "application/json"}, text=refusal
        ), None
    if rewritten is None:
        return request, reply_filter
    headers = _without(request.headers, "content-length", "transfer-encoding")
    request = httpx2.Request(
        request.method,
        request.url,
        headers=headers,
        content=rewritten,
        extensions=request.extensions,
    )
    return request, reply_filter


def _unretried(error: FoldError) -> FoldError:
    """The anthropic SDK takes any exception but its own for a failed connection, and retries."""
    if (anthropic := sys.modules.get("anthropic")) is None:
        return error
    members = {"__module__": "toolfold", "__reduce__": lambda self: (FoldError, self.args)}
    both: FoldError = type("FoldError", (FoldError, anthropic.AnthropicError), members)(*error.args)
    return both


def _filtered(response: httpx2.Response, reply_filter: ReplyFilter | None) -> httpx2.Response:
    if reply_filter is None or not response.is_success:
        return response
    return httpx2.Response(
        response.status_code,
        headers=_without(response.headers, "content-length", "content-encoding"),
        stream=_FilteredStream(response, reply_filter),
        extensions=response.extensions,
    )


def _without(headers: httpx2.Headers, *names: str) -> httpx2.Headers:
    kept = headers.copy()
    for name in names:
        kept.pop(name, None)
    return kept
