// What the adapters share.

import type { Fetch } from "./fetch.ts";
import { Fold, type FoldOptions, type Group, type Tools } from "./fold.ts";

/** Give `tools` to the agent, and `fetch` to the model's client. */
export interface Folded<AgentTools> {
  /** Your tools, unchanged, and the one that activates them. */
  tools: AgentTools;
  fetch: Fetch;
  fold: Fold;
}

export interface Framework<Tool, Own> {
  /** Gives nothing for a tool that cannot be folded, such as one that the provider runs. */
  define(tool: Tool): object | undefined;
  /** Something that the tools of one MCP server share, where that can be known. */
  serverOf?(tool: Tool): unknown;
  activateTool(fold: Fold): Own;
}

export function adapt<Tool, Own>(
  tools: Tools<Tool>,
  options: FoldOptions | undefined,
  framework: Framework<Tool, Own>,
): Folded<(Tool | Own)[]> {
  const define = (members: readonly Tool[]) => members.flatMap((tool) => framework.define(tool) ?? []);
  const groups = Object.entries(isList(tools) ? { "": tools } : tools);
  const definitions = groups.flatMap(([key, group]): [string, Group<object[]> & { unnamed?: boolean }][] => {
    if (!isList(group)) return [[key, { ...group, tools: define(group.tools) }]];
    if (key !== "") return [[key, { tools: define(group) }]];
    // In one list, a large server would crowd the author's own functions out of the advertisement.
    return [...byServer(group, framework)].map(([server, members], number) =>
      server === undefined
        ? ["", { tools: define(members) }]
        : [`\0${number}`, { unnamed: true, tools: define(members) }],
    );
  });
  const fold = new Fold(Object.fromEntries(definitions), options);
  const all = groups.map(([, group]) => (isList(group) ? group : group.tools));
  return { tools: [framework.activateTool(fold), ...all.flat()], fetch: fold.fetch, fold };
}

// `Array.isArray` does not narrow a readonly array.
const isList = Array.isArray as (value: unknown) => value is readonly unknown[];

function byServer<Tool>(tools: readonly Tool[], framework: Framework<Tool, unknown>): Map<unknown, Tool[]> {
  const servers = new Map<unknown, Tool[]>();
  for (const tool of tools) {
    const server = framework.serverOf?.(tool);
    const members = servers.get(server) ?? [];
    members.push(tool);
    servers.set(server, members);
  }
  return servers;
}
