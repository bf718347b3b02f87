from typing import Any

from fastmcp.client.transports import StdioTransport
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain.mcp import MCPAdapter
from langchain_anthropic import ChatAnthropic
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import messages_from_dict, messages_to_dict
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, StructuredTool
from langchain_google_genai import ChatGoogleGenerativeAI
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from rig import FUNCTIONS, KEY, MODELS, SERVER_ARGUMENTS, SERVER_COMMAND, Turn

from toolfold import Fold
from toolfold.langchain import activate_tool, fold_tools


async def run(turn: Turn) -> None:
    async with MCPAdapter(
        StdioTransport(SERVER_COMMAND, SERVER_ARGUMENTS, keep_alive=False)
    ) as server:
        tools = [*functions(turn), *await server.list_tools()]
        fold = fold_tools(tools, **turn.options)
        agent = create_agent(
            model(turn, fold),
            [*tools, activate_tool(fold)],
            system_prompt="Be brief.",
            middleware=[HumanInTheLoopMiddleware({tool.name: True for tool in tools})],
            checkpointer=InMemorySaver(),
        )
        thread: RunnableConfig = {"configurable": {"thread_id": "1"}}
        start: Any = {"messages": [*messages_from_dict(turn.history or []), ("user", turn.prompt)]}
        while True:
            async for _ in agent.astream(
                start, thread, stream_mode="messages" if turn.streams else "values"
            ):
                pass
            state = await agent.aget_state(thread)
            if not state.interrupts:
                break
            verdicts = [
                turn.decide(it["name"]) for it in state.interrupts[0].value["action_requests"]
            ]
            start = Command(
                resume={"decisions": [{"type": "approve" if yes else "reject"} for yes in verdicts]}
            )
    messages = state.values["messages"]
    turn.answer, turn.history = str(messages[-1].text), messages_to_dict(messages)


def functions(turn: Turn) -> list[BaseTool]:
    return [
        StructuredTool(
            name=it["name"],
            description=it["description"],
            args_schema=it["inputSchema"],
            func=turn.function(it["name"]),
        )
        for it in FUNCTIONS
    ]


def model(turn: Turn, fold: Fold) -> BaseChatModel:
    settings: dict[str, Any] = {"model": MODELS[turn.api], "api_key": KEY, "base_url": turn.url}
    if turn.api == "gemini":
        return ChatGoogleGenerativeAI(**settings, client_args={"transport": fold.transport()})
    settings |= {"http_client": fold.http_client(), "http_async_client": fold.async_http_client()}
    if turn.api == "anthropic":
        return ChatAnthropic(**settings, thinking={"type": "adaptive"})
    settings["base_url"] += "/v1"
    return ChatOpenAI(**settings, use_responses_api=turn.api == "responses")
