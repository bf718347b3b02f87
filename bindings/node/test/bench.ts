// Times the installed package for `scripts/bench bindings`, which makes the input and the table.
//
// It prints seconds of CPU time: for the first `Fold` and a later one, and then for each request, for
// rewriting it as text, rewriting it as an object, and only writing and parsing it.

import assert from "node:assert";
import { readFileSync } from "node:fs";
import { type Api, Fold } from "toolfold-agents";

/** Work is repeated until it has taken this long. */
const PATIENCE_SECONDS = 0.1;

const given: { tools: object[]; requests: [Api, object][] } = JSON.parse(readFileSync(process.argv[2] ?? 0, "utf8"));
const make = () => new Fold(given.tools);
const making = [once(make), median(make)];
const fold = make();
console.log(JSON.stringify([making, given.requests.map(rewriting)]));

function rewriting([api, body]: [Api, object]): number[] {
  const text = JSON.stringify(body);
  assert(fold.rewrite(api, text) !== text, `nothing was rewritten on ${api}`);
  return [
    median(() => fold.rewrite(api, text)),
    median(() => fold.rewrite(api, body)),
    median(() => JSON.parse(JSON.stringify(body))),
  ];
}

function median(work: () => unknown): number {
  const times: number[] = [];
  while (times.reduce((sum, time) => sum + time, 0) < PATIENCE_SECONDS) times.push(once(work));
  return times.sort((a, b) => a - b)[times.length >> 1] ?? NaN;
}

function once(work: () => unknown): number {
  const start = process.cpuUsage();
  work();
  const { user, system } = process.cpuUsage(start);
  return (user + system) / 1e6;
}
