from google.genai import Client, types
from rig import KEY, MODELS, Turn

from .own_loop import open_toolbox


async def run(turn: Turn) -> None:
    async with open_toolbox(turn) as toolbox:
        hook = types.HttpOptions(base_url=turn.url, httpx_client=toolbox.fold.http_client())
        client = Client(api_key=KEY, http_options=hook)
        declarations = [
            types.FunctionDeclaration(
                name=it.name, description=it.description, parameters_json_schema=it.input_schema
            )
            for it in toolbox.tools
        ]
        tools = [types.Tool(function_declarations=declarations), toolbox.fold.tool_for("gemini")]
        chat = client.chats.create(
            model=MODELS["gemini"],
            config=types.GenerateContentConfig(tools=tools),
            history=[types.Content.model_validate_json(it) for it in turn.history or []],
        )
        message: list[types.PartUnionDict] = [turn.prompt]
        while message:
            replies = (
                list(chat.send_message_stream(message))
                if turn.streams
                else [chat.send_message(message)]
            )
            message = []
            for call in (call for reply in replies for call in reply.function_calls or []):
                assert call.name
                result = await toolbox.call(call.name, call.args or {})
                message.append(
                    types.Part.from_function_response(name=call.name, response={"result": result})
                )
    turn.answer = "".join(reply.text or "" for reply in replies)
    turn.history = [content.model_dump_json() for content in chat.get_history()]
