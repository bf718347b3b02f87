// The adapter for the OpenAI Agents SDK.

import { type FunctionTool, tool, type Tool, type ToolToFinalOutputFunction } from "@openai/agents";
import { toSmartString } from "@openai/agents/utils";
import { adapt, type Folded } from "./adapter.ts";
import { FoldError } from "./error.ts";
import type { Activation, FoldOptions, Tools } from "./fold.ts";

/** Folds tools for an `Agent`. Give `fetch` to the model's `OpenAI` client. */
export function foldTools<Context>(tools: Tools<Tool<Context>>, options?: FoldOptions): Folded<Tool<Context>[]> {
  return adapt<Tool<Context>, Tool<Context>>(tools, options, {
    define: (each) =>
      each.type === "function"
        ? { name: each.name, description: each.description, inputSchema: each.parameters }
        : undefined,
    activateTool: (fold) =>
      tool({
        name: fold.tool.name,
        description: fold.tool.description,
        parameters: fold.tool.inputSchema as LooseSchema,
        strict: false,
        isEnabled: ({ agent }) => {
          if (agent.toolUseBehavior !== "stop_on_first_tool") return true;
          const cause = "with stop_on_first_tool, an activation would be the final output";
          throw new FoldError("invalid", `${cause}; use stopOnFirstTool from toolfold-agents/openai-agents`);
        },
        execute: (activation) => fold.activate(activation as Activation),
      }),
  });
}

/** A `toolUseBehavior` like `"stop_on_first_tool"`, which goes on after an activation. */
export const stopOnFirstTool: ToolToFinalOutputFunction = (_context, results) => {
  const first = results.find(({ tool }) => tool.name !== "activate_mcp_tools");
  return first?.type === "function_output"
    ? { isFinalOutput: true, isInterrupted: undefined, finalOutput: toSmartString(first.output) }
    : { isFinalOutput: false, isInterrupted: undefined };
};

type LooseSchema = Extract<FunctionTool["parameters"], { additionalProperties: true }>;
