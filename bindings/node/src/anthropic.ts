// The adapter for the tool runner of Anthropic's SDK.

import type { BetaToolRunnerParams } from "@anthropic-ai/sdk/lib/tools/BetaToolRunner";
import { adapt, type Folded } from "./adapter.ts";
import type { Activation, FoldOptions, Tools } from "./fold.ts";

export type RunnerTool = BetaToolRunnerParams["tools"][number];

/** Folds tools for `client.beta.messages.toolRunner`. Give `fetch` to the client. */
export function foldTools(tools: Tools<RunnerTool>, options?: FoldOptions): Folded<RunnerTool[]> {
  return adapt<RunnerTool, RunnerTool>(tools, options, {
    // Anthropic's own tools, such as web search, have a type in place of a schema.
    define: (tool) =>
      "input_schema" in tool
        ? { name: tool.name, description: tool.description, inputSchema: tool.input_schema }
        : undefined,
    activateTool: (fold) => ({
      ...fold.toolFor("anthropic"),
      parse: (input) => input,
      run: (activation: Activation) => fold.activate(activation),
    }),
  });
}
