"""The scripted model is only a fair judge if the official SDK accepts it and it is strict."""

import httpx2
import openai
import pytest

from tests.support.model import KEY, bash, run_scripted_model, say, script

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
