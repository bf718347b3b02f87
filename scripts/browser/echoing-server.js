// An MCP server that puts its one argument wherever a server can put text.

import { createInterface } from "node:readline";

const text = process.argv[2];
const tools = [text, "plain"].map((name) => ({ name, description: text, inputSchema: { type: "object" } }));
/** @type {Record<string, object>} */
const results = {
  initialize: {
    protocolVersion: "2025-11-25",
    capabilities: { tools: {} },
    serverInfo: { name: text, version: "0", description: text },
    instructions: text,
  },
  "tools/list": { tools, toolSummaries: { [text]: { summary: text, tools: [text, "plain"] } } },
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method } = JSON.parse(line);
  const outcome = method in results ? { result: results[method] } : { error: { code: -32601, message: text } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...outcome }));
}
