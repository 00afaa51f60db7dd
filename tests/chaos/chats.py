"""The load on sessions."""

import shutil
import uuid
from tempfile import mkdtemp

from tests.support.model import HANG, bash, call, say, script
from tests.support.waiting import until

from .client import Client, activity
from .processes import describe
from .rig import STRAY, promise

MODELS = "local/test", "claude/test"
AUTONOMIES = ("yolo", "full") if shutil.which("bwrap") else ("yolo",)
_BEAT = {"sleep": 0.01}


class Chatter(Client):
    """It has one session at a time, whose processes are known by their working directory."""

    def __init__(self, rig, random):
        super().__init__(rig, random)
        self._session_id = None
        self._workspace = None
        self._has_background = False
        self._owes_cancel = False

    def choose_activity(self):
        return super().choose_activity() if self._session_id else self.new_session

    def new_session(self):
        self._workspace, self._has_background = mkdtemp(dir=self.daemon.workspace), False
        reply = self.daemon.chat("Hello", workspace=self._workspace)
        self._session_id = reply["session_id"]
        self._note("user", "Hello")
        self._note_end(reply["stop_reason"], "You said: Hello")

    @activity(3)
    def json_chat(self):
        self._chat(self._some_work())

    @activity(3)
    def streamed_chat(self):
        prompt, answer = self._prompt(self._some_work())
        with self.daemon.stream(prompt, **self._fields()) as stream:
            self._note("user", prompt)
            self._note_end(stream.stop_reason(), answer)
        promise(stream.text.endswith(answer), f"the stream had only {stream.text!r}")

    @activity(2)
    def detached_chats(self):
        for _ in range(2):  # The second has to queue.
            self._detach(self._prompt(self._some_work())[0])
        self._wait_idle()

    @activity(2)
    def background_command(self):
        self._has_background = True
        self._chat([bash(f"{STRAY} sleep 300", background=True)])

    @activity(2)
    def cancel(self):
        needs_a_tool = "answer_late" in self._begin_endless_work()
        answer = self.daemon.post("/v1/cancel", session_id=self._session_id)
        # A fault in that tool fails the call, and the turn may then end by itself.
        assert answer.status_code in (200, *[404] * needs_a_tool), answer.text
        promise(self.daemon.agent(self._session_id)["state"] == "idle", "working after a cancel")
        self._owes_cancel = self._has_background = False
        self._expect_no_process("a cancel")

    @activity(2)
    def abandoned_chat(self):
        prompt = script(self._endless_work())
        with self.daemon.stream(prompt, **self._fields()):
            self._note("user", prompt)
            self.dawdle()
        self._wait_idle()

    @activity(2)
    def delete_session(self):
        self._begin_endless_work()
        with self.ledger.deleting("session", self._session_id):
            until(self._try_to_delete).raise_for_status()
        self._session_id, self._owes_cancel, self._has_background = None, False, False
        self._expect_no_process("a delete")

    def mend(self):
        if self._owes_cancel:
            self.rest()
        if self._session_id not in self.ledger.kept["session"]:
            self._session_id = None

    def rest(self):
        if self._session_id:
            answer = self.daemon.post("/v1/cancel", session_id=self._session_id)
            assert answer.status_code in (200, 404), answer.text
        self._owes_cancel = self._has_background = False

    def _some_work(self):
        """No thinking, whose signature is rightly refused once the pool or the autonomy changes."""
        return self.random.choice(
            [
                [say("Looking. ", 20), _BEAT, call("LS", path=".")],
                [call("Write", path=uuid.uuid4().hex, content="x"), bash("ls | wc -l")],
                [say("Starting. "), bash(f"{STRAY} sleep 0.02")],
                [call("open__echo", value=1), call("shared__echo", value=2)],
                [call("private__echo", value=3)],
            ]
        )

    def _endless_work(self):
        return self.random.choice(
            [
                [say("Thinking. ", 5), HANG],
                [bash(f"{STRAY} sleep 300"), bash("echo never")],
                [call("shared__answer_late")],
                [call("open__answer_late")],
            ]
        )

    def _prompt(self, work):
        answer = f"Done with {uuid.uuid4().hex}."
        return script(work, [say(answer)]), answer

    def _fields(self):
        model, autonomy = self.random.choice(MODELS), self.random.choice(AUTONOMIES)
        return {"session_id": self._session_id, "model": model, "autonomy": autonomy}

    def _chat(self, work):
        prompt, answer = self._prompt(work)
        reply = self.daemon.chat(prompt, **self._fields())
        self._note("user", prompt)
        self._note_end(reply["stop_reason"], answer)

    def _detach(self, prompt):
        self.daemon.detach(prompt, **self._fields())
        self._note("user", prompt)

    def _begin_endless_work(self):
        self._owes_cancel = True
        self._detach(prompt := script(self._endless_work()))
        self.dawdle()
        return prompt

    def _try_to_delete(self):
        """It has to end the session's copy of a tool, so it is put off while that is restarted."""
        answer = self.daemon.http.delete(f"/v1/sessions/{self._session_id}")
        return answer.status_code != 503 and answer

    def _wait_idle(self):
        until(lambda: self.daemon.agent(self._session_id)["state"] == "idle")
        self._expect_no_process("status said idle")

    def _note(self, role, content):
        self.ledger.said(self._session_id, role, content)

    def _note_end(self, stop_reason, answer):
        assert stop_reason == "completed", stop_reason
        self._note("assistant", answer)
        self._expect_no_process("a reply")

    def _expect_no_process(self, event):
        if not self._has_background:
            left = self.rig.processes.working_in(self._workspace)
            promise(not left, f"left running after {event}: {describe(left)}")
