// The scripted model, which enforces the providers' rules. See crates/toolfold-mock-model.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { after } from "node:test";
import type { Api } from "toolfold-agents";
import { variable } from "./catalog.ts";

export type Step = { say: string } | { calls: [string, object][] } | { stalled: Step } | { status: number };

export interface Exchange {
  body: object;
  complaint: string | null;
  /** The tools that the model sees. */
  shown: string[];
  toolTokens: number;
  /** Whether the request begins with the whole of the one before. */
  continues: boolean;
}

export interface Model {
  url: string;
  key: string;
  report(): Promise<Exchange[]>;
}

const program = spawn(variable("TOOLFOLD_MOCK_MODEL"), { stdio: ["pipe", "pipe", "inherit"] });
const answers = createInterface(program.stdout)[Symbol.asyncIterator]();
after(() => void program.stdin.end());

export async function startModel(api: Api, steps: Step[]): Promise<Model> {
  const { url, key } = await ask({ start: { api, steps } });
  return { url, key, report: () => ask({ report: url }) };
}

export const call = (name: string, input: object): Step => ({ calls: [[name, input]] });
export const activate = (input: object): Step => call("activate_mcp_tools", input);

async function ask(command: object) {
  program.stdin.write(`${JSON.stringify(command)}\n`);
  return JSON.parse((await answers.next()).value ?? assert.fail("the mock has ended"));
}
