// The adapter for LangChain.

import { type StructuredToolInterface, tool } from "@langchain/core/tools";
import { toJsonSchema } from "@langchain/core/utils/json_schema";
import { adapt, type Folded } from "./adapter.ts";
import type { Activation, FoldOptions, Tools } from "./fold.ts";

/** Folds tools for `createAgent` or `bindTools`. Give `fetch` to the chat model's client. */
export function foldTools(
  tools: Tools<StructuredToolInterface>,
  options?: FoldOptions,
): Folded<StructuredToolInterface[]> {
  return adapt<StructuredToolInterface, StructuredToolInterface>(tools, options, {
    define: ({ name, description, schema }) => ({ name, description, inputSchema: toJsonSchema(schema) }),
    // The MCP adapter marks its tools only by this member, so all its servers are one.
    serverOf: (each) => ("metadata" in each && "annotations" in Object(each.metadata) ? "mcp" : undefined),
    activateTool: (fold) =>
      tool((activation) => fold.activate(activation as Activation), {
        name: fold.tool.name,
        description: fold.tool.description,
        schema: fold.tool.inputSchema,
      }),
  });
}
