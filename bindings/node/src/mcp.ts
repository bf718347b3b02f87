// An MCP server's tools as functions, for an SDK that cannot call them itself.

import { FoldError } from "./error.ts";

/** What is used of the MCP SDK's `Client`. */
export interface McpClient {
  listTools(params?: { cursor: string }): Promise<{ tools: McpTool[]; nextCursor?: string | undefined }>;
  callTool(params: { name: string; arguments: Arguments }): Promise<object>;
}

export type Arguments = Record<string, unknown>;

export type ContentBlock =
  | { type: "text"; text: string }
  | { type: "image" | "audio"; data: string; mimeType: string }
  | { type: "resource"; resource: { uri: string; text?: string } }
  | { type: "resource_link" };

export interface McpFunction {
  declaration: { name: string; description: string; parameters: Record<string, unknown> };
  call(input: Arguments): Promise<ContentBlock[]>;
}

type McpTool = { name: string; description?: string | undefined; inputSchema: Record<string, unknown> };
type CallToolResult = { content?: ContentBlock[]; structuredContent?: unknown; isError?: boolean };

export async function mcpFunctions(client: McpClient): Promise<McpFunction[]> {
  let page = await client.listTools();
  const tools = [...page.tools];
  const cursors = new Set<string>();
  while (page.nextCursor != null) {
    if (cursors.has(page.nextCursor)) throw new FoldError("invalid", "the MCP server's list of tools never ends");
    cursors.add(page.nextCursor);
    page = await client.listTools({ cursor: page.nextCursor });
    tools.push(...page.tools);
  }
  return tools.map(({ name, description = "", inputSchema }) => ({
    // MCP allows dots in names, and the model APIs do not.
    declaration: { name: name.replace(/[^\w-]/g, "_"), description, parameters: inputSchema },
    call: async (input) => contentOf(await client.callTool({ name, arguments: input })),
  }));
}

export function textOf(block: ContentBlock): string {
  switch (block.type) {
    case "text":
      return block.text;
    case "image":
    case "audio":
      return `[The tool gave ${block.mimeType}, which cannot be shown here.]`;
    case "resource":
      return block.resource.text ?? `[The tool gave ${block.resource.uri}, which cannot be shown here.]`;
    default:
      return JSON.stringify(block);
  }
}

function contentOf({ content = [], structuredContent, isError }: CallToolResult): ContentBlock[] {
  const blocks: ContentBlock[] =
    content.length > 0 ? content : [{ type: "text", text: JSON.stringify(structuredContent) ?? "" }];
  return isError ? [{ type: "text", text: "The tool failed." }, ...blocks] : blocks;
}
