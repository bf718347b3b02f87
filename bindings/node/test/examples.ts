// Runs the examples of docs/typescript.md. test.sh puts each in examples/, named after its heading.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readdirSync } from "node:fs";
import { dirname } from "node:path";
import { test } from "node:test";
import { promisify } from "node:util";
import type { Api } from "toolfold-agents";
import { server } from "./catalog.ts";
import { call, startModel } from "./model.ts";

const EXAMPLES: Record<string, { api: Api; finder?: string; prefix?: string; anthropicPath?: string }> = {
  "vercel-ai-sdk.ts": { api: "anthropic", anthropicPath: "/v1" },
  "the-sdk-s-own-search.ts": { api: "chat", finder: "search_tools" },
  "anthropic-s-sdk.ts": { api: "anthropic" },
  "openai-s-sdk.ts": { api: "responses" },
  "openai-agents-sdk.ts": { api: "responses" },
  "langchain.ts": { api: "anthropic", prefix: "company_" },
  "your-own-loop.ts": { api: "chat" },
};

test("every example is run", () => {
  assert.deepEqual(readdirSync("examples").sort(), Object.keys(EXAMPLES).sort());
});

for (const [file, example] of Object.entries(EXAMPLES)) {
  test(`the example ${file} finds a tool and calls it`, async () => {
    const { api, finder = "activate_mcp_tools", prefix = "", anthropicPath = "" } = example;
    const { url, key, report } = await startModel(api, [
      call(finder, { query: "check the health of the cluster" }),
      call(`${prefix}cluster_check_health`, { environment: "staging" }),
      { say: "All is well." },
    ]);
    const env = {
      PATH: dirname(server.command),
      HOME: process.env["HOME"],
      ANTHROPIC_BASE_URL: url + anthropicPath,
      ANTHROPIC_API_KEY: key,
      OPENAI_BASE_URL: `${url}/v1`,
      OPENAI_API_KEY: key,
      OPENAI_AGENTS_DISABLE_TRACING: "1",
    };
    const { stdout } = await promisify(execFile)(process.execPath, [`examples/${file}`], { env });
    assert.match(stdout, /All is well\./);
    const [first, , last] = await report();
    assert.ok(first && first.shown.length <= 2, `${first?.shown.length} tools are shown`);
    assert.match(JSON.stringify(last?.body), /42\/42/);
  });
}
