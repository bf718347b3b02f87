import { FoldError } from "./error.ts";
import { type Fetch, foldingFetch } from "./fetch.ts";
import { fromUtf8, NativeFold, rethrowing, toJson } from "./native.ts";

/**
 * Advertises tools by group, and shows the model those that it has activated.
 *
 * It never changes. The activations in a conversation are the only state, so one `Fold` serves any
 * number of conversations, and another process can go on with any of them.
 */
export class Fold {
  /** `activate_mcp_tools`, with the advertisement. Send it with all the other tools. */
  readonly tool: { name: string; description: string; inputSchema: ObjectSchema };
  /** Give this to the model's client. It rewrites requests to the model APIs, and no others. */
  readonly fetch: Fetch;
  readonly #native: NativeFold;

  /** Takes tools in MCP's shape, or as any of the APIs declares them. */
  constructor(tools: Tools<ToolDefinition | object>, { fetch, ...options }: FoldOptions = {}) {
    this.#native = rethrowing(() => new NativeFold(toJson(tools, "invalid"), toJson(options, "invalid")));
    this.tool = JSON.parse(this.#native.tool());
    // The global is taken now, so that `fold.fetch` can itself replace it.
    this.fetch = foldingFetch(this.#native, fetch ?? globalThis.fetch);
  }

  /** The lines about the groups, without the rest of the tool's description. */
  get advertisement(): string {
    return this.#native.advertisement();
  }

  /** The names of the tools that are not pinned. */
  get folded(): string[] {
    return this.#native.folded();
  }

  /** `tool`, as an entry of that API's `tools`. */
  toolFor<A extends Api>(api: A): Declarations[A] {
    return JSON.parse(rethrowing(() => this.#native.toolFor(api)));
  }

  /**
   * Runs `tool`: takes the model's arguments, parsed or as JSON text, and gives the result.
   * Arguments that are wrong give a result that tells the model so.
   */
  activate(activation: Activation | string = {}): string {
    return this.#native.activate(typeof activation === "string" ? activation : toJson(activation, "invalid"));
  }

  /** The names of the tools that fit best. Pinned tools are left out. */
  search(query: string, limit = 5): string[] {
    if (!(limit >= 0)) throw new FoldError("invalid", `the limit must be 0 or more, not ${limit}`);
    return this.#native.search(query, limit);
  }

  /** Text for the option `saved`. */
  save(): string {
    return this.#native.save();
  }

  /** The request as the model should get it. Text gives text, bytes give bytes, and an object gives a new one. */
  rewrite(api: Api, body: string): string;
  rewrite(api: Api, body: Uint8Array): Uint8Array;
  rewrite<Body extends object>(api: Api, body: Body): Body;
  rewrite(api: Api, body: string | object): unknown {
    if (typeof body === "string") return rethrowing(() => this.#native.rewrite(api, body));
    if (body instanceof Uint8Array) return new TextEncoder().encode(this.rewrite(api, fromUtf8(body)));
    return JSON.parse(this.rewrite(api, toJson(body, "body")));
  }
}

export interface FoldOptions {
  /** Names or globs of tools that the model is always shown. */
  pin?: readonly string[] | undefined;
  /** Your own groups, of names or globs. */
  groups?: Readonly<Record<string, readonly string[] | ChosenGroup>> | undefined;
  /** Lets a name or glob in `pin` or `groups` match no tool, for tools that vary. */
  allowUnmatched?: boolean | undefined;
  /** What `save` gave. It keeps `tool` the same across upgrades and changes of tools. */
  saved?: string | undefined;
  /** `append` is for servers and models that speak Anthropic's API or Responses but cannot defer. */
  method?: "native" | "append" | undefined;
  /** About how many tokens of tools one activation loads. */
  tokenBudget?: number | undefined;
  /** What `fold.fetch` sends with, in place of the global `fetch`. */
  fetch?: Fetch | undefined;
}

export type Api = keyof Declarations;

/** A list, whose groups are derived, or a list for each group. */
export type Tools<Tool> = readonly Tool[] | Readonly<Record<string, readonly Tool[] | Group<readonly Tool[]>>>;

export interface ChosenGroup<Members = readonly string[]> {
  tools: Members;
  /** The group's line in the advertisement. */
  summary?: string | undefined;
  /** More words by which a search finds its tools. */
  keywords?: readonly string[] | undefined;
}

export interface Group<Members> extends ChosenGroup<Members> {
  /** How to use the tools, as an MCP server's instructions say. */
  instructions?: string | undefined;
}

export interface ToolDefinition {
  name: string;
  description?: string | undefined;
  inputSchema?: object | undefined;
  annotations?: unknown;
}

export interface Activation {
  query?: string | null | undefined;
  group?: string | null | undefined;
  tools?: readonly string[] | null | undefined;
  page?: number | null | undefined;
}

export type ObjectSchema = { type: "object"; properties: Record<string, object>; [keyword: string]: unknown };

export interface Declarations {
  anthropic: Named & { input_schema: ObjectSchema };
  responses: Named & { type: "function"; parameters: ObjectSchema; strict: boolean };
  chat: { type: "function"; function: Named & { parameters: ObjectSchema } };
  gemini: Named & { parametersJsonSchema: ObjectSchema };
}

type Named = { name: string; description: string };
