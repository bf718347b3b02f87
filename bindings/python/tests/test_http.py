"""The hook in the HTTP client."""

import asyncio
import gzip
import json
import pickle
import sys
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import anthropic
import httpx
import httpx2
import openai
import pytest
from google import genai
from rig import APIS, FUNCTIONS, KEY, MODELS, Mock, activate, call, say

from toolfold import ACTIVATE_TOOL, Api, Fold, FoldError

FOLD = Fold(FUNCTIONS)
HEADERS = {
    "authorization": f"Bearer {KEY}",
    "x-goog-api-key": KEY,
    "anthropic-version": "2023-06-01",
}
PATHS = {
    "anthropic": "/v1/messages",
    "responses": "/v1/responses",
    "chat": "/v1/chat/completions",
    "gemini": f"/v1beta/models/{MODELS['gemini']}:streamGenerateContent?alt=sse",
}
# For requests that an in-process transport answers.
BASE = "http://127.0.0.1"


def first_request(api: Api) -> dict[str, Any]:
    """With one function and the activate tool."""
    ours = FOLD.tool_for(api)
    tools = [json.loads(json.dumps(ours).replace(ACTIVATE_TOOL, "get_invoice")), ours]
    if api == "gemini":
        return {"contents": [{"role": "user", "parts": [{"text": "Grüße"}]}], "tools": tools}
    history = {
        "input" if api == "responses" else "messages": [{"role": "user", "content": "Grüße"}]
    }
    limit = {"max_tokens": 100} if api == "anthropic" else {}
    return {"model": MODELS[api], **history, **limit, "tools": tools}


def recording(seen: list[httpx2.Request], response: httpx2.Response) -> httpx2.MockTransport:
    def answer(request: httpx2.Request) -> httpx2.Response:
        seen.append(request)
        return response

    return httpx2.MockTransport(answer)


@pytest.mark.parametrize("api", APIS)
def test_a_stream_is_read_while_the_model_still_writes(mock: Mock, api: Api) -> None:
    url = mock.start(api, *[{"stalled": say("EarlyLater")}] * 2)
    request: dict[str, Any] = {
        "json": first_request(api) | {"stream": True},
        "headers": HEADERS,
        "timeout": 30,
    }

    with (
        FOLD.http_client() as client,
        client.stream("POST", url + PATHS[api], **request) as response,
    ):
        assert any("Early" in line for line in response.iter_lines())

    async def read() -> bool:
        async with (
            FOLD.async_http_client() as client,
            client.stream("POST", url + PATHS[api], **request) as response,
        ):
            async for line in response.aiter_lines():
                if "Early" in line:
                    return True
        return False

    assert asyncio.run(read())
    assert [it.shown for it in mock.requests(url)] == [[ACTIVATE_TOOL]] * 2


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/v1/embeddings", json.dumps(first_request("chat"), indent=1).encode()),
        ("/v1/files", b"\xff\x00 no JSON"),
        ("/v1/chat/completions", b'{ "model": "gpt-4.1",  "messages": [] }'),
    ],
)
def test_other_requests_and_their_responses_pass_untouched(path: str, body: bytes) -> None:
    seen: list[httpx2.Request] = []
    packed = gzip.compress(b"answer")
    response = httpx2.Response(
        200, headers={"content-encoding": "gzip"}, stream=httpx2.ByteStream(packed)
    )
    client = FOLD.http_client(httpx2.Client(transport=recording(seen, response)))
    with client.stream("POST", BASE + path, content=body) as received:
        assert (b"".join(received.iter_raw()), received.headers["content-encoding"]) == (
            packed,
            "gzip",
        )
    assert (seen[0].content, seen[0].headers["content-length"]) == (body, str(len(body)))


def test_a_body_sent_in_pieces_gets_its_new_length() -> None:
    seen: list[httpx2.Request] = []
    client = FOLD.http_client(httpx2.Client(transport=recording(seen, httpx2.Response(200))))
    body = json.dumps(first_request("chat"), ensure_ascii=False).encode()
    client.post(BASE + PATHS["chat"], content=iter([body[:9], body[9:]]))
    assert json.loads(seen[0].content) == FOLD.rewrite("chat", first_request("chat"))
    assert seen[0].headers["content-length"] == str(len(seen[0].content))
    assert "transfer-encoding" not in seen[0].headers


def test_a_compressed_reply_loses_its_namespace_and_keeps_its_headers() -> None:
    item = {"type": "function_call", "call_id": "1", "name": "get_invoice", "arguments": "{}"}
    packed = gzip.compress(json.dumps({"output": [item | {"namespace": "get_invoice"}]}).encode())
    headers = {"content-encoding": "gzip", "content-length": str(len(packed)), "x-request-id": "7"}
    response = httpx2.Response(200, headers=headers, stream=httpx2.ByteStream(packed))
    client = FOLD.http_client(httpx2.Client(transport=recording([], response)))
    received = client.post(BASE + PATHS["responses"], json=first_request("responses"))
    assert (received.json(), dict(received.headers)) == ({"output": [item]}, {"x-request-id": "7"})
    assert response.is_closed


