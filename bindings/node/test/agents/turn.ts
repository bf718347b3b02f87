// One user turn, as each framework's agent takes it.

import type { Api } from "toolfold-agents";

export interface Turn {
  api: Api;
  url: string;
  key: string;
  stream: boolean;
  /** What the turn before returned, after a trip through JSON. */
  history: never[];
  prompt: string;
}

export interface Outcome {
  text: string;
  history: unknown[];
  /** The tools that the framework wanted approved. */
  asked: string[];
  /** The author's functions that ran. */
  ran: string[];
}

export type Agent = (turn: Turn, user: User) => Promise<Pick<Outcome, "text" | "history">>;

export const MODELS = { anthropic: "claude-opus-5-5", responses: "gpt-5.6", chat: "gpt-4.1", gemini: "gemini-3-pro" };

/** Stands for the person who approves calls, and for the author's functions. */
export class User {
  readonly asked: string[] = [];
  readonly ran: string[] = [];

  approves(name: string): boolean {
    this.asked.push(name);
    return !name.startsWith("delete_");
  }

  run(name: string, input: unknown): string {
    this.ran.push(`${name} ${JSON.stringify(input)}`);
    return `Ran ${name}.`;
  }
}

export async function takeTurn(framework: string, turn: Turn): Promise<Outcome> {
  const { agent }: { agent: Agent } = await import(`./${framework}.ts`);
  const user = new User();
  return { ...(await agent(turn, user)), asked: user.asked, ran: user.ran };
}
