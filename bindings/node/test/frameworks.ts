// Each framework's own loop, on each API that it supports, with 60 functions and 300 MCP tools.

import assert from "node:assert/strict";
import { fork } from "node:child_process";
import { once } from "node:events";
import { after, test } from "node:test";
import type { Api } from "toolfold-agents";
import { type Outcome, takeTurn, type Turn } from "./agents/turn.ts";
import { activate, call, startModel } from "./model.ts";

const FRAMEWORKS: Record<string, { apis: Api[]; hasApprovals: boolean }> = {
  ai: { apis: ["anthropic", "responses", "chat", "gemini"], hasApprovals: true },
  anthropic: { apis: ["anthropic"], hasApprovals: false },
  openai: { apis: ["responses", "chat"], hasApprovals: false },
  "openai-agents": { apis: ["responses", "chat"], hasApprovals: true },
  langchain: { apis: ["anthropic", "responses", "chat"], hasApprovals: true },
};

const STEPS = [
  activate({ query: "create a refund" }),
  call("create_refund", { invoice: "7", reason: "late" }),
  activate({ query: "check the health of the cluster" }),
  call("cluster_check_health", { environment: "staging" }),
  { say: "Refunded, and healthy." },
  // The second turn uses what the first loaded, then loads more.
  call("create_refund", { invoice: "8", reason: "broken" }),
  activate({ tools: ["delete_invoice"] }),
  call("delete_invoice", { id: "8" }),
  { say: "Refunded again." },
];

const worker = fork(new URL("agents/worker.ts", import.meta.url), { execArgv: [] });
after(() => worker.disconnect());

for (const [framework, { apis, hasApprovals }] of Object.entries(FRAMEWORKS)) {
  for (const api of apis) {
    for (const stream of [false, true]) {
      const name = `${framework} on ${api}${stream ? ", streaming," : ""}`;
      test(`${name} activates, calls real tools, and goes on in another process`, async (t) => {
        const { url, key, report } = await startModel(api, STEPS);
        const settings = { api, url, key, stream };
        const first = await takeTurn(framework, { ...settings, history: [], prompt: "Refund invoice 7." });
        const history = first.history as never[];
        const second = await takeTurnElsewhere(framework, { ...settings, history, prompt: "Now invoice 8." });
        const requests = await report();

        assert.deepEqual(
          requests.map(({ complaint }) => complaint),
          STEPS.map(() => null),
        );
        assert.deepEqual([first.text, second.text], ["Refunded, and healthy.", "Refunded again."]);
        assert.deepEqual(
          [...first.ran, ...second.ran],
          [
            'create_refund {"invoice":"7","reason":"late"}',
            'create_refund {"invoice":"8","reason":"broken"}',
            // The user refuses this one, if they are asked.
            ...(hasApprovals ? [] : ['delete_invoice {"id":"8"}']),
          ],
        );
        if (hasApprovals) {
          assert.deepEqual(first.asked, ["create_refund", "cluster_check_health"]);
          assert.deepEqual(second.asked, ["create_refund", "delete_invoice"]);
        }

        const [opening, ...later] = requests;
        const last = later.at(-1);
        assert.ok(opening && last);
        assert.deepEqual(opening.shown, ["activate_mcp_tools"]);
        t.diagnostic(`${opening.toolTokens} tokens of tools at first`);
        assert.ok(opening.toolTokens <= 320, `${opening.toolTokens} tokens of tools`);
        assert.ok(last.shown.length < 30, `${last.shown.length} tools are shown`);
        const sent = JSON.stringify(last.body);
        assert.match(sent, /42\/42/, "the MCP server's answer reached the model");
        if (api !== "gemini") assert.equal("stream" in last.body && last.body.stream, stream);
        if (api === "anthropic") assert.match(sent, /"signature":"[^"]/);
        if (api === "gemini") assert.match(sent, /"thoughtSignature":"[^"]/);
        if (api === "anthropic" || api === "responses") {
          assert.deepEqual(
            later.map(({ continues }) => continues),
            later.map(() => true),
          );
        }
      });
    }
  }
}

async function takeTurnElsewhere(framework: string, turn: Turn): Promise<Outcome> {
  worker.send([framework, turn]);
  const [outcome] = await once(worker, "message");
  return outcome;
}
