// What the adapters do beyond the main path of frameworks.ts.

import assert from "node:assert/strict";
import { test } from "node:test";
import { anthropic } from "@ai-sdk/anthropic";
import { createMCPClient } from "@ai-sdk/mcp";
import { Experimental_StdioMCPTransport as Stdio } from "@ai-sdk/mcp/mcp-stdio";
import Anthropic from "@anthropic-ai/sdk";
import { tool as langchainTool } from "@langchain/core/tools";
import { MCPAdapter } from "@langchain/mcp-adapters";
import * as agents from "@openai/agents";
import { generateText, isStepCount, streamText, tool } from "ai";
import OpenAI from "openai";
import { zodFunction } from "openai/helpers/zod";
import { type Api, type Fetch, Fold } from "toolfold-agents";
import { foldTools, searchTools } from "toolfold-agents/ai";
import * as forLangchain from "toolfold-agents/langchain";
import { foldChatTools, mcpChatTools, type McpClient, mcpResponsesTools } from "toolfold-agents/openai";
import * as forAgents from "toolfold-agents/openai-agents";
import { z } from "zod";
import { modelFor, toolSet } from "./agents/ai.ts";
import * as langchain from "./agents/langchain.ts";
import { MODELS, User } from "./agents/turn.ts";
import { functions, server } from "./catalog.ts";
import { activate, call, startModel } from "./model.ts";

const APIS: Api[] = ["anthropic", "responses", "chat", "gemini"];
const prompt = "Hello";
const stopWhen = isStepCount(5);
const getTime = tool({ description: "Tell the time.", inputSchema: z.object({ zone: z.string() }), execute: () => 12 });

for (const api of APIS) {
  test(`on ${api}, a stream is read before it ends, and a retried request is the same`, async () => {
    const model = await startModel(api, [{ status: 429 }, { stalled: { say: "Still going" } }]);
    const { tools, fetch } = await foldTools(toolSet(new User()));
    const controller = new AbortController();
    const result = streamText({
      model: modelFor({ api, ...model }, fetch),
      tools,
      prompt,
      abortSignal: controller.signal,
    });
    let text = "";
    for await (const piece of result.textStream) {
      text += piece;
      controller.abort();
    }
    assert.match(text, /^S/);
    const [refused, retried] = await model.report();
    assert.deepEqual(retried?.body, refused?.body);
  });

  test(`on ${api}, pins and summaries reach the model, and a group is loaded whole`, async () => {
    const user = new User();
    const model = await startModel(api, [
      activate({ group: "returns" }),
      call("get_refund", { id: "1" }),
      { say: "Done." },
    ]);
    const { tools, fetch } = await foldTools(
      { clock: { getTime }, shop: { summary: "Our web shop", tools: toolSet(user) } },
      { pin: ["getTime"], groups: { returns: { summary: "Give money back", tools: ["*_refund", "list_refunds"] } } },
    );
    tools.getTime satisfies typeof getTime;
    await generateText({ model: modelFor({ api, ...model }, fetch), tools, prompt, stopWhen });
    const [first, second] = await model.report();
    assert.deepEqual(first?.shown, ["activate_mcp_tools", "getTime"]);
    assert.match(JSON.stringify(first.body), /Give money back/);
    assert.match(JSON.stringify(first.body), /Our web shop/);
    assert.equal(second?.shown.filter((name) => name.includes("refund")).length, 5);
    assert.deepEqual(user.ran, ['get_refund {"id":"1"}']);
  });
}

test("the AI SDK's own search uses our ranking and advertisement", async () => {
  const user = new User();
  const steps = [
    call("search_tools", { query: "remove a coupon" }),
    call("delete_coupon", { id: "1" }),
    { say: "Done." },
  ];
  const model = await startModel("chat", steps);
  const tools = await searchTools({ ...toolSet(user), getTime }, { pin: ["get?ime"], maxResults: 1 });
  await generateText({ model: modelFor({ api: "chat", ...model }, fetch), tools, prompt, stopWhen });
  const [first, second] = await model.report();
  assert.deepEqual(first?.shown, ["search_tools", "getTime"]);
  assert.match(JSON.stringify(first.body), /coupon/);
  assert.deepEqual(second?.shown, ["search_tools", "delete_coupon", "getTime"]);
  assert.deepEqual(user.ran, ['delete_coupon {"id":"1"}']);
});

test("the AI SDK's tool sets are refused if a tool would go missing", async () => {
  await assert.rejects(foldTools({ one: { getTime }, other: { getTime } }), { kind: "duplicate_tool" });
  await assert.rejects(foldTools({ activate_mcp_tools: getTime }), { kind: "duplicate_tool" });
  await assert.rejects(searchTools({ search_tools: getTime }), { kind: "duplicate_tool" });
  await assert.rejects(foldTools({ getTime: { ...getTime, deferLoading: true } }), {
    message: /getTime.*deferLoading/,
  });
  await assert.rejects(foldTools({ getTime, shop: { getTime } } as never), { message: /getTime.*not a tool set/ });
});

test("a provider's own tool is kept, and not folded", async () => {
  const web_search = anthropic.tools.webSearch_20250305();
  const { tools, fold } = await foldTools({ getTime, web_search });
  assert.equal(tools.web_search, web_search);
  assert.deepEqual(fold.folded, ["getTime"]);
});

