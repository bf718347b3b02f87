// The adapter for the OpenAI Agents SDK.

import { type FunctionTool, tool, type Tool } from "@openai/agents";
import { adapt, type Folded } from "./adapter.ts";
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
        execute: (activation) => fold.activate(activation as Activation),
      }),
  });
}

type LooseSchema = Extract<FunctionTool["parameters"], { additionalProperties: true }>;
