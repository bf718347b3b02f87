// Takes turns in a process that has seen nothing of the conversation.

import { takeTurn, type Turn } from "./turn.ts";

process.on("message", async ([framework, turn]: [string, Turn]) => {
  process.send?.(await takeTurn(framework, turn).catch((error) => ({ text: String(error) })));
});
