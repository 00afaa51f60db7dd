"""The scripted model is only a fair judge if the official SDKs accept it and it is strict."""

import anthropic
import httpx2
import openai
import pytest

from tests.support.model import KEY, bash, run_scripted_model, say, script, think

USER = {"role": "user", "content": "hi"}
CALL = {"id": "a", "type": "function", "function": {"name": "Bash", "arguments": "{}"}}
CALLING = {"role": "assistant", "content": None, "tool_calls": [CALL]}
RESULT = {"role": "tool", "tool_call_id": "a", "content": "ok"}


@pytest.fixture
def client():
    with (
        run_scripted_model() as model,
        openai.OpenAI(
            base_url=model.base_url,
            api_key=KEY,
            max_retries=0,
            http_client=httpx2.Client(trust_env=False),
            _strict_response_validation=True,
        ) as client,
    ):
        yield client


def test_the_official_sdk_assembles_text_calls_and_usage(client):
    prompt = script([say("On it. "), bash("ls"), bash("pwd")])
    with client.chat.completions.stream(
        model="m",
        messages=[{"role": "user", "content": prompt}],
        stream_options={"include_usage": True},
    ) as stream:
        completion = stream.get_final_completion()
    [choice] = completion.choices
    assert (choice.message.content, choice.finish_reason) == ("On it. ", "tool_calls")
    arguments = [call.function.arguments for call in choice.message.tool_calls]
    assert arguments == ['{"command": "ls"}', '{"command": "pwd"}']
    assert completion.usage.total_tokens > 0


@pytest.mark.parametrize(
    ("messages", "cause"),
    [
        ([USER, CALLING, USER], "have no result"),
        ([USER, RESULT], "answers no call"),
        ([USER, CALLING, RESULT, RESULT], "answers no call"),
        ([USER, {"role": "assistant", "content": ""}, USER], "is empty"),
        ([{"role": "user", "content": " "}], "is empty"),
        ([USER, USER], "follows no reply"),
    ],
)
def test_a_broken_history_is_a_400(client, messages, cause):
    with pytest.raises(openai.BadRequestError, match=cause):
        client.chat.completions.create(model="m", messages=messages, stream=True)


@pytest.fixture
def claude():
    with (
        run_scripted_model() as model,
        anthropic.Anthropic(
            base_url=model.base_url.removesuffix("/v1"),
            api_key=KEY,
            max_retries=0,
            http_client=httpx2.Client(trust_env=False),
            _strict_response_validation=True,
        ) as client,
    ):
        tools = [{"name": "Bash", "input_schema": {"type": "object"}}]

        def ask(*messages, **options):
            request = {"model": "m", "max_tokens": 9, "tools": tools, "messages": messages}
            with client.messages.stream(**request, **options) as stream:
                return stream.get_final_message()

        yield ask


def test_anthropics_sdk_assembles_a_reply_and_its_thinking_holds_only_unchanged(claude):
    prompt = {"role": "user", "content": script([think("Hmm."), say("On it.", 2), bash("ls")])}
    reply = claude(prompt)
    thinking, text, call = reply.content
    assert (thinking.thinking, text.text, call.input) == ("Hmm.", "On it." * 2, {"command": "ls"})
    assert (reply.stop_reason, reply.usage.output_tokens) == ("tool_use", 6)

    result = {"type": "tool_result", "tool_use_id": call.id, "content": "ok"}
    history = [
        prompt,
        {"role": "assistant", "content": reply.content},
        USER | {"content": [result]},
    ]
    assert claude(*history).content[0].text == "Done."
    with pytest.raises(anthropic.BadRequestError, match="Invalid `signature`"):
        claude(*history, system="Changed.")


def test_anthropics_sdk_knows_its_errors(claude):
    with pytest.raises(anthropic.APIStatusError) as caught:
        claude(USER | {"content": script([{"status": 529}])})
    assert caught.value.body["error"]["type"] == "overloaded_error"


USING = {
    "role": "assistant",
    "content": [{"type": "tool_use", "id": "a", "name": "Bash", "input": {}}],
}
USED = USER | {"content": [{"type": "tool_result", "tool_use_id": "a", "content": "ok"}]}


@pytest.mark.parametrize(
    ("messages", "cause"),
    [
        ([USER, USING, USER], "have no result"),
        ([USED], "answers no call"),
        ([USER, USING, USED, USING, USED], "must be unique"),
        ([USER | {"content": " "}], "is empty"),
        ([USER, USING], "must be the user's"),
    ],
)
def test_a_broken_history_is_a_400_for_anthropic_too(claude, messages, cause):
    with pytest.raises(anthropic.BadRequestError, match=cause):
        claude(*messages)
