// Prints the timings of the installed package. CPU time is given too, as a busy machine changes it less.
// See docs/testing.md for how to run it.

import { connect } from "./catalog.ts";

await using client = await connect();
const { tools } = await client.listTools();

const { Fold } = await once("Import", () => import("toolfold-agents"));
const fold = await once(`First Fold of ${tools.length} tools`, () => new Fold(tools));
await once("First search", () => fold.activate({ query: "restart a deployment" }));
print(
  "Later Folds",
  median(30, () => new Fold(tools)),
);

const result = fold.activate({ query: "restart a deployment" });
const [id, name, input] = ["call_1", fold.tool.name, { query: "restart a deployment" }];
const call = { name, arguments: JSON.stringify(input) };
const talk = Array.from({ length: 41 }, (_, n) => ({
  role: n % 2 ? "assistant" : "user",
  content: "Some words. ".repeat(80),
}));
const all = [fold.tool, ...tools].map(
  ({ name, description, inputSchema }) => [{ name, description }, inputSchema] as const,
);
const bodies = {
  anthropic: {
    tools: all.map(([tool, input_schema]) => ({ ...tool, input_schema })),
    messages: [
      ...talk,
      { role: "assistant", content: [{ type: "tool_use", id, name, input }] },
      { role: "user", content: [{ type: "tool_result", tool_use_id: id, content: result }] },
    ],
  },
  responses: {
    tools: all.map(([tool, parameters]) => ({ type: "function", ...tool, parameters })),
    input: [
      ...talk,
      { type: "function_call", call_id: id, ...call },
      { type: "function_call_output", call_id: id, output: result },
    ],
  },
  chat: {
    tools: all.map(([tool, parameters]) => ({ type: "function", function: { ...tool, parameters } })),
    messages: [
      ...talk,
      { role: "assistant", tool_calls: [{ id, type: "function", function: call }] },
      { role: "tool", tool_call_id: id, content: result },
    ],
  },
  gemini: {
    tools: [{ functionDeclarations: all.map(([tool, parametersJsonSchema]) => ({ ...tool, parametersJsonSchema })) }],
    contents: [
      ...talk.map(({ role, content }) => ({ role: role === "user" ? role : "model", parts: [{ text: content }] })),
      { role: "model", parts: [{ functionCall: { name, args: input } }] },
      { role: "user", parts: [{ functionResponse: { name, response: { output: result } } }] },
    ],
  },
};
for (const api of ["anthropic", "responses", "chat", "gemini"] as const) {
  const body = bodies[api];
  const text = JSON.stringify(body);
  if (fold.rewrite(api, text) === text) throw new Error(`nothing was rewritten on ${api}`);
  print(
    `${api}, ${Math.round(text.length / 1000)} KB: parsing and writing`,
    median(300, () => JSON.stringify(JSON.parse(text))),
  );
  print(
    "  rewriting text, as `fetch` does",
    median(300, () => fold.rewrite(api, text)),
  );
  print(
    "  rewriting an object",
    median(300, () => fold.rewrite(api, body)),
  );
}

type Timing = { wall: number; cpu: number };

function stopwatch(): () => Timing {
  const [wall, cpu] = [performance.now(), process.cpuUsage()];
  return () => {
    const { user, system } = process.cpuUsage(cpu);
    return { wall: performance.now() - wall, cpu: (user + system) / 1000 };
  };
}

async function once<Result>(label: string, work: () => Result | Promise<Result>): Promise<Result> {
  const stop = stopwatch();
  const result = await work();
  print(label, stop());
  return result;
}

function median(runs: number, work: () => unknown): Timing {
  const timings = Array.from({ length: runs }, () => {
    const stop = stopwatch();
    work();
    return stop();
  });
  const middle = (clock: keyof Timing) => timings.map((each) => each[clock]).sort((a, b) => a - b)[runs >> 1] ?? NaN;
  return { wall: middle("wall"), cpu: middle("cpu") };
}

function print(label: string, { wall, cpu }: Timing) {
  console.log(`${label.padEnd(44)} ${wall.toFixed(2).padStart(7)} ms ${cpu.toFixed(2).padStart(7)} ms of CPU`);
}
