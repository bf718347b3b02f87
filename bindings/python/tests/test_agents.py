"""Each framework on each API that it supports, with 60 functions and 300 MCP tools."""

import dataclasses
import json
import subprocess
import sys
from pathlib import Path

import drivers
import pytest
from rig import APIS, Mock, Turn, activate, call, say

from toolfold import ACTIVATE_TOOL, Api

SUPPORTED: dict[str, list[Api]] = {
    "with_openai_agents": ["responses", "chat"],
    "with_pydantic_ai": APIS,
    "with_langchain": APIS,
    "with_openai": ["responses", "chat"],
    "with_anthropic": ["anthropic"],
    "with_google_genai": ["gemini"],
}
every_pair = pytest.mark.parametrize(
    ("driver", "api"), [(driver, api) for driver, apis in SUPPORTED.items() for api in apis]
)
HEALTH, REFUND = "cluster_check_health", "create_refund"


def in_another_process(driver: str, turn: Turn) -> Turn:
    output = subprocess.check_output(
        [sys.executable, "-m", "drivers", driver],
        input=json.dumps(dataclasses.asdict(turn)),
        cwd=Path(__file__).parent,
        text=True,
    )
    return Turn(**json.loads(output))


@every_pair
def test_an_agent_activates_calls_with_approval_and_goes_on_in_another_process(
    mock: Mock, driver: str, api: Api
) -> None:
    url = mock.start(
        api,
        activate(query="is the staging environment healthy"),
        call(HEALTH, environment="staging"),
        say("It is healthy."),
        call(HEALTH, environment="production"),
        activate(tools=[REFUND]),
        call(REFUND, invoice="7", reason="late"),
        say("Refunded."),
    )
    first = drivers.run(driver, Turn(api, url, "Is staging healthy?", streams=True))
    assert (first.answer, first.asked) == ("It is healthy.", [HEALTH])
    second = in_another_process(driver, Turn(api, url, "And production? Refund 7.", first.history))
    assert (second.answer, second.asked, second.ran) == ("Refunded.", [HEALTH, REFUND], [REFUND])

    requests = mock.requests(url)
    assert requests[0].shown == [ACTIVATE_TOOL]
    assert requests[0].toolTokens <= 320
    assert len(requests[-1].shown) <= 12
    assert "42/42" in json.dumps(requests[2].body)
    assert "create_refund ran with 7 and late" in json.dumps(requests[-1].body)
    if api != "gemini":
        assert [bool(it.body.get("stream")) for it in requests] == [True] * 3 + [False] * 4
    if api == "anthropic":
        assert json.dumps(requests[-1].body["messages"]).count('"signature"') == 6
    # Chat and Gemini edit `tools`, but only after an activation.
    edits = [] if api in ("anthropic", "responses") else [1, 5]
    assert [index for index, it in enumerate(requests) if not it.continues] == [0, *edits]


@pytest.mark.parametrize("driver", SUPPORTED)
def test_pins_and_groups_are_shown_and_a_declined_call_does_not_run(
    mock: Mock, driver: str
) -> None:
    api = SUPPORTED[driver][0]
    url = mock.start(
        api,
        activate(group="payback"),
        call(REFUND, invoice="7", reason="late"),
        say("As you wish."),
    )
    turn = Turn(api, url, "Refund 7.", approves=False)
    turn.options["pin"] = ["get_invoice", HEALTH]
    turn.options["groups"] = {"payback": {"summary": "Give money back", "tools": ["*_refund*"]}}
    drivers.run(driver, turn)

    assert (turn.answer, turn.asked, turn.ran) == ("As you wish.", [REFUND], [])
    first, second, _ = mock.requests(url)
    assert set(first.shown) == {ACTIVATE_TOOL, "get_invoice", HEALTH}
    assert "Give money back" in json.dumps(first.body["tools"])
    assert set(second.shown) - set(first.shown) == {
        "list_refunds", "get_refund", REFUND, "update_refund", "delete_refund"
    }  # fmt: skip
