import OpenAI from "openai";
import { ResponsesToolRunner } from "openai/helpers/responses-tool-runner";
import { toResponseInputItems } from "openai/lib/responses/ResponseInputItems";
import { foldChatTools, foldResponsesTools, mcpChatTools, mcpResponsesTools } from "toolfold-agents/openai";
import { connect, functions } from "../catalog.ts";
import { type Agent, MODELS } from "./turn.ts";

export const agent: Agent = (turn, user) => (turn.api === "chat" ? chat : responses)(turn, user);

const chat: Agent = async (turn, user) => {
  await using client = await connect();
  const { tools, fetch } = foldChatTools({
    shop: functions.map(({ name, description, inputSchema: parameters }) => ({
      type: "function" as const,
      function: {
        name,
        description,
        parameters,
        parse: JSON.parse,
        function: (input: object) => user.run(name, input),
      },
    })),
    company: await mcpChatTools(client),
  });
  const { completions } = new OpenAI({ baseURL: `${turn.url}/v1`, apiKey: turn.key, fetch }).chat;
  const messages = [...turn.history, { role: "user" as const, content: turn.prompt }];
  const request = { model: MODELS.chat, messages, tools };
  const runner = turn.stream ? completions.runTools({ ...request, stream: true }) : completions.runTools(request);
  return { text: (await runner.finalContent()) ?? "", history: runner.messages };
};

const responses: Agent = async (turn, user) => {
  await using client = await connect();
  const { tools, fetch } = foldResponsesTools({
    shop: functions.map(({ name, description, inputSchema: parameters }) => ({
      tool: { type: "function", name, description, parameters, strict: false },
      execute: (input) => user.run(name, input),
    })),
    company: await mcpResponsesTools(client),
  });
  // The runner keeps its history to itself, so that is taken from its last request.
  let sent: unknown[] = [];
  const openai = new OpenAI({
    baseURL: `${turn.url}/v1`,
    apiKey: turn.key,
    fetch: (url, init) => {
      sent = JSON.parse(String(init?.body)).input;
      return fetch(url, init);
    },
  });
  const input = [...turn.history, { role: "user" as const, content: turn.prompt }];
  const runner = new ResponsesToolRunner({ functions: tools });
  const response = await runner.run(openai, { model: MODELS.responses, input }, { stream: turn.stream });
  return { text: response.output_text, history: [...sent, ...toResponseInputItems(response.output)] };
};
