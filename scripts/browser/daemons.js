// The programs that `callers.test.js` runs: on loopback, in a scratch folder, with a bare environment.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, chownSync, copyFileSync, mkdirSync, mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";

export const PASSWORD = "a-dummy-password";
const NOBODY = 65534;
const scratch = mkdtempSync(join(tmpdir(), "toolfold-callers-"));
chmodSync(scratch, 0o711);
/** @type {import("node:child_process").ChildProcess[]} */
const children = [];
process.on("exit", () => children.forEach((child) => child.kill("SIGKILL")));

export async function stopAll() {
  const running = children.filter((child) => child.kill("SIGKILL"));
  await Promise.all(running.map((child) => once(child, "exit")));
  rmSync(scratch, { recursive: true });
}

export async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
  server.close();
  return port;
}

/** Gives its address, and a function that gives all that it has ever been told to write. */
export async function startRedis() {
  const [place, port] = [folder("redis"), await freePort()];
  start("redis-server", ["--bind", "127.0.0.1", "--port", `${port}`, "--rdbcompression", "no", "--appendonly", "yes", "--appendfsync", "always"], place);
  const command = (/** @type {string} */ name) => execFileSync("redis-cli", ["-p", `${port}`, name], { stdio: "pipe" });
  await eventually(() => command("PING"), place);
  const dump = () => {
    command("SAVE");
    const files = ["dump.rdb", "appendonlydir/appendonly.aof.1.incr.aof"];
    return files.map((name) => readFileSync(join(place.cwd, name), "latin1")).join("");
  };
  return { url: `redis://127.0.0.1:${port}`, dump };
}

/**
 * A Gitea with these users, whose refresh tokens work once. Gives a function that reads its log of requests.
 * @param {{ port: number, users: string[], tokenSeconds: number }} settings
 */
export async function startGitea({ port, users, tokenSeconds }) {
  // It refuses to run as root.
  const place = process.getuid?.() === 0 ? { ...folder("gitea"), uid: NOBODY, gid: NOBODY } : folder("gitea");
  const [program, settings] = [join(place.cwd, "gitea"), join(place.cwd, "app.ini")];
  copyFileSync(process.env.GITEA ?? "gitea", program);
  writeFileSync(settings, `
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${port}
ROOT_URL = http://localhost:${port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[oauth2]
ACCESS_TOKEN_EXPIRATION_TIME = ${tokenSeconds}
INVALIDATE_REFRESH_TOKENS = true
[cron.update_checker]
ENABLED = false
`);
  if ("uid" in place) [place.cwd, settings].forEach((path) => chownSync(path, NOBODY, NOBODY));
  const flags = ["--work-path", place.cwd, "--config", settings];
  execFileSync(program, [...flags, "migrate"], place);
  for (const user of users) {
    const account = ["--username", user, "--password", PASSWORD, "--email", `${user}@example.com`, "--must-change-password=false"];
    execFileSync(program, [...flags, "admin", "user", "create", ...account], place);
  }
  start(program, [...flags, "web"], place);
  await eventually(() => fetch(`http://127.0.0.1:${port}/api/healthz`), place);
  return () => logOf(place);
}

/**
 * Toolfold with this config and a home of its own.
 * @param {string} name
 * @param {object} config
 */
export function installToolfold(name, config) {
  const [place, program] = [folder(name), process.env.TOOLFOLD ?? "toolfold"];
  writeFileSync(join(place.cwd, "config.json"), JSON.stringify(config));
  return {
    run: (/** @type {string[]} */ ...args) => execFileSync(program, args, { ...place, encoding: "utf8" }).trim(),
    log: () => logOf(place),
    async serve() {
      const address = `127.0.0.1:${await freePort()}`;
      start(program, ["serve", "--http", address], place);
      await eventually(async () => (await fetch(`http://${address}/readyz`)).ok, place);
      return address;
    },
  };
}

/**
 * With the blocks that `deploy/` ships, and the gateway under `prefix`.
 * @param {{ port: number, prefix: string, replicas: string[] }} settings
 */
export async function startNginx({ port, prefix, replicas }) {
  const place = folder("nginx");
  const blocks = readFileSync(new URL("../../deploy/nginx.conf", import.meta.url), "utf8")
    .replace("server toolfold:8080;", replicas.map((address) => `server ${address};`).join(""))
    .replace("listen 8080;", `listen 127.0.0.1:${port};`)
    .replace("location / {", `location ${prefix}/ {`)
    .replace("proxy_pass http://replicas;", "proxy_pass http://replicas/;");
  const folders = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((name) => `${name}_temp_path ${name};`).join("");
  const config = `daemon off; master_process off; pid nginx.pid; events {} http { access_log off; ${folders}\n${blocks} }`;
  writeFileSync(join(place.cwd, "nginx.conf"), config);
  start("nginx", ["-e", "log", "-c", "nginx.conf", "-p", place.cwd], place);
  await eventually(async () => (await fetch(`http://127.0.0.1:${port}${prefix}/readyz`)).ok, place);
}

/** @typedef {{ cwd: string, env: NodeJS.ProcessEnv, uid?: number, gid?: number }} Place */

/** @param {string} name */
function folder(name) {
  const cwd = join(scratch, name);
  mkdirSync(cwd);
  return { cwd, env: { PATH: process.env.PATH, USER: "nobody", HOME: cwd, TOOLFOLD_HOME: cwd, TOOLFOLD_SYSTEM_DIR: cwd } };
}

/** @type {(program: string, args: string[], place: Place) => void} */
function start(program, args, place) {
  const log = openSync(join(place.cwd, "log"), "a");
  children.push(spawn(program, args, { ...place, stdio: ["ignore", log, log] }));
}

/** @param {Place} place */
function logOf(place) {
  return readFileSync(join(place.cwd, "log"), "utf8");
}

/** @type {(isReady: () => unknown, place: Place) => Promise<void>} */
async function eventually(isReady, place) {
  for (let tries = 0; tries < 600; tries += 1) {
    if (await Promise.resolve().then(isReady).catch(() => false)) return;
    await setTimeout(100);
  }
  throw new Error(`it did not start:\n${logOf(place)}`);
}
