// The tools of every test: an author's 60 functions, and an MCP server with 300.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

export interface Definition {
  name: string;
  description: string;
  inputSchema: { type: "object"; properties: Record<string, { type: "string" }>; required: string[] };
}

export const functions: Definition[] = JSON.parse(readCheckout("bindings/testing/functions.json"));
export const server = { command: variable("TOOLFOLD"), args: ["example-server"] };

export async function connect(): Promise<Client & AsyncDisposable> {
  const client = new Client({ name: "tests", version: "1" });
  await client.connect(new StdioClientTransport(server));
  return Object.assign(client, { [Symbol.asyncDispose]: () => client.close() });
}

export function readCheckout(path: string): string {
  return readFileSync(`${variable("TOOLFOLD_CHECKOUT")}/${path}`, "utf8");
}

export function variable(name: string): string {
  return process.env[name] ?? assert.fail(`${name} is not set: run scripts/test-bindings`);
}
