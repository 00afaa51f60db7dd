"""A real model in llama-server. It proves the wire format, not the quality of answers."""

import shutil
import socket
import subprocess
from contextlib import suppress

import httpx2
import pytest

from tests.support.programs import CHECKOUT, require
from tests.support.waiting import until

MODEL_FILE = CHECKOUT / ".cache/smol.gguf"


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    program = shutil.which("llama-server") or shutil.which(
        CHECKOUT / ".cache/llama/bin/llama-server"
    )
    require(program and MODEL_FILE.exists(), "`make real-model`")
    log = tmp_path_factory.mktemp("llama") / "log"
    options = [
        "--host",
        "127.0.0.1",
        "--port",
        str(free_port()),
        "-c",
        "2048",
        "-np",
        "1",
        "-t",
        "2",
    ]
    with (
        log.open("w") as output,
        subprocess.Popen(
            [program, "-m", MODEL_FILE, "--jinja", *options], stdout=output, stderr=output
        ) as server,
        httpx2.Client(base_url=f"http://127.0.0.1:{options[3]}", trust_env=False) as http,
    ):

        def is_ready():
            assert server.poll() is None, log.read_text()
            with suppress(httpx2.TransportError):
                return http.get("/health").is_success

        try:
            until(is_ready)
            yield http
        finally:
            server.kill()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.fixture
def with_real_model(daemon, llama):
    base_url = str(llama.base_url.join("/v1"))
    providers = {
        "brief": {"base_url": base_url, "extra_body": {"temperature": 0, "max_tokens": 40}},
        # It cannot finish by itself before the cancel arrives.
        "endless": {"base_url": base_url, "extra_body": {"temperature": 0, "ignore_eos": True}},
    }
    return daemon.start({"agent": {"model": "brief/smol"}, "providers": providers})


def test_a_reply_streams_is_cancelled_and_the_session_outlives_a_kill(with_real_model, llama):
    daemon = with_real_model
    with daemon.stream("My name is Alice. What is the capital of France?") as first:
        done = first.finish().json()
    session_id = first.session_id
    assert "Paris" in first.text
    assert 0 < done["tokens_out"] <= 40

    with daemon.stream("Tell me a story.", session_id=session_id, model="endless/smol") as story:
        story.read_text(30)
        daemon.cancel(session_id)
        assert story.stop_reason() == "cancelled"
    until(lambda: not any(slot["is_processing"] for slot in llama.get("/slots").json()))

    with daemon.stream("Tell me another.", session_id=session_id) as cut_off:
        cut_off.read_text(10)
        daemon.kill()
    daemon.start()
    messages = daemon.messages(session_id)
    assert messages[3]["content"].strip() == story.text.strip()
    assert messages[-1]["stop_reason"] == "interrupted"

    reply = daemon.chat("What is my name?", session_id=session_id, model="brief/smol")
    assert reply["response"].strip()
    assert reply["tokens_in"] > done["tokens_in"] + done["tokens_out"]


def test_a_real_overflow_does_not_brick_the_session(with_real_model):
    too_long = with_real_model.post("/v1/chat", prompt="word " * 5000)
    assert (too_long.status_code, "context" in too_long.json()["error"]) == (502, True)
    session_id = too_long.json()["session_id"]
    reply = with_real_model.chat("What is the capital of France?", session_id=session_id)
    assert "Paris" in reply["response"]
