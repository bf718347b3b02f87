// The adapter for the two tool runners of OpenAI's SDK.

import type { RunnerFunction } from "openai/helpers/responses-tool-runner";
import type { RunnableToolFunctionWithoutParse, RunnableToolFunctionWithParse } from "openai/lib/RunnableFunction";
import type { ResponseFunctionCallOutputItem } from "openai/resources/responses/responses";
import { adapt, type Folded } from "./adapter.ts";
import type { FoldOptions, Tools } from "./fold.ts";
import { type Arguments, type ContentBlock, type McpClient, type McpFunction, mcpFunctions, textOf } from "./mcp.ts";

export type { McpClient };

/** The client of each tool that was made here. */
const clients = new WeakMap<object, McpClient>();

/** Folds functions for a `ResponsesToolRunner`. Give `fetch` to the client. */
export function foldResponsesTools(tools: Tools<RunnerFunction>, options?: FoldOptions): Folded<RunnerFunction[]> {
  return adapt<RunnerFunction, RunnerFunction>(tools, options, {
    define: ({ tool }) => tool,
    serverOf: (tool) => clients.get(tool),
    activateTool: (fold) => ({ tool: fold.toolFor("responses"), execute: (activation) => fold.activate(activation) }),
  });
}

/** Folds tools for `client.chat.completions.runTools`. Give `fetch` to the client. */
export function foldChatTools<Tool extends ChatTool>(
  tools: Tools<Tool>,
  options?: FoldOptions,
): Folded<(Tool | RunnableToolFunctionWithoutParse)[]> {
  return adapt<Tool, RunnableToolFunctionWithoutParse>(tools, options, {
    // The runner names a tool that has no name after its function.
    define: ({ function: tool }) => ({ ...tool, name: tool.name || tool.function?.name }),
    serverOf: (tool) => clients.get(tool),
    activateTool: (fold) => ({
      type: "function",
      function: { ...fold.toolFor("chat").function, function: (activation) => fold.activate(activation) },
    }),
  });
}

/** An MCP server's tools as functions for Responses. The SDK has no MCP client of its own. */
export async function mcpResponsesTools(client: McpClient): Promise<RunnerFunction[]> {
  return toolsOf<RunnerFunction>(client, ({ declaration, call }) => ({
    tool: { type: "function", ...declaration, strict: false },
    execute: async (input) => (await call(input)).map(responsesPart),
  }));
}

/** An MCP server's tools as tools for Chat Completions, whose results can only be text. */
export async function mcpChatTools(client: McpClient): Promise<RunnableToolFunctionWithParse<Arguments>[]> {
  return toolsOf<RunnableToolFunctionWithParse<Arguments>>(client, ({ declaration, call }) => ({
    type: "function",
    function: {
      ...declaration,
      parse: (text) => JSON.parse(text || "{}"),
      function: async (input) => (await call(input)).map(textOf).join("\n"),
    },
  }));
}

type ChatTool = { type: "function"; function: { name?: string | undefined; function?: { name: string } } };

async function toolsOf<Tool extends object>(client: McpClient, make: (each: McpFunction) => Tool): Promise<Tool[]> {
  const tools = (await mcpFunctions(client)).map(make);
  for (const tool of tools) clients.set(tool, client);
  return tools;
}

function responsesPart(block: ContentBlock): ResponseFunctionCallOutputItem {
  if (block.type === "image" && /^image\/(gif|jpeg|png|webp)$/.test(block.mimeType)) {
    return { type: "input_image", image_url: `data:${block.mimeType};base64,${block.data}` };
  }
  return { type: "input_text", text: textOf(block) };
}
