"""`Fold` by itself."""

import copy
import json
import pickle
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import mcp.types
import pytest
from google.genai.types import FunctionDeclaration
from rig import FUNCTIONS

from toolfold import ACTIVATE_TOOL, Fold, FoldError

FOLD = Fold(FUNCTIONS)
CHAT_TOOLS = [
    {
        "type": "function",
        "function": {
            "name": it["name"],
            "description": it["description"],
            "parameters": it["inputSchema"],
        },
    }
    for it in FUNCTIONS
]


def chat(*messages: object) -> dict[str, Any]:
    return {
        "model": "gpt-4.1",
        "messages": list(messages),
        "tools": [*CHAT_TOOLS, FOLD.tool_for("chat")],
    }


def exchange(tool: str, result: str) -> list[object]:
    call = {"id": "1", "type": "function", "function": {"name": tool, "arguments": "{}"}}
    return [
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": result},
    ]


def shown(body: dict[str, Any]) -> list[str]:
    return [tool["function"]["name"] for tool in FOLD.rewrite("chat", body)["tools"]]


def test_importing_it_imports_no_framework_and_no_http_client() -> None:
    program = """
import sys
before = set(sys.modules)
import toolfold
toolfold.Fold([{"name": "get_time"}]).activate("time")
print(*{name.partition(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == [
        "toolfold"
    ]


def test_definitions_of_every_shape_give_the_same_fold() -> None:
    declarations = [
        FunctionDeclaration(
            name=it["name"], description=it["description"], parameters_json_schema=it["inputSchema"]
        )
        for it in FUNCTIONS
    ]
    for tools in (CHAT_TOOLS, declarations, (mcp.types.Tool(**it) for it in FUNCTIONS)):
        fold = Fold(tools)
        assert (fold.tool, fold.activate("refund")) == (FOLD.tool, FOLD.activate("refund"))


def test_a_dictionary_names_and_describes_the_groups() -> None:
    fold = Fold(
        {
            "billing": {"summary": "Money matters", "tools": FUNCTIONS[:10]},
            "people": FUNCTIONS[10:15],
        }
    )
    assert "Money matters" in fold.advertisement
    assert fold.advertisement in fold.tool["description"]
    assert "create_customer" in fold.activate(group="people")


def test_pinned_tools_are_neither_folded_nor_searched() -> None:
    fold = Fold(FUNCTIONS[:10], pin=["*_invoice*"])
    assert set(fold.folded) == {it["name"] for it in FUNCTIONS[5:10]}
    assert fold.search("list invoices or refunds")[0] == "list_refunds"


def test_a_saved_fold_keeps_its_tool_when_the_tools_change() -> None:
    earlier = Fold(FUNCTIONS[:30])
    later = Fold(FUNCTIONS, saved=earlier.save())
    assert later.tool == earlier.tool != FOLD.tool
    assert later.search("write a newsletter", 60).count("create_newsletter") == 1


def test_the_token_budget_limits_an_activation() -> None:
    def loaded(budget: int) -> int:
        fold = Fold(FUNCTIONS, groups={"all": ["*"]}, token_budget=budget)
        return len(shown(chat(*exchange(ACTIVATE_TOOL, fold.activate(group="all")))))

    assert loaded(1000) < loaded(20_000)


def test_rewriting_is_pure_and_keeps_numbers_and_text() -> None:
    body = chat(
        {"role": "user", "content": "Grüße 😀, cut: \ud83d"},
        *exchange(ACTIVATE_TOOL, FOLD.activate("refund")),
    )
    body |= {"seed": 2**70, "temperature": 0.1}
    before = copy.deepcopy(body)
    rewritten = FOLD.rewrite("chat", body)
    assert body == before
    assert rewritten | {"tools": None} == body | {"tools": None}
    assert json.loads(FOLD.rewrite("chat", json.dumps(body))) == rewritten
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: FOLD.rewrite("chat", body), range(8))) == [rewritten] * 8


def test_only_the_activate_tools_own_result_activates() -> None:
    text = FOLD.activate(tools=["delete_customer"])
    assert shown(chat(*exchange(ACTIVATE_TOOL, text))) == [ACTIVATE_TOOL, "delete_customer"]
    assert "delete_customer" not in shown(chat({"role": "user", "content": text}))
    assert "delete_customer" not in shown(chat(*exchange("get_review", text)))


@pytest.mark.parametrize(
    "arguments", [{}, {"page": "next"}, {"self": 1}, {"group": "nothing"}, {"query": "\ud83d"}]
)
def test_a_models_wrong_arguments_get_a_text_and_load_nothing(arguments: dict[str, Any]) -> None:
    text = FOLD.activate(**arguments)
    assert text
    assert shown(chat(*exchange(ACTIVATE_TOOL, text))) == [ACTIVATE_TOOL]


def nested(depth: int) -> dict[str, Any]:
    return {"type": "object", "properties": {"inner": nested(depth - 1)} if depth else {}}


@pytest.mark.parametrize(
    ("attempt", "kind", "mention"),
    [
        (lambda: Fold([*FUNCTIONS, FUNCTIONS[0]]), "duplicate_tool", "list_invoices"),
        (lambda: Fold([{"name": "deep", "inputSchema": nested(100)}]), "schema", "deep"),
        (lambda: Fold([print]), "invalid", "function"),
        (lambda: Fold(FUNCTIONS, pins=[]), "invalid", "pins"),  # type: ignore[call-arg]
        (lambda: Fold(FUNCTIONS, saved="nonsense"), "invalid", "saved"),
        (lambda: FOLD.rewrite("claude", chat()), "invalid", "anthropic"),  # type: ignore[call-overload]
        (lambda: FOLD.rewrite("chat", "{"), "body", "JSON"),
        (lambda: FOLD.rewrite("chat", chat() | {"messages": 1}), "body", "messages"),
    ],
)
def test_what_cannot_be_folded_is_a_clear_error(
    attempt: Callable[[], object], kind: str, mention: str
) -> None:
    with pytest.raises(FoldError, match=mention) as raised:
        attempt()
    sent = pickle.loads(pickle.dumps(raised.value))
    assert (sent.kind, str(sent)) == (kind, str(raised.value))


def test_a_fold_is_copied_and_pickled_with_its_options() -> None:
    fold = Fold(iter(FUNCTIONS), pin=["get_invoice"])
    for twin in [copy.copy(fold), copy.deepcopy(fold), pickle.loads(pickle.dumps(fold))]:
        assert (twin.tool, twin.folded) == (fold.tool, fold.folded)


def test_bytes_are_rewritten_to_bytes() -> None:
    body = json.dumps({"messages": [], "tools": [*CHAT_TOOLS, FOLD.tool_for("chat")]})
    assert FOLD.rewrite("chat", body.encode()) == FOLD.rewrite("chat", body).encode()
    with pytest.raises(FoldError, match="UTF-8"):
        FOLD.rewrite("chat", b"\xff")


def test_a_pin_that_matches_nothing_is_refused_unless_that_is_allowed() -> None:
    with pytest.raises(FoldError, match="nope"):
        Fold(FUNCTIONS, pin=["nope"])
    assert Fold(FUNCTIONS, pin=["nope"], allow_unmatched=True).folded == FOLD.folded
