import Anthropic from "@anthropic-ai/sdk";
import { betaTool } from "@anthropic-ai/sdk/helpers/beta/json-schema";
import { type MCPClientLike, mcpTools } from "@anthropic-ai/sdk/helpers/beta/mcp";
import { foldTools } from "toolfold-agents/anthropic";
import { connect, functions } from "../catalog.ts";
import { type Agent, MODELS } from "./turn.ts";

export const agent: Agent = async (turn, user) => {
  await using client = await connect();
  const { tools, fetch } = foldTools({
    shop: functions.map((each) => betaTool({ ...each, run: (input) => user.run(each.name, input) })),
    company: mcpTools((await client.listTools()).tools, client as MCPClientLike),
  });
  const runner = new Anthropic({ baseURL: turn.url, apiKey: turn.key, fetch }).beta.messages.toolRunner({
    model: MODELS.anthropic,
    max_tokens: 4096,
    thinking: { type: "adaptive" },
    messages: [...turn.history, { role: "user", content: turn.prompt }],
    tools,
    stream: turn.stream,
  });
  const { content } = await runner.runUntilDone();
  return { text: content.find((block) => block.type === "text")?.text ?? "", history: runner.params.messages };
};
