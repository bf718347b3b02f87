// What the adapters share.

import type { Fetch } from "./fetch.ts";
import { Fold, type FoldOptions, type Tools } from "./fold.ts";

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
  activateTool(fold: Fold): Own;
}

export function adapt<Tool, Own>(
  tools: Tools<Tool>,
  options: FoldOptions | undefined,
  framework: Framework<Tool, Own>,
): Folded<(Tool | Own)[]> {
  const all: (readonly Tool[])[] = [];
  const define = (members: readonly Tool[]) => {
    all.push(members);
    return members.flatMap((tool) => framework.define(tool) ?? []);
  };
  const definitions = isList(tools)
    ? define(tools)
    : mapValues(tools, (group) => (isList(group) ? define(group) : { ...group, tools: define(group.tools) }));
  const fold = new Fold(definitions, options);
  return { tools: [framework.activateTool(fold), ...all.flat()], fetch: fold.fetch, fold };
}

// `Array.isArray` does not narrow a readonly array.
const isList = Array.isArray as (value: unknown) => value is readonly unknown[];

function mapValues<From, To>(record: Readonly<Record<string, From>>, map: (value: From) => To): Record<string, To> {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, map(value)]));
}
