"""What is particular to each framework."""

import asyncio
import json

import agents
import anthropic
import pydantic_ai
import pytest
from drivers import with_langchain, with_openai_agents, with_pydantic_ai
from fastmcp.client.transports import StdioTransport
from langchain.agents import create_agent
from pydantic_ai.capabilities import ToolSearch
from pydantic_ai.mcp import MCPToolset
from rig import (
    APIS,
    FUNCTIONS,
    KEY,
    MODELS,
    SERVER_ARGUMENTS,
    SERVER_COMMAND,
    Mock,
    Turn,
    activate,
    call,
    say,
)

import toolfold.anthropic
import toolfold.langchain
import toolfold.pydantic_ai
from toolfold import ACTIVATE_TOOL, Api, Fold, FoldError
from toolfold.openai_agents import fold_agent
from toolfold.pydantic_ai import Folding

REFUNDING = [
    activate(query="refund a payment"),
    call("create_refund", invoice="7", reason="late"),
    say("Done."),
]


def clerk(turn: Turn) -> agents.Agent:
    tools = [with_openai_agents.function(turn, it, needs_approval=False) for it in FUNCTIONS]
    return agents.Agent(name="Clerk", tools=[*tools])


def test_openai_agents_goes_on_from_history_that_the_provider_holds(mock: Mock) -> None:
    turn = Turn("responses", mock.start("responses", *REFUNDING, *REFUNDING[1:]), "Refund 7.")

    async def run() -> None:
        agent, config = clerk(turn), with_openai_agents.UNTRACED
        agent.model = with_openai_agents.model(turn, await fold_agent(agent))
        first = await agents.Runner.run(
            agent, turn.prompt, run_config=config, auto_previous_response_id=True
        )
        await agents.Runner.run(
            agent, "Again.", run_config=config, previous_response_id=first.last_response_id
        )

    asyncio.run(run())
    assert turn.ran == ["create_refund"] * 2
    first, *later = mock.requests(turn.url)
    assert first.shown == [ACTIVATE_TOOL]
    assert all(it.continues and it.body["previous_response_id"] for it in later)


def test_openai_agents_keeps_handoffs_and_never_names_a_function_that_may_be_disabled(
    mock: Mock,
) -> None:
    turn = Turn(
        "chat",
        mock.start("chat", activate(query="delete a customer for good"), say("I cannot.")),
        "Delete.",
    )

    async def run() -> None:
        agent = clerk(turn)
        agent.handoffs = [agents.Agent(name="manager")]
        for tool in agent.tools:
            if isinstance(tool, agents.FunctionTool) and tool.name == "delete_customer":
                tool.is_enabled = lambda _context, _agent: False
        await fold_agent(agent)
        # Folding again replaces the first fold's tool.
        agent.model = with_openai_agents.model(turn, await fold_agent(agent))
        await agents.Runner.run(agent, turn.prompt, run_config=with_openai_agents.UNTRACED)

    asyncio.run(run())
    first, second = mock.requests(turn.url)
    assert sorted(first.shown) == [ACTIVATE_TOOL, "transfer_to_manager"]
    assert "delete_customer" not in json.dumps(second.body)


def test_openai_agents_folds_new_tools_through_the_client_that_it_has(mock: Mock) -> None:
    turn = Turn("responses", mock.start("responses", *REFUNDING), "Refund 7.")

    async def run() -> None:
        agent = clerk(turn)
        agent.tools, later = agent.tools[:2], agent.tools[2:]
        agent.model = with_openai_agents.model(turn, await fold_agent(agent))
        await fold_agent(agent)
        agent.tools += later
        await fold_agent(agent)
        await fold_agent(agent.clone(), pin=["*"])
        await agents.Runner.run(agent, turn.prompt, run_config=with_openai_agents.UNTRACED)

    asyncio.run(run())
    assert turn.ran == ["create_refund"]
    assert mock.requests(turn.url)[0].shown == [ACTIVATE_TOOL]


def test_openai_agents_stops_on_the_first_real_tool_and_requires_one_until_then(mock: Mock) -> None:
    turn = Turn("responses", mock.start("responses", *REFUNDING), "Refund 7.")

    async def run() -> object:
        agent, config = clerk(turn), with_openai_agents.UNTRACED
        agent.model_settings = agents.ModelSettings(tool_choice="required")
        agent.model = with_openai_agents.model(turn, await fold_agent(agent))
        agent.tool_use_behavior = "stop_on_first_tool"
        with pytest.raises(FoldError, match="call fold_agent after"):
            await agents.Runner.run(agent, turn.prompt, run_config=config)
        await fold_agent(agent)
        return (await agents.Runner.run(agent, turn.prompt, run_config=config)).final_output

    assert asyncio.run(run()) == "create_refund ran with 7 and late"
    assert [it.body["tool_choice"] for it in mock.requests(turn.url)] == ["required"] * 2


