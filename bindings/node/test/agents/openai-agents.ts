import * as agents from "@openai/agents";
import OpenAI from "openai";
import { foldTools } from "toolfold-agents/openai-agents";
import { functions, server } from "../catalog.ts";
import { type Agent, MODELS } from "./turn.ts";

agents.setTracingDisabled(true);

export const agent: Agent = async (turn, user) => {
  const company = new agents.MCPServerStdio(server);
  await company.connect();
  try {
    const { tools, fetch } = foldTools({
      shop: functions.map(({ name, description, inputSchema }) =>
        agents.tool({
          name,
          description,
          parameters: { ...inputSchema, additionalProperties: true },
          strict: false,
          needsApproval: true,
          execute: (input) => user.run(name, input),
        }),
      ),
      company: (await agents.getAllMcpTools([company])).map((tool) => ({ ...tool, needsApproval: async () => true })),
    });
    const client = new OpenAI({ baseURL: `${turn.url}/v1`, apiKey: turn.key, fetch });
    const Model = turn.api === "chat" ? agents.OpenAIChatCompletionsModel : agents.OpenAIResponsesModel;
    const shopkeeper = new agents.Agent({ name: "shopkeeper", model: new Model(client, MODELS[turn.api]), tools });

    const run = async (input: agents.AgentInputItem[] | agents.RunState<unknown, typeof shopkeeper>) => {
      if (!turn.stream) return agents.run(shopkeeper, input);
      const result = await agents.run(shopkeeper, input, { stream: true });
      await result.completed;
      return result;
    };

    let result = await run([...turn.history, agents.user(turn.prompt)]);
    while (result.interruptions.length > 0) {
      for (const request of result.interruptions) {
        result.state[user.approves(request.name ?? "") ? "approve" : "reject"](request);
      }
      result = await run(result.state);
    }
    return { text: result.finalOutput ?? "", history: result.history };
  } finally {
    await company.close();
  }
};
