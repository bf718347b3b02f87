// The adapter for the Vercel AI SDK.

import { asSchema, jsonSchema, type JSONSchema7, tool, type Tool, toolSearch, type ToolSet } from "ai";
import { adapt, type Folded } from "./adapter.ts";
import { FoldError } from "./error.ts";
import type { Activation, Fold, FoldOptions, Group, ToolDefinition } from "./fold.ts";

/** One tool set, whose groups are derived, or a tool set for each group. */
export type ToolSets = ToolSet | Record<string, ToolSet | Group<ToolSet>>;

/** All the tools of `Sets` in one tool set, each with its own type. */
export type Merged<Sets extends ToolSets> = Sets extends ToolSet
  ? Sets
  : Extract<Intersection<{ [Name in keyof Sets]: ToolsOf<Sets[Name]> }[keyof Sets]>, ToolSet>;

type ToolsOf<Set> = Set extends ToolSet ? Set : Set extends Group<infer Tools> ? Tools : never;
type Intersection<Union> = (Union extends unknown ? (each: Union) => void : never) extends (all: infer All) => void
  ? All
  : never;

type Entry = { name: string; tool: Tool; definition?: ToolDefinition };

/** Folds tools for `generateText`, `streamText` or an agent. Give `fetch` to the provider. */
export async function foldTools<Sets extends ToolSets>(
  sets: Sets,
  options?: FoldOptions,
): Promise<Folded<Merged<Sets> & { activate_mcp_tools: Tool<Activation, string> }>>;
export async function foldTools(sets: ToolSets, options?: FoldOptions): Promise<Folded<ToolSet>> {
  const { tools, fetch, fold } = await foldEntries(sets, options, (fold) => ({
    name: fold.tool.name,
    tool: tool({
      description: fold.tool.description,
      inputSchema: jsonSchema<Activation>(fold.tool.inputSchema as JSONSchema7),
      // Responses would otherwise take every argument to be required.
      strict: false,
      execute: (activation) => fold.activate(activation),
    }),
  }));
  return { tools: Object.fromEntries(tools.map(({ name, tool }) => [name, tool])), fetch, fold };
}

/**
 * Defers the tools by the SDK's own `toolSearch`, with Toolfold's ranking and advertisement.
 * It needs no `fetch`, so it works with any provider, but each search loses the prompt cache.
 */
export async function searchTools<Sets extends ToolSets>(
  sets: Sets,
  options?: SearchOptions,
): Promise<Merged<Sets> & { search_tools: ReturnType<typeof toolSearch> }>;
export async function searchTools(
  sets: ToolSets,
  { maxResults = 5, ...options }: SearchOptions = {},
): Promise<ToolSet> {
  const { tools, fold } = await foldEntries(sets, options, (fold) => {
    // The SDK drops the tools that are not active in this step, and only then applies the limit.
    const search = toolSearch({ maxResults, search: ({ query }) => fold.search(query, Infinity) });
    const description = `${search.description}\n\n${fold.advertisement}`;
    return { name: "search_tools", tool: { ...search, description } };
  });
  if (tools.filter(({ name }) => name === "search_tools").length > 1) {
    throw new FoldError("duplicate_tool", "a tool is named `search_tools`, as the search is; rename it");
  }
  const deferred = new Set(fold.folded);
  return Object.fromEntries(
    tools.map(({ name, tool }) => [name, deferred.has(name) ? { ...tool, deferLoading: true } : tool]),
  );
}

export interface SearchOptions extends Pick<FoldOptions, "pin" | "groups" | "allowUnmatched"> {
  /** How many tools one search loads. The default is 5. */
  maxResults?: number | undefined;
}

async function foldEntries(sets: ToolSets, options: FoldOptions | undefined, activateTool: (fold: Fold) => Entry) {
  const entries = isToolSet(sets) ? await entriesOf(sets) : await groupsOf(sets);
  return adapt(entries, options, {
    define: (entry: Entry) => entry.definition,
    serverOf: (entry) => entry.tool.metadata?.["clientName"],
    activateTool,
  });
}

async function groupsOf(sets: Record<string, ToolSet | Group<ToolSet>>) {
  const groups = Object.entries(sets).map(async ([name, set]) => {
    const group = isToolSet(set) ? { tools: set } : set;
    if (!isToolSet(group.tools)) {
      throw new FoldError("invalid", `\`${name}\` is not a tool set: give either tools, or groups of tools`);
    }
    return [name, { ...group, tools: await entriesOf(group.tools) }] as const;
  });
  return Object.fromEntries(await Promise.all(groups));
}

function entriesOf(set: ToolSet): Promise<Entry[]> {
  const entries = Object.entries(set).map(async ([name, tool]: [string, Tool]) => {
    if (tool.type === "provider") return { name, tool };
    if (tool.deferLoading) {
      // The SDK would leave it out of every request, so no activation could show it.
      throw new FoldError("invalid", `the tool \`${name}\` sets deferLoading; remove that, as Toolfold defers it`);
    }
    const definition = {
      name,
      // A description that is a function needs the context of a run.
      description: typeof tool.description === "string" ? tool.description : undefined,
      inputSchema: await asSchema(tool.inputSchema).jsonSchema,
      annotations: tool.metadata?.["annotations"],
    };
    return { name, tool, definition };
  });
  return Promise.all(entries);
}

function isToolSet(value: object | undefined): value is ToolSet {
  return value !== undefined && Object.values(value).every((member) => member?.inputSchema !== undefined);
}