def test_a_few_functions_are_advertised_apart_from_an_unnamed_server(mock: Mock) -> None:
    def get_weather(city: str) -> str:
        """Get the weather of a city."""
        return city

    turn = Turn("chat", mock.start("chat", say("Hello.")), "Hello.")

    async def run() -> str:
        toolset = MCPToolset(
            StdioTransport(SERVER_COMMAND, SERVER_ARGUMENTS, keep_alive=False), init_timeout=60
        )
        await pydantic_ai.Agent(
            with_pydantic_ai.model(turn),
            tools=[get_weather],
            toolsets=[toolset],
            capabilities=[Folding()],
        ).run(turn.prompt)
        async with with_openai_agents.mcp_server() as server:
            tool = agents.function_tool(get_weather)
            agent = agents.Agent(name="Clerk", tools=[tool], mcp_servers=[server])
            return (await fold_agent(agent)).advertisement

    of_agents = asyncio.run(run())
    of_pydantic = mock.requests(turn.url)[0].body["tools"][0]["function"]["description"]
    for text in [of_agents, of_pydantic]:
        assert "server: " in text
        assert "weather" in text.partition("\ntools: ")[2]


def test_pydantic_ai_warns_of_a_pin_that_no_step_has_matched(mock: Mock) -> None:
    turn = Turn("chat", mock.start("chat", *REFUNDING), "Refund 7.")
    tools = with_pydantic_ai.functions(turn).filtered(
        lambda ctx, tool: ctx.run_step == 2 or tool.name != "get_invoice"
    )
    folding = Folding(pin=["get_invoice", "nope"])
    agent = pydantic_ai.Agent(
        with_pydantic_ai.model(turn), toolsets=[tools], capabilities=[folding]
    )
    with pytest.warns(UserWarning, match='Toolfold: the pin "nope" matches no tool; if'):
        asyncio.run(agent.run(turn.prompt))


def test_pydantic_ai_folds_for_each_run_only_the_tools_that_it_has(mock: Mock) -> None:
    steps = [activate(query="list them"), say("Here.")]
    turns = {
        kind: Turn("chat", mock.start("chat", *steps), "List.") for kind in ["refund", "coupon"]
    }
    tools = with_pydantic_ai.functions(turns["refund"]).filtered(
        lambda ctx, tool: ctx.deps in tool.name
    )
    agent = pydantic_ai.Agent(toolsets=[tools], deps_type=str, capabilities=[Folding()])

    async def run() -> None:
        await asyncio.gather(
            *(
                agent.run(turn.prompt, deps=kind, model=with_pydantic_ai.model(turn))
                for kind, turn in turns.items()
            )
        )

    asyncio.run(run())
    for kind, other in [("refund", "coupon"), ("coupon", "refund")]:
        first, second = mock.requests(turns[kind].url)
        assert first.shown == [ACTIVATE_TOOL]
        assert f"list_{kind}s" in second.shown
        assert other not in json.dumps(second.body)


@pytest.mark.parametrize("api", ["anthropic", "responses"])
def test_pydantic_ai_keeps_the_prefix_when_tools_appear_during_a_conversation(
    mock: Mock, api: Api
) -> None:
    turn = Turn(
        api,
        mock.start(api, activate(query="list coupons"), *REFUNDING, *REFUNDING[1:]),
        "Refund 7.",
    )
    tools = with_pydantic_ai.functions(turn)
    growing = tools.filtered(lambda ctx, tool: ctx.run_step > 1 or "coupon" in tool.name)

    async def run() -> None:
        model = with_pydantic_ai.model(turn)
        first = await pydantic_ai.Agent(model, toolsets=[growing], capabilities=[Folding()]).run(
            turn.prompt
        )
        history = pydantic_ai.ModelMessagesTypeAdapter.validate_json(first.all_messages_json())
        await pydantic_ai.Agent(model, toolsets=[tools], capabilities=[Folding()]).run(
            "Again.", message_history=history
        )

    asyncio.run(run())
    assert turn.ran == ["create_refund"] * 2
    _, *later = mock.requests(turn.url)
    assert all(it.continues and "get_review" not in it.shown for it in later)


