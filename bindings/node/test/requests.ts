// Requests to Chat Completions, written by hand.

import type { Activation, Fold } from "toolfold-agents";
import { functions } from "./catalog.ts";

export interface ChatRequest {
  model: string;
  tools: { type: "function"; function: { name: string } }[];
  messages: Record<string, unknown>[];
}

/** A request with all 60 functions, and the activation if there is one. */
export function chatRequest(fold: Fold, activation?: Activation, prompt = "Hello"): ChatRequest {
  const tools = functions.map(({ name, description, inputSchema }) => ({
    type: "function" as const,
    function: { name, description, parameters: inputSchema },
  }));
  const messages: ChatRequest["messages"] = [{ role: "user", content: prompt }];
  if (activation) {
    const call = { name: fold.tool.name, arguments: JSON.stringify(activation) };
    messages.push(
      { role: "assistant", tool_calls: [{ id: "call_1", type: "function", function: call }] },
      { role: "tool", tool_call_id: "call_1", content: fold.activate(activation) },
    );
  }
  return { model: "gpt-5.6", tools: [fold.toolFor("chat"), ...tools], messages };
}

export function shown(request: ChatRequest): string[] {
  return request.tools.map((tool) => tool.function.name);
}
