#!/usr/bin/env node
// Runs this platform's binary as if it had been started directly: same streams, signals and exit status.

import { spawn } from "node:child_process";
import { constants } from "node:os";
import { isatty } from "node:tty";
import { fileURLToPath } from "node:url";

const platform = `${process.platform}-${process.arch}`;
const name = process.platform === "win32" ? "toolfold.exe" : "toolfold";
const binary = fileURLToPath(new URL(`binaries/${platform}/${name}`, import.meta.url));

/** @type {NodeJS.Signals[]} */
const signals = ["SIGHUP", "SIGINT", "SIGTERM"];
for (const signal of signals) {
  process.on(signal, () => {
    // A terminal sends Ctrl-C to the child as well, which must not see it twice.
    if (signal !== "SIGINT" || !isatty(0)) child.kill(signal);
  });
}

const child = spawn(binary, process.argv.slice(2), { stdio: "inherit" });
child.on("error", (error) => {
  console.error(`toolfold: this package has no binary that runs on ${platform}; build one with Cargo (${error.message})`);
  process.exit(1);
});
child.on("exit", (code, signal) => {
  if (signal === null) process.exit(code ?? 1);
  // The exit code stands if the signal is one that Node ignores.
  process.exitCode = 128 + constants.signals[signal];
  process.removeAllListeners(signal);
  process.kill(process.pid, signal);
});