def test_named_servers_become_groups() -> None:
    turn = Turn("chat", "", "")

    async def run() -> list[str]:
        async with with_openai_agents.mcp_server("platform") as server:
            of_agents = await fold_agent(agents.Agent(name="Clerk", mcp_servers=[server]))
        tools = with_langchain.functions(turn)
        for tool in tools[:10]:
            tool.metadata = {"mcp": {"server": {"name": "Billing Server"}}}
        return [of_agents.advertisement, toolfold.langchain.fold_tools(tools).advertisement]

    of_agents, of_langchain = asyncio.run(run())
    assert "platform" in of_agents
    assert "billing" in of_langchain.lower()


def test_pydantic_ai_streams_a_run_and_adds_nothing_to_one_without_tools(mock: Mock) -> None:
    turn = Turn("chat", mock.start("chat", say("Hello."), *REFUNDING), "Refund 7.")
    agent = pydantic_ai.Agent(with_pydantic_ai.model(turn), capabilities=[Folding()])

    async def run() -> str:
        await agent.run("Hello.")
        async with agent.run_stream(
            turn.prompt, toolsets=[with_pydantic_ai.functions(turn)]
        ) as stream:
            return await stream.get_output()

    assert asyncio.run(run()) == "Done."
    assert [it.shown for it in mock.requests(turn.url)[:2]] == [[], [ACTIVATE_TOOL]]


def test_pydantic_ai_refuses_a_tool_of_the_authors_with_our_name() -> None:
    tool = pydantic_ai.Tool(lambda: "", name=ACTIVATE_TOOL)
    with pytest.raises(FoldError, match=ACTIVATE_TOOL):
        asyncio.run(pydantic_ai.Agent("test", tools=[tool], capabilities=[Folding()]).run("Hello"))


def test_pydantic_ai_searches_with_our_ranking(mock: Mock) -> None:
    searching = call("search_tools", queries=["remove a coupon", "make a refund"])
    turn = Turn("chat", mock.start("chat", searching, *REFUNDING[1:]), "Refund 7.")
    agent = pydantic_ai.Agent(
        with_pydantic_ai.model(turn),
        toolsets=[with_pydantic_ai.functions(turn, defer_loading=True)],
        capabilities=[ToolSearch(strategy=toolfold.pydantic_ai.search, max_results=2)],
    )
    asyncio.run(agent.run(turn.prompt))
    assert turn.ran == ["create_refund"]
    assert set(mock.requests(turn.url)[1].shown) == {
        "search_tools",
        "delete_coupon",
        "create_refund",
    }


def test_langchain_searches_with_our_ranking_and_advertisement(mock: Mock) -> None:
    turn = Turn(
        "chat",
        mock.start("chat", call("tool_search", query="make a refund"), *REFUNDING[1:]),
        "Refund 7.",
    )
    tools = with_langchain.functions(turn)
    fold = toolfold.langchain.fold_tools(tools)
    search = toolfold.langchain.tool_search(tools, limit=1)
    agent = create_agent(with_langchain.model(turn, fold), tools, middleware=[search])
    agent.invoke({"messages": [{"role": "user", "content": turn.prompt}]})

    assert turn.ran == ["create_refund"]
    first, second, _ = mock.requests(turn.url)
    assert fold.advertisement in first.body["tools"][0]["function"]["description"]
    assert set(second.shown) == {"tool_search", "create_refund"}


@pytest.mark.parametrize("api", APIS)
def test_langchain_works_without_an_event_loop(mock: Mock, api: Api) -> None:
    turn = Turn(api, mock.start(api, *REFUNDING), "Refund 7.")
    tools = with_langchain.functions(turn)
    fold = toolfold.langchain.fold_tools(tools)
    agent = create_agent(
        with_langchain.model(turn, fold), [*tools, toolfold.langchain.activate_tool(fold)]
    )
    agent.invoke({"messages": [{"role": "user", "content": turn.prompt}]})
    assert turn.ran == ["create_refund"]
    assert mock.requests(turn.url)[0].shown == [ACTIVATE_TOOL]


def test_anthropics_tool_runner_works_without_an_event_loop(mock: Mock) -> None:
    url = mock.start("anthropic", *REFUNDING)
    ran = []

    @anthropic.beta_tool
    def create_refund(invoice: str, reason: str) -> str:
        """Give a payment back."""
        ran.append((invoice, reason))
        return "Refunded."

    fold = Fold([create_refund])
    client = anthropic.Anthropic(base_url=url, api_key=KEY, http_client=fold.http_client())
    client.beta.messages.tool_runner(
        model=MODELS["anthropic"],
        max_tokens=1000,
        messages=[{"role": "user", "content": "Refund 7."}],
        tools=[create_refund, toolfold.anthropic.activate_tool(fold)],
    ).until_done()
    assert ran == [("7", "late")]
    assert mock.requests(url)[0].shown == [ACTIVATE_TOOL]