test("each SDK reports a refused request at once, with our message", async () => {
  let tries = 0;
  const fold = new Fold(functions, { fetch: () => assert.fail("nothing is sent") });
  const fetch: Fetch = (url, init) => (tries++, fold.fetch(url, { ...init, body: '{"tools": activate_mcp_tools' }));
  const place = { url: "http://127.0.0.1", key: "dummy", stream: false };
  const client = { baseURL: place.url, apiKey: place.key, fetch };
  const requests = [
    () => new Anthropic(client).messages.create({ model: MODELS.anthropic, max_tokens: 1, messages: [] }),
    () => new OpenAI(client).responses.create({ model: MODELS.responses, input: prompt }),
    () => langchain.modelFor({ api: "chat", ...place }, fetch).invoke(prompt),
    ...APIS.map((api) => () => generateText({ model: modelFor({ api, ...place }, fetch), prompt })),
  ];
  for (const request of requests) await assert.rejects(request, { message: /Toolfold did not send.*JSON/ });
  assert.equal(tries, requests.length);
});

test("Chat's tools are known by the names that its runner gives them", () => {
  const { fold } = foldChatTools([
    zodFunction({ name: "typed", parameters: z.object({}), function: () => "" }),
    { type: "function", function: { function: function unnamed() {}, description: "", parameters: {} } },
  ]);
  assert.deepEqual(fold.folded.toSorted(), ["typed", "unnamed"]);
});

test("MCP tools for OpenAI's SDK come from every page, and keep their real names and whole results", async () => {
  const inputSchema = { type: "object" };
  const image = { type: "image", mimeType: "image/png", data: "AAAA" };
  const client: McpClient = {
    listTools: async (params) =>
      params
        ? { tools: [{ name: "files.read", inputSchema }] }
        : { tools: [{ name: "shoot", inputSchema }], nextCursor: "2" },
    callTool: async ({ name }) =>
      name === "shoot" ? { content: [image] } : { content: [], structuredContent: { name }, isError: true },
  };
  const [shoot, read] = await mcpResponsesTools(client);
  assert.deepEqual(await shoot?.execute({}), [{ type: "input_image", image_url: "data:image/png;base64,AAAA" }]);
  assert.equal(read?.tool.name, "files_read");
  const results = (await mcpChatTools(client)).map((tool) => tool.function.function({}, undefined as never, undefined));
  assert.deepEqual(await Promise.all(results), [
    "[The tool gave image/png, which cannot be shown here.]",
    'The tool failed.\n{"name":"files.read"}',
  ]);
});

test("an MCP server that repeats a page is refused", async () => {
  const client: McpClient = { listTools: async () => ({ tools: [], nextCursor: "1" }), callTool: async () => ({}) };
  await assert.rejects(mcpChatTools(client), { kind: "invalid", message: /never ends/ });
});

test("the author's function is advertised apart from an MCP server in the same list", async () => {
  const client = await createMCPClient({ transport: new Stdio(server) });
  const adapter = new MCPAdapter({ servers: { company: server } });
  const bare: McpClient = { listTools: async () => ({ tools: [...functions] }), callTool: async () => ({}) };
  try {
    const own = { name: "getTime", description: "Tell the time." };
    const folded = [
      await foldTools({ getTime, ...(await client.tools()) }),
      forLangchain.foldTools([
        langchainTool(() => 12, { ...own, schema: z.object({}) }),
        ...Object.values(await adapter.listToolsets()).flat(),
      ]),
      foldChatTools([{ type: "function", function: own }, ...(await mcpChatTools(bare))]),
    ];
    for (const { fold } of folded) assert.match(fold.advertisement, /^server: .*\ntools: [^\n]*time[^\n]*$/s);
  } finally {
    await Promise.all([client.close(), adapter.close()]);
  }
});

test("the model is told of a tool that it loads but that is not active", async () => {
  const model = await startModel("anthropic", [activate({ tools: ["get_refund"] }), { say: "I cannot." }]);
  const { tools, fetch } = await foldTools({ ...toolSet(new User()), getTime });
  await generateText({
    model: modelFor({ api: "anthropic", ...model }, fetch),
    tools,
    activeTools: ["activate_mcp_tools", "getTime"],
    prompt,
    stopWhen,
  });
  assert.match(JSON.stringify((await model.report())[1]?.body), /do not call: get_refund/);
});

test("an activation is never the final output of an OpenAI agent", async () => {
  agents.setTracingDisabled(true);
  const { url, key } = await startModel("responses", [activate({ query: "time" }), call("getTime", {})]);
  const { tools, fetch } = forAgents.foldTools([
    agents.tool({ name: "getTime", description: "Tell the time.", parameters: z.object({}), execute: () => "Noon" }),
  ]);
  const client = new OpenAI({ baseURL: `${url}/v1`, apiKey: key, fetch });
  const model = new agents.OpenAIResponsesModel(client, MODELS.responses);
  const run = (toolUseBehavior: agents.ToolUseBehavior) =>
    agents.run(new agents.Agent({ name: "clock", model, tools, toolUseBehavior }), prompt);
  await assert.rejects(run("stop_on_first_tool"), { message: /use stopOnFirstTool/ });
  assert.equal((await run(forAgents.stopOnFirstTool)).finalOutput, "Noon");
});
