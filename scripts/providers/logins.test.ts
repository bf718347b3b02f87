// Hosts log in to a gateway with a client that was registered by hand, as docs/providers.md says.
import assert from "node:assert/strict";
import { type ChildProcess, spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { type TestContext, test } from "node:test";
import { stripVTControlCharacters } from "node:util";

import { type OAuthClientProvider, auth } from "@modelcontextprotocol/sdk/client/auth.js";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { OAuthTokens } from "@modelcontextprotocol/sdk/shared/auth.js";

import { CLIENT_ID, SHAPES, type Shape, startProvider } from "./provider.ts";

const TOOLFOLD = process.env.TOOLFOLD ?? "toolfold";
const HOSTS_BIN = process.env.HOSTS_BIN;

interface Host {
  program: string;
  redirectUri(port: number, url: string): string;
  /** The path of its config in the home folder, and the text. */
  config(url: string, port: number): [string, string];
  login: string[];
  /** The arguments that make it connect, and what it then prints. */
  check?: [string[], RegExp];
}

const HOSTS: Record<string, Host> = {
  "Claude Code": {
    program: "claude",
    redirectUri: (port) => `http://localhost:${port}/callback`,
    config: (url, callbackPort) => {
      const team = { type: "http", url, oauth: { clientId: CLIENT_ID, callbackPort } };
      return [".claude.json", JSON.stringify({ mcpServers: { team } })];
    },
    login: ["mcp", "login", "team"],
    check: [["mcp", "list"], /team.*Connected/],
  },
  Codex: {
    program: "codex",
    redirectUri(port, url) {
      const id = createHash("sha256").update(url).digest("base64url").slice(0, 12);
      return `http://127.0.0.1:${port}/callback/${id}`;
    },
    config: (url, port) => [
      ".codex/config.toml",
      `mcp_oauth_credentials_store = "file"
       [mcp_servers.team]
       url = "${url}"
       oauth = { client_id = "${CLIENT_ID}", callback_port = ${port} }`,
    ],
    login: ["mcp", "login", "team"],
  },
  opencode: {
    program: "opencode",
    redirectUri: (port) => `http://127.0.0.1:${port}/callback`,
    config(url, port) {
      const oauth = { clientId: CLIENT_ID, redirectUri: this.redirectUri(port, url) };
      const mcp = { team: { type: "remote", url, oauth } };
      return [".config/opencode/opencode.json", JSON.stringify({ mcp })];
    },
    login: ["mcp", "auth", "team"],
    check: [["mcp", "list"], /team.*connected/],
  },
};

async function freePort() {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

/** Resolves once the process has printed a match, and fails if it ends first. */
function printed(child: ChildProcess, pattern: RegExp) {
  return new Promise<string>((resolve, reject) => {
    let output = "";
    const take = (piece: Buffer) => {
      const match = stripVTControlCharacters((output += piece)).match(pattern);
      if (match) resolve(match[0].trim());
    };
    child.stdout?.on("data", take);
    child.stderr?.on("data", take);
    child.on("close", () => reject(new Error(output)));
  });
}

/** A provider and a gateway, and a way to run programs in a scratch home. */
async function company(t: TestContext, shape: Shape, redirectUri: (url: string) => string) {
  const home = mkdtempSync(join(tmpdir(), "toolfold-providers-"));
  const address = `127.0.0.1:${await freePort()}`;
  const url = `http://${address}/mcp`;
  const provider = await startProvider(shape, url, redirectUri(url));
  const children: ChildProcess[] = [];
  t.after(() => {
    children.forEach((child) => child.kill());
    provider.stop();
    rmSync(home, { recursive: true, force: true, maxRetries: 5 });
  });
  const save = (path: string, text: string) => {
    mkdirSync(dirname(join(home, path)), { recursive: true });
    writeFileSync(join(home, path), text);
  };
  const env = { HOME: home, TOOLFOLD_HOME: home, PATH: `${HOSTS_BIN ?? ""}:${process.env.PATH}`, BROWSER: "true" };
  const run = (program: string, args: string[]) => {
    children.push(spawn(program, args, { env, cwd: home }));
    return children[children.length - 1];
  };
  const server = { command: TOOLFOLD, args: ["example-server"] };
  const mapping = { profiles: { helpdesk: "support", finance: "billing" }, combineProfiles: true };
  const config = {
    mcpServers: { wiki: server, ledger: server, payroll: server },
    profiles: { support: { servers: ["wiki"] }, billing: { servers: ["ledger"] } },
    gateway: { url, oidc: { issuer: provider.issuer, ...shape.settings(url), ...mapping } },
  };
  save("config.json", JSON.stringify(config));
  await printed(run(TOOLFOLD, ["serve", "--http", address]), /listening/);
  return { url, provider, save, run };
}

/** Where the provider sends the browser that opens `page`. */
async function approve(page: string | URL) {
  const answer = await fetch(page, { redirect: "manual" });
  assert.equal(answer.status, 302, await answer.text());
  return new URL(answer.headers.get("location") ?? "");
}

function sdkLogin(redirectUrl: string, client_id?: string) {
  const kept: { tokens?: OAuthTokens; verifier: string; page: string | URL } = { verifier: "", page: "" };
  const authProvider: OAuthClientProvider = {
    redirectUrl,
    clientMetadata: { redirect_uris: [redirectUrl] },
    clientInformation: () => (client_id ? { client_id } : undefined),
    saveClientInformation: () => {},
    tokens: () => kept.tokens,
    saveTokens: (tokens) => void (kept.tokens = tokens),
    codeVerifier: () => kept.verifier,
    saveCodeVerifier: (verifier) => void (kept.verifier = verifier),
    redirectToAuthorization: (page) => void (kept.page = page),
  };
  return { kept, authProvider };
}

for (const [name, shape] of Object.entries(SHAPES)) {
  test(`${name}: the TypeScript SDK gets in with a client id, and not without`, async (t) => {
    const redirectUri = "http://127.0.0.1:1/callback";
    const { url: serverUrl } = await company(t, shape, () => redirectUri);
    await assert.rejects(auth(sdkLogin(redirectUri).authProvider, { serverUrl }), /registration/);

    const { kept, authProvider } = sdkLogin(redirectUri, CLIENT_ID);
    await auth(authProvider, { serverUrl });
    const authorizationCode = (await approve(kept.page)).searchParams.get("code") ?? "";
    await auth(authProvider, { serverUrl, authorizationCode });
    const client = new Client({ name: "test", version: "0" });
    await client.connect(new StreamableHTTPClientTransport(new URL(serverUrl), { authProvider }));
    const tools = JSON.stringify(await client.listTools());
    await client.close();
    assert.deepEqual(["wiki", "ledger", "payroll"].filter((it) => tools.includes(it)), ["wiki", "ledger"]);
  });

  for (const [title, host] of Object.entries(HOSTS)) {
    test(`${name}: ${title} logs in`, { skip: !HOSTS_BIN, timeout: 120_000 }, async (t) => {
      const port = await freePort();
      const { url, save, run } = await company(t, shape, (url) => host.redirectUri(port, url));
      save(...host.config(url, port));
      // Claude Code logs in only on a terminal.
      const login = run("script", ["-qec", [host.program, ...host.login].join(" "), "/dev/null"]);
      const ended = once(login, "close");
      await fetch(await approve(await printed(login, /http:\S+\/authorize\S+\s/)));
      assert.equal((await ended)[0], 0);
      if (host.check) await printed(run(host.program, host.check[0]), host.check[1]);
    });
  }
}

test("a Cognito token that was asked for without a resource is refused, with the reason", async (t) => {
  const { url, provider } = await company(t, SHAPES.Cognito, () => "");
  const answer = await fetch(url, { headers: { authorization: `Bearer ${provider.token(null)}` } });
  assert.equal(answer.status, 401);
  assert.match(await answer.text(), /no audience/);
});
