import { createAnthropic } from "@ai-sdk/anthropic";
import { createGoogle } from "@ai-sdk/google";
import { createMCPClient } from "@ai-sdk/mcp";
import { Experimental_StdioMCPTransport } from "@ai-sdk/mcp/mcp-stdio";
import { createOpenAI } from "@ai-sdk/openai";
import { isStepCount, jsonSchema, type ModelMessage, tool, ToolLoopAgent, type ToolSet } from "ai";
import type { Fetch } from "toolfold-agents";
import { foldTools } from "toolfold-agents/ai";
import { functions, server } from "../catalog.ts";
import { type Agent, MODELS, type Turn, type User } from "./turn.ts";

export const agent: Agent = async (turn, user) => {
  const client = await createMCPClient({ transport: new Experimental_StdioMCPTransport(server) });
  try {
    const { tools, fetch, fold } = await foldTools({ shop: toolSet(user), company: await client.tools() });
    const loop = new ToolLoopAgent({
      model: modelFor(turn, fetch),
      tools,
      stopWhen: isStepCount(10),
      toolApproval: ({ toolCall }) => (toolCall.toolName === fold.tool.name ? undefined : "user-approval"),
      providerOptions: { anthropic: { thinking: { type: "adaptive" } } },
    });
    const messages: ModelMessage[] = [...turn.history, { role: "user", content: turn.prompt }];
    for (;;) {
      const result = await (turn.stream ? loop.stream({ messages }) : loop.generate({ messages }));
      messages.push(...(await result.responseMessages));
      const requests = (await result.content).filter((part) => part.type === "tool-approval-request");
      if (requests.length === 0) return { text: await result.text, history: messages };
      const content = requests.map(({ approvalId, toolCall }) => ({
        type: "tool-approval-response" as const,
        approvalId,
        approved: user.approves(toolCall.toolName),
      }));
      messages.push({ role: "tool", content });
    }
  } finally {
    await client.close();
  }
};

export function toolSet(user: User): ToolSet {
  return Object.fromEntries(
    functions.map(({ name, description, inputSchema }) => [
      name,
      tool({ description, inputSchema: jsonSchema(inputSchema), execute: (input) => user.run(name, input) }),
    ]),
  );
}

export function modelFor({ api, url, key }: Pick<Turn, "api" | "url" | "key">, fetch: Fetch) {
  const settings = { baseURL: `${url}/v1`, apiKey: key, fetch };
  switch (api) {
    case "anthropic":
      return createAnthropic(settings)(MODELS[api]);
    case "gemini":
      return createGoogle({ ...settings, baseURL: `${url}/v1beta` })(MODELS[api]);
    case "responses":
      return createOpenAI(settings).responses(MODELS[api]);
    case "chat":
      return createOpenAI(settings).chat(MODELS[api]);
  }
}
