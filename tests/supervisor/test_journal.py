import trio
from trio.testing import wait_all_tasks_blocked

from roost.supervisor import Journal


def journal_of(entries, capacity=100):
    journal = Journal(capacity, weigh=len)
    for entry in entries:
        journal.append(entry)
    return journal


async def test_each_reader_gets_all_that_is_new_once():
    journal = journal_of("ab")
    first = await journal.read(journal.origin)
    journal.append("c")
    assert (first.entries, first.gap) == (["a", "b"], False)
    assert (await journal.read(first.cursor)).entries == ["c"]
    assert (await journal.read(journal.origin)).entries == ["a", "b", "c"]


async def test_a_reader_that_falls_behind_is_told_of_the_gap():
    journal = journal_of("abcdef", capacity=3)
    batch = await journal.read(journal.origin)
    assert (batch.entries, batch.gap) == (["d", "e", "f"], True)
    assert not journal.read_nowait(journal.origin + 3).gap


def test_a_cursor_from_another_journal_is_a_gap():
    old_cursor = journal_of("a").read_nowait(0).cursor
    journal = journal_of("xyz")
    assert journal.read_nowait(old_cursor - 1000).gap
    assert journal.read_nowait(journal.origin + 4).gap


def test_an_entry_larger_than_the_journal_is_still_delivered():
    journal = journal_of(["a", "much too long"], capacity=3)
    assert journal.read_nowait(journal.origin + 1).entries == ["much too long"]


async def test_waiting_readers_wake_for_an_entry_and_for_the_close():
    journal, batches = journal_of(""), []

    async def follow():
        batches.append(await journal.read(journal.origin))
        batches.append(await journal.read(batches[0].cursor))

    async with trio.open_nursery() as nursery:
        nursery.start_soon(follow)
        await wait_all_tasks_blocked()
        journal.append("a")
        await wait_all_tasks_blocked()
        journal.close()
    assert [(batch.entries, batch.last) for batch in batches] == [(["a"], False), ([], True)]
