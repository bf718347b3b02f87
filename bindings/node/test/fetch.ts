// `fold.fetch`, over real HTTP.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { test, type TestContext } from "node:test";
import { gzipSync } from "node:zlib";
import { type Fetch, Fold } from "toolfold-agents";
import { functions } from "./catalog.ts";
import { chatRequest } from "./requests.ts";

const fold = new Fold(functions);
const body = JSON.stringify(chatRequest(fold, { query: "refund" }, "Grüße 😀"));
const bytes = new TextEncoder().encode(body);

test("every form of input and body is rewritten, with the right length and the caller's headers", async (t) => {
  const url = `${await serve(t, echo)}/v1/chat/completions`;
  const headers = { "content-length": String(bytes.length), "content-type": "application/json", "x-mine": "kept" };
  const post = { method: "POST", headers };
  const padded = new Uint8Array([0, ...bytes, 0]);
  const forms: Parameters<Fetch>[] = [
    [url, { ...post, body }],
    [new URL(url), { method: "post", headers: new Headers(headers), body: bytes }],
    [url, { method: "POST", headers: Object.entries(headers), body: bytes.buffer }],
    [url, { ...post, body: new DataView(padded.buffer, 1, bytes.length) }],
    [url, { method: "POST", headers: { "x-mine": "kept" }, body: new Blob([body], { type: "application/json" }) }],
    [url, { ...post, body: new Blob([body]).stream(), duplex: "half" }],
    [url, { ...post, body: Readable.from([bytes.subarray(0, 9), bytes.subarray(9)]), duplex: "half" }],
    [new Request(url, { ...post, body })],
    [new Request(url, { ...post, body: "replaced" }), { body }],
  ];
  const rewritten = fold.rewrite("chat", body);
  assert.notEqual(rewritten, body);
  for (const form of forms) {
    const response = await fold.fetch(...form);
    const length = String(Buffer.byteLength(rewritten));
    assert.deepEqual(await response.json(), { body: rewritten, length, type: "application/json", mine: "kept" });
  }
});

test("other requests, and their responses, pass as the very same objects", async () => {
  const response = new Response();
  let sent: unknown[] = [];
  const { fetch } = new Fold(functions, { fetch: async (...given) => ((sent = given), response) });
  const upload = new Request("http://127.0.0.1/v1/files", { method: "POST", body });
  const others: Parameters<Fetch>[] = [
    [upload],
    ["http://127.0.0.1/v1/embeddings", { method: "POST", body }],
    ["/relative"],
    ["http://127.0.0.1/v1/chat/completions", { method: "POST", body: '{"model": "gpt-5.6",  "messages": []}' }],
  ];
  for (const [input, init] of others) {
    assert.equal(await fetch(input, init), response);
    assert.ok(sent[0] === input && sent[1] === init);
  }
  assert.ok(!upload.bodyUsed);
});

test("a streamed body that needs no rewriting still arrives", async (t) => {
  const url = `${await serve(t, echo)}/v1/messages`;
  const body = '{"model": "claude",  "messages": []}';
  const response = await fold.fetch(new Request(url, { method: "POST", body }));
  assert.partialDeepStrictEqual(await response.json(), { body });
});

test("an abort ends the reading of a body", async () => {
  const controller = new AbortController();
  const init = { method: "POST", body: new ReadableStream(), duplex: "half", signal: controller.signal } as const;
  const { fetch } = new Fold(functions, { fetch: () => assert.fail("nothing is sent") });
  const response = fetch("http://127.0.0.1/v1/messages", init);
  controller.abort(new Error("enough"));
  await assert.rejects(response, { message: "enough" });
});

for (const ending of ["abort", "cancel"]) {
  test(`a filtered stream gives each event as it comes, and ${ending} hangs up`, async (t) => {
    const event = 'data: {"type":"response.created"}\n\n';
    const hungUp = Promise.withResolvers<void>();
    const url = await serve(t, (_, response) => {
      response.on("close", hungUp.resolve).writeHead(200, { "content-type": "text/event-stream" }).write(event);
    });
    const controller = new AbortController();
    const { signal } = controller;
    const response = await fold.fetch(new Request(`${url}/v1/responses`, { ...responsesRequest(), signal }));
    const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader() ?? assert.fail();
    assert.equal((await reader.read()).value, event);
    if (ending === "abort") {
      controller.abort();
      await assert.rejects(reader.read(), { name: "AbortError" });
    } else {
      await reader.cancel();
    }
    await hungUp.promise;
  });
}

test("a compressed reply is filtered, and keeps its status, address and other headers", async (t) => {
  const call = { type: "function_call", call_id: "call_1", name: "get_order", arguments: "{}" };
  const reply = gzipSync(JSON.stringify({ output: [{ ...call, namespace: "get_order" }] }));
  const headers = { "content-encoding": "gzip", "content-length": reply.length, "x-request-id": "7" };
  const url = `${await serve(t, (_, response) => response.writeHead(201, headers).end(reply))}/v1/responses`;
  const response = await fold.fetch(url, responsesRequest());
  assert.deepEqual(await response.json(), { output: [call] });
  assert.deepEqual([response.status, response.url], [201, url]);
  assert.deepEqual(
    Object.keys(headers).map((name) => response.headers.get(name)),
    [null, null, "7"],
  );
});

test("a request that cannot be folded is refused, and not sent", async () => {
  const { fetch } = new Fold(functions, { fetch: () => assert.fail("nothing is sent") });
  const signed = { authorization: "AWS4-HMAC-SHA256 Credential=dummy" };
  for (const init of [{ body: body.slice(0, -9) }, { body, headers: signed }]) {
    const response = await fetch("http://127.0.0.1/v1/chat/completions", { method: "POST", ...init });
    assert.equal(response.status, 400);
    assert.partialDeepStrictEqual(await response.json(), { error: { type: "toolfold_body" } });
  }
});

test("it can replace the global fetch", async (t) => {
  const url = `${await serve(t, echo)}/v1/chat/completions`;
  t.mock.method(globalThis, "fetch", new Fold(functions).fetch);
  const response = await fetch(url, { method: "POST", body });
  assert.partialDeepStrictEqual(await response.json(), { body: fold.rewrite("chat", body) });
});

function responsesRequest() {
  const tools = [fold.toolFor("responses"), { type: "function", name: "get_order", parameters: {} }];
  return { method: "POST", body: JSON.stringify({ model: "gpt-5.6", input: "Hello", tools }) };
}

async function echo(...[request, response]: Parameters<RequestListener>) {
  const { "content-length": length, "content-type": type, "x-mine": mine } = request.headers;
  response.end(JSON.stringify({ body: await text(request), length, type, mine }));
}

async function serve(t: TestContext, listener: RequestListener): Promise<string> {
  const server = createServer(listener).listen(0, "127.0.0.1");
  t.after(() => server.close().closeAllConnections());
  await once(server, "listening");
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}
