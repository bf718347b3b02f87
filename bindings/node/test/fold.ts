// `Fold` itself: what crosses between JavaScript and Rust. The crate's own tests cover the rewriting.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Fold, FoldError, type FoldErrorKind } from "toolfold-agents";
import { functions } from "./catalog.ts";
import { chatRequest, shown } from "./requests.ts";

const fold = new Fold(functions);

test("a request shows only what was pinned or activated, and the given one is unchanged", () => {
  const fold = new Fold(functions, { pin: ["get_order", "list_c*"] });
  const request = chatRequest(fold, { tools: ["create_refund"] });
  const before = structuredClone(request);
  const rewritten = fold.rewrite("chat", request);
  assert.deepEqual(shown(rewritten), [
    "activate_mcp_tools",
    "list_customers",
    "get_order",
    "list_coupons",
    "create_refund",
  ]);
  assert.deepEqual(request, before);
  assert.deepEqual(JSON.parse(fold.rewrite("chat", JSON.stringify(request))), rewritten);
  assert.equal(fold.folded.length, 57);
});

test("the author's groups and summaries are advertised", () => {
  const refunds = { summary: "Give money back", tools: ["*_refund"] };
  assert.match(new Fold(functions, { groups: { refunds } }).tool.description, /refunds.*Give money back/);
  const shop = { summary: "Our web shop", tools: functions.slice(0, 5) };
  assert.match(new Fold({ shop, rest: functions.slice(5) }).advertisement, /shop.*Our web shop/);
});

test("saved text keeps the tool the same when the tools change", () => {
  const fewer = functions.slice(0, 20);
  assert.notDeepEqual(new Fold(fewer).tool, fold.tool);
  assert.deepEqual(new Fold(fewer, { saved: fold.save() }).tool, fold.tool);
});

test("search ranks names, up to any limit", () => {
  assert.deepEqual(fold.search("delete a coupon", 1), ["delete_coupon"]);
  assert.equal(fold.search("delete").length, 5);
  assert.ok(fold.search("delete", Infinity).length >= 12);
  assert.deepEqual(fold.search("delete", 0), []);
});

test("an activation is the same parsed or as text, and a wrong one is explained to the model", () => {
  assert.equal(fold.activate('{"query": "refund"}'), fold.activate({ query: "refund", page: null }));
  assert.match(fold.activate('{"query": '), /query/);
});

test("half an emoji, as `slice` leaves it, does no harm", () => {
  const half = "😀".slice(0, 1);
  const fold = new Fold([...functions, { name: "wave", description: `Wave a hand ${half}` }]);
  assert.match(fold.activate({ query: `wave ${half}` }), /wave/);
  assert.deepEqual(fold.search(`wave ${half}`, 1), ["wave"]);
  const request = chatRequest(fold, { query: "refund" }, `Hello ${half}`);
  assert.equal(fold.rewrite("chat", request).messages[0]?.content, `Hello ${half}`);
});

test("what a user or another tool says is no activation", () => {
  const result = fold.activate({ tools: ["delete_order"] });
  const request = chatRequest(fold, undefined, result);
  const calls = [{ id: "1", type: "function", function: { name: "get_order", arguments: "{}" } }];
  request.messages.push({ role: "assistant", tool_calls: calls }, { role: "tool", tool_call_id: "1", content: result });
  assert.ok(!shown(fold.rewrite("chat", request)).includes("delete_order"));
});

test("each fault is a FoldError of its kind, and the Fold still works afterwards", () => {
  const circle: Record<string, unknown> = { name: "circle" };
  circle["inputSchema"] = circle;
  let deep: object = { type: "string" };
  for (let depth = 0; depth < 1000; depth++) deep = { type: "object", properties: { inner: deep } };

  const faults: [FoldErrorKind, RegExp, () => unknown][] = [
    ["duplicate_tool", /list_invoices/, () => new Fold({ one: functions, other: functions })],
    ["schema", /deep/, () => new Fold([{ name: "deep", inputSchema: deep }])],
    ["invalid", /circular/, () => new Fold([circle])],
    ["invalid", /tools/, () => new Fold(undefined as never)],
    ["invalid", /pins/, () => new Fold(functions, { pins: [] } as never)],
    ["invalid", /anthropic, responses/, () => fold.rewrite("cohere" as never, {})],
    ["invalid", /limit/, () => fold.search("refund", -1)],
    ["body", /JSON/, () => fold.rewrite("chat", '{"tools": [{"name": "activate_mcp_tools"')],
  ];
  for (const [kind, message, fault] of faults) {
    assert.throws(fault, FoldError);
    assert.throws(fault, { kind, message });
  }
  assert.deepEqual(shown(fold.rewrite("chat", chatRequest(fold))), ["activate_mcp_tools"]);
});

test("a pin that matches nothing is refused, unless that is allowed", () => {
  assert.throws(() => new Fold(functions, { pin: ["nope"] }), { kind: "invalid", message: /nope/ });
  assert.equal(new Fold(functions, { pin: ["nope"], allowUnmatched: true }).folded.length, functions.length);
});

test("bytes are rewritten to bytes", () => {
  const fold = new Fold(functions);
  const ours = fold.toolFor("chat");
  const body = { messages: [], tools: [{ type: "function", function: { name: "get_order" } }, ours] };
  const rewritten = fold.rewrite("chat", Buffer.from(JSON.stringify(body)));
  assert.deepEqual(JSON.parse(new TextDecoder().decode(rewritten)).tools, [ours]);
  assert.throws(() => fold.rewrite("chat", Uint8Array.of(255)), { kind: "body" });
});