def test_the_authors_client_keeps_its_settings_and_is_closed_with_ours() -> None:
    seen: list[httpx2.Request] = []
    hooked: list[httpx2.Request] = []
    own = httpx2.Client(
        transport=recording(seen, httpx2.Response(200)),
        base_url=BASE,
        auth=("user", "dummy"),
        headers={"x-team": "shop"},
        params={"api-version": "1"},
        timeout=7,
        event_hooks={"request": [hooked.append]},
    )
    with FOLD.http_client(own) as client:
        client.post(PATHS["chat"], json=first_request("chat"))
    (request,) = seen
    assert hooked == seen
    assert request.url == f"{BASE}/v1/chat/completions?api-version=1"
    assert (request.headers["x-team"], request.extensions["timeout"]["read"]) == ("shop", 7)
    assert request.headers["authorization"].startswith("Basic ")
    assert b"get_invoice" not in request.content
    assert own.is_closed


def test_the_proxy_of_the_environment_is_used(mock: Mock, monkeypatch: pytest.MonkeyPatch) -> None:
    model, proxy = mock.start("chat"), mock.start("chat")
    monkeypatch.setenv("HTTP_PROXY", proxy)
    for client in (FOLD.http_client(), httpx2.Client(transport=FOLD.transport())):
        refusal = client.post(model + PATHS["chat"], json=first_request("chat")).json()
        # The stand-in for a proxy quotes what it was asked for.
        assert refusal["error"]["message"] == model + PATHS["chat"]
    assert mock.requests(model) == []


def test_a_retry_sends_the_same_request_and_a_refusal_keeps_its_type(mock: Mock) -> None:
    url = mock.start("responses", {"status": 429}, activate(query="invoice"), {"status": 403})
    client = openai.OpenAI(base_url=f"{url}/v1", api_key=KEY, http_client=FOLD.http_client())
    assert client.responses.create(**first_request("responses")).output[-1].name == ACTIVATE_TOOL
    with pytest.raises(openai.PermissionDeniedError, match="scripted failure"):
        client.responses.create(**first_request("responses"))
    first, second, _ = mock.requests(url)
    assert (first.body, first.shown) == (second.body, [ACTIVATE_TOOL])


def test_the_mock_lets_the_model_call_only_what_it_was_shown(mock: Mock) -> None:
    url = mock.start("chat", call("get_invoice"))
    response = FOLD.http_client().post(
        url + PATHS["chat"], json=first_request("chat"), headers=HEADERS
    )
    assert "was not shown" in response.text


def with_openai(url: str, body: dict[str, Any]) -> object:
    client = openai.OpenAI(base_url=f"{url}/v1", api_key=KEY, http_client=FOLD.http_client())
    return client.chat.completions.create(**body)


def with_anthropic(url: str, body: dict[str, Any]) -> object:
    return anthropic.Anthropic(
        base_url=url, api_key=KEY, http_client=FOLD.http_client()
    ).messages.create(**body)


def with_async_anthropic(url: str, body: dict[str, Any]) -> object:
    client = anthropic.AsyncAnthropic(
        base_url=url, api_key=KEY, http_client=FOLD.async_http_client()
    )
    return asyncio.run(client.messages.create(**body))


def with_google(url: str, body: dict[str, Any]) -> object:
    hook = genai.types.HttpOptions(base_url=url, httpx_client=FOLD.http_client())
    client = genai.Client(api_key=KEY, http_options=hook)
    return client.models.generate_content(
        model=MODELS["gemini"], contents="Hi", config={"tools": body["tools"]}
    )


@pytest.mark.parametrize(
    ("api", "send"),
    [
        ("chat", with_openai),
        ("anthropic", with_anthropic),
        ("anthropic", with_async_anthropic),
        ("gemini", with_google),
    ],
)
def test_our_error_reaches_the_author_as_itself_and_nothing_is_sent(
    mock: Mock, api: Api, send: Callable[[str, dict[str, Any]], object]
) -> None:
    url, body = mock.start(api), first_request(api)
    body["tools"].append(body["tools"][0])
    with pytest.raises(FoldError, match="get_invoice") as raised:
        send(url, body)
    assert pickle.loads(pickle.dumps(raised.value)).kind == "duplicate_tool"
    assert mock.requests(url) == []


def test_a_client_of_the_wrong_kind_is_refused_at_once() -> None:
    with pytest.raises(TypeError, match=r"httpx2\.AsyncClient"):
        FOLD.async_http_client(httpx2.Client())  # type: ignore[call-overload]


@pytest.mark.parametrize("library", [httpx, httpx2])
def test_either_library_is_hooked_by_a_client_or_a_transport(mock: Mock, library: Any) -> None:
    url = mock.start("responses", *[activate(query="invoice")] * 4)
    request = {"url": url + PATHS["responses"], "json": first_request("responses")}

    async def post(client: Any) -> Any:
        async with client:
            return await client.post(**request, headers=HEADERS)

    responses = []
    for client in [library.Client(transport=FOLD.transport()), FOLD.http_client(library.Client())]:
        with client:
            responses.append(client.post(**request, headers=HEADERS))
    for client in [
        library.AsyncClient(transport=FOLD.transport()),
        FOLD.async_http_client(library.AsyncClient()),
    ]:
        responses.append(asyncio.run(post(client)))
    for response in responses:
        assert isinstance(response, library.Response)
        assert response.json()["output"][-1]["call_id"].startswith("toolfold_")
    assert [it.shown for it in mock.requests(url)] == [[ACTIVATE_TOOL]] * 4


def test_the_default_client_is_of_the_library_of_the_sdk(monkeypatch: pytest.MonkeyPatch) -> None:
    assert isinstance(FOLD.http_client(), httpx2.Client)
    older = SimpleNamespace(DefaultHttpxClient=type("Older", (httpx.Client,), {}))
    monkeypatch.setitem(sys.modules, "anthropic", older)
    assert isinstance(FOLD.async_http_client(), httpx.AsyncClient)
