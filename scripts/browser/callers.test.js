// Two callers act as themselves in a real Gitea, through three replicas. `scripts/test-callers` runs this.
// Each test goes on from where the last one ended.

import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { after, test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { chromium } from "playwright-core";
import { PASSWORD, freePort, installToolfold, startGitea, startNginx, startRedis, stopAll } from "./daemons.js";

/** @typedef {import("playwright-core").Page} Page */

const USERS = ["ada", "bo"];
const TOKEN_SECONDS = 60;
const MARKUP = `<img src=x onerror="document.title='ran'"><script>document.title='ran'</script>`;

// Gitea goes by another name than the gateway, so that the browser takes them for two sites.
const [giteaPort, port] = [await freePort(), await freePort()];
const [gitea, gateway] = [`http://localhost:${giteaPort}`, `http://127.0.0.1:${port}/tools`];
const giteaLog = await startGitea({ port: giteaPort, users: USERS, tokenSeconds: TOKEN_SECONDS });
await askGitea("/user/repos", { name: "shop" });
const application = await askGitea("/user/applications/oauth2", {
  name: "Toolfold",
  confidential_client: true,
  redirect_uris: [`${gateway}/logins/callback/gitea`],
});

const redis = await startRedis();
const oauth = { issuer: gitea, clientId: application.client_id, clientSecret: application.client_secret };
const config = {
  store: redis.url,
  gateway: { url: `${gateway}/mcp`, secret: randomBytes(32).toString("hex") },
  mcpServers: { gitea: { openapi: `${gitea}/swagger.v1.json`, baseUrl: `${gitea}/api/v1`, oauth } },
};
const operator = installToolfold("operator", config);
const tokens = Object.fromEntries(USERS.map((user) => [user, operator.run("token", "new", user)]));
operator.run("sync");
const replicas = await Promise.all([1, 2, 3].map((number) => installToolfold(`replica-${number}`, config).serve()));
await startNginx({ port, prefix: "/tools", replicas });
const browser = await chromium.launch({ executablePath: process.env.CHROMIUM });
after(async () => {
  await browser.close();
  await stopAll();
});

/** @type {Record<string, Page>} */
const pages = {};
/** What the browser has objected to on the gateway's pages. @type {string[]} */
const faults = [];

test("a link that is sent to someone else connects nobody", async () => {
  const page = await signIn("bo", await linkFor("ada"));
  assert.match(await page.getByRole("alert").innerText(), /made for someone else/);
  assert.equal(await page.getByRole("button", { name: /Connect/ }).count(), 0);
  await screenshot(page, "foreign-link");
});

test("a provider's words stay text", async () => {
  const page = await signIn("ada", await linkFor("ada"));
  const asking = page.waitForRequest(`${gitea}/login/oauth/authorize*`);
  await page.getByRole("button", { name: "Connect gitea" }).click();
  const state = new URL((await asking).url()).searchParams.get("state") ?? "";
  await page.waitForURL(`${gitea}/user/login*`);
  await page.goto(`${gateway}/logins/callback/gitea?${new URLSearchParams({ state, error: "access_denied", error_description: MARKUP })}`);
  assert.ok((await page.getByRole("alert").innerText()).includes(MARKUP));
  assert.equal(await page.locator("img, script").count(), 0);
  await screenshot(page, "declined");
});

test("two callers log in, and each creates an issue that Gitea shows under their own name", async () => {
  for (const user of USERS) {
    const page = (pages[user] = await signIn(user, await linkFor(user)));
    await screenshot(page, "connect");
    await page.getByRole("button", { name: "Connect gitea" }).click();
    await page.locator("#user_name").fill(user);
    await page.locator("#password").fill(PASSWORD);
    await page.locator("#password").press("Enter");
    await page.getByRole("button", { name: "Authorize Application" }).click();
    assert.match(await page.getByRole("status").innerText(), /gitea is connected/);
    await screenshot(page, "connected");
    const body = { title: `From ${user}` };
    const result = await call(user, "issueCreateIssue", { owner: "ada", repo: "shop", body });
    assert.ok(!result.isError, result.text);
  }
  /** @type {{ title: string, user: { login: string } }[]} */
  const issues = await askGitea("/repos/ada/shop/issues");
  assert.deepEqual(issues.map((it) => `${it.title} by ${it.user.login}`).sort(), ["From ada by ada", "From bo by bo"]);
  assert.deepEqual(faults, []);
});

test("each caller's token is renewed once, under concurrent calls on every replica", async () => {
  const grants = () => giteaLog().match(/completed POST \/login\/oauth\/access_token/g)?.length ?? 0;
  await setTimeout((TOKEN_SECONDS + 1) * 1000);
  const before = grants();
  const calls = USERS.flatMap((user) => replicas.flatMap((replica) => Array.from({ length: 10 }, () => ({ user, replica }))));
  await Promise.all(
    calls.map(async ({ user, replica }) => {
      const { text } = await call(user, "userGetCurrent", {}, `http://${replica}`);
      assert.match(text, new RegExp(`"login": ?"${user}"`));
    }),
  );
  // Gitea writes its log a moment after it has answered.
  await setTimeout(1000);
  assert.equal(grants() - before, USERS.length);
});

test("Redis holds no token and no secret, and never has", () => {
  const dump = redis.dump();
  assert.match(dump, /toolfold:1:\S*logins/);
  // Gitea's access and refresh tokens are JWTs, which all begin so.
  for (const secret of ["eyJhbGciOi", application.client_secret, config.gateway.secret, ...Object.values(tokens)]) {
    assert.ok(!dump.includes(secret), `Redis holds ${secret}`);
  }
});

test("disconnecting ends one caller's login, and revoking a token ends the other's", async () => {
  await pages.bo.getByRole("button", { name: "Disconnect gitea" }).click();
  await pages.bo.getByText("Not connected").waitFor();
  await linkFor("bo");
  assert.ok(!(await call("ada", "userGetCurrent", {})).isError);

  operator.run("token", "revoke", "ada");
  tokens.ada = operator.run("token", "new", "ada");
  await setTimeout(3000);
  await linkFor("ada");
  await pages.ada.reload();
  assert.equal(await pages.ada.getByRole("heading").innerText(), "Sign in");
});

/** A browser of the user's own, in which they have opened `link` and entered their token.
 * @type {(user: string, link: string) => Promise<Page>} */
async function signIn(user, link) {
  const page = await browser.newPage({ viewport: { width: 760, height: 520 } });
  page.on("console", (message) => {
    if (page.url().startsWith(gateway) && /Content Security Policy/.test(message.text())) faults.push(message.text());
  });
  await page.goto(link);
  await screenshot(page, "sign-in");
  await page.getByLabel("Your gateway token").fill(tokens[user]);
  await page.getByRole("button", { name: "Continue" }).click();
  await page.getByText(`token:${user}`).waitFor();
  return page;
}

/** The address that a call gives to a caller who has no login. @param {string} user */
async function linkFor(user) {
  const { text } = await call(user, "userGetCurrent", {});
  const link = text.match(/http\S+\/logins\?\S*[\w-]/);
  assert.ok(link, text);
  return link[0];
}

/** @type {(user: string, tool: string, args: object, base?: string) => Promise<{ isError: boolean, text: string }>} */
async function call(user, tool, args, base = gateway) {
  const [version, method, name] = ["2026-07-28", "tools/call", "call_destructive_tool"];
  const _meta = { "io.modelcontextprotocol/protocolVersion": version, "io.modelcontextprotocol/clientCapabilities": {} };
  const response = await fetch(`${base}/mcp`, {
    method: "POST",
    headers: {
      authorization: `Bearer ${tokens[user]}`,
      accept: "application/json",
      "content-type": "application/json",
      "mcp-protocol-version": version,
      "mcp-method": method,
      "mcp-name": name,
    },
    body: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params: { name, arguments: { name: `gitea__${tool}`, arguments: args }, _meta } }),
  });
  const { result, error } = await response.json();
  assert.ifError(error);
  return { isError: result.isError ?? false, text: result.content[0].text };
}

/** As Ada, and not through the gateway. @type {(path: string, body?: object) => Promise<any>} */
async function askGitea(path, body) {
  const headers = { authorization: `Basic ${btoa(`ada:${PASSWORD}`)}`, "content-type": "application/json" };
  const response = await fetch(`${gitea}/api/v1${path}`, { method: body ? "POST" : "GET", headers, body: JSON.stringify(body) });
  assert.ok(response.ok, `${path}: ${response.status}`);
  return response.json();
}

/** @type {(page: Page, name: string) => Promise<void>} */
async function screenshot(page, name) {
  if (process.env.SCREENSHOTS) await page.screenshot({ path: `${process.env.SCREENSHOTS}${name}.png` });
}
