import { ChatAnthropic } from "@langchain/anthropic";
import {
  HumanMessage,
  mapChatMessagesToStoredMessages,
  mapStoredMessagesToChatMessages,
} from "@langchain/core/messages";
import { Command, MemorySaver } from "@langchain/langgraph";
import { loadMcpTools } from "@langchain/mcp-adapters";
import { ChatOpenAI, ChatOpenAICompletions } from "@langchain/openai";
import { createAgent, type HITLRequest, humanInTheLoopMiddleware, tool } from "langchain";
import type { Fetch } from "toolfold-agents";
import { foldTools } from "toolfold-agents/langchain";
import { connect, functions } from "../catalog.ts";
import { type Agent, MODELS, type Turn } from "./turn.ts";

// To estimate a stream's usage, LangChain would download a tokenizer.
ChatOpenAICompletions.prototype.getNumTokens = async () => 0;

export const agent: Agent = async (turn, user) => {
  await using client = await connect();
  const { tools, fetch, fold } = foldTools({
    shop: functions.map(({ name, description, inputSchema }) =>
      tool((input) => user.run(name, input), { name, description, schema: inputSchema }),
    ),
    company: await loadMcpTools("company", client),
  });
  const graph = createAgent({
    model: modelFor(turn, fetch),
    tools,
    middleware: [
      humanInTheLoopMiddleware({ interruptOn: Object.fromEntries(fold.folded.map((name) => [name, true])) }),
    ],
    checkpointer: new MemorySaver(),
  });
  const thread = { configurable: { thread_id: "1" } };
  const messages = [...mapStoredMessagesToChatMessages(turn.history), new HumanMessage(turn.prompt)];
  let state = await graph.invoke({ messages }, thread);
  while (state.__interrupt__?.[0]) {
    const { actionRequests } = state.__interrupt__[0].value as HITLRequest;
    const decisions = actionRequests.map(({ name }) => ({ type: user.approves(name) ? "approve" : "reject" }));
    state = await graph.invoke(new Command({ resume: { decisions } }), thread);
  }
  return { text: state.messages.at(-1)?.text ?? "", history: mapChatMessagesToStoredMessages(state.messages) };
};

export function modelFor({ api, url, key, stream }: Omit<Turn, "history" | "prompt">, fetch: Fetch) {
  const settings = { model: MODELS[api], apiKey: key, streaming: stream };
  if (api === "anthropic") {
    const clientOptions = { baseURL: url, fetch };
    return new ChatAnthropic({ ...settings, maxTokens: 4096, thinking: { type: "adaptive" }, clientOptions });
  }
  const configuration = { baseURL: `${url}/v1`, fetch };
  return new ChatOpenAI({ ...settings, useResponsesApi: api === "responses", configuration });
}
