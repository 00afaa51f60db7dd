from functools import partial

import pytest
import trio
from trio.testing import wait_all_tasks_blocked

from roost.supervisor import Actor, MailboxFull, NotRunning, Restart, RestartPolicy, open_supervisor


class Runner(Actor):
    """Each message is a function for the actor to call with itself."""

    def __init__(self):
        super().__init__("runner", capacity=2)
        self.mailbox = self._mailbox

    def _handle(self, message):
        message(self)

    async def ask(self, handler, **options):
        return await self.mailbox.ask(lambda reply: partial(handler, reply), **options)


def answer(reply, actor):
    reply.send(42)


def never_answer(reply, actor):
    pass


def crash(reply, actor):
    raise ValueError("bug")


async def test_messages_sent_before_the_start_arrive_in_order(nursery):
    actor, seen = Runner(), []
    actor.mailbox.tell(lambda _: seen.append(1))
    actor.mailbox.tell(lambda _: seen.append(2))
    await nursery.start(actor.run)
    assert await actor.ask(answer, urgent=True) == 42
    assert seen == [1, 2]


async def test_a_full_queue_is_an_error_for_the_sender():
    actor = Runner()
    actor.mailbox.tell(print)
    actor.mailbox.tell(print)
    with pytest.raises(MailboxFull, match="runner is busy"):
        actor.mailbox.tell(print)


async def test_unanswered_requests_fill_the_mailbox_but_an_urgent_one_is_heard(nursery):
    actor = Runner()
    await nursery.start(actor.run)
    async with trio.open_nursery() as askers:
        for _ in range(2):
            askers.start_soon(actor.ask, never_answer)
        await wait_all_tasks_blocked()
        with pytest.raises(MailboxFull):
            await actor.ask(answer)
        assert await actor.ask(answer, urgent=True) == 42
        askers.cancel_scope.cancel()


async def test_asks_fail_at_once_when_the_actor_dies_and_while_it_is_dead():
    actor = Runner()
    async with open_supervisor() as supervisor:
        await supervisor.start("runner", actor.run)
        with pytest.raises(NotRunning, match="stopped before it answered"):
            await actor.ask(crash)
        with pytest.raises(NotRunning, match="is not running"):
            await actor.ask(answer)


async def test_a_restarted_actor_answers_at_the_same_address(autojump_clock):
    actor = Runner()
    async with open_supervisor() as supervisor:
        await supervisor.start("runner", actor.run, RestartPolicy(Restart.ON_FAILURE))
        with pytest.raises(NotRunning):
            await actor.ask(crash)
        await trio.sleep(1)
        assert await actor.ask(answer) == 42


async def test_slow_work_holds_up_no_other_message_and_its_error_reaches_the_asker(nursery):
    actor, go_on = Runner(), trio.Event()

    async def slow():
        await go_on.wait()
        raise KeyError("late")

    async def ask_slowly():
        with pytest.raises(KeyError, match="late"):
            await actor.ask(lambda reply, actor: actor._answer_later(reply, slow))

    await nursery.start(actor.run)
    async with trio.open_nursery() as askers:
        askers.start_soon(ask_slowly)
        await wait_all_tasks_blocked()
        assert await actor.ask(answer) == 42
        go_on.set()
