import time

from attrs import evolve

from roost.actors.session import Roster
from roost.actors.session.naming import session_name
from roost.state.records import SessionRecord


def used(id, hours_ago):
    return SessionRecord(id, "", "", "", 0, time.time() - hours_ago * 3600)


def test_a_session_leaves_after_a_day_unless_it_is_working():
    roster = Roster([used("working", 30), used("old", 25), used("recent", 23)])
    roster.expire(keep={"working"})
    assert [record.id for record in roster.records()] == ["working", "recent"]


def test_an_older_record_does_not_replace_a_newer_one():
    older = used("s", 0)
    roster = Roster([newer := evolve(older, message_count=1)])
    roster.put(older)
    assert roster.get("s") == newer


def test_a_name_is_the_first_sentence_of_the_first_line():
    assert session_name("\n Fix v1.2 now. Then rest.\nMore") == "Fix v1.2 now."
    assert session_name("x" * 73) == "x" * 69 + "..."
    assert session_name(" \n") == "Untitled Session"


def test_past_its_limit_the_least_recently_used_leave_unless_they_are_working(monkeypatch):
    monkeypatch.setattr("roost.actors.session.roster.MAX_LISTED", 3)
    roster = Roster([used(id, 1) for id in "abcde"])
    roster.expire(keep={"a"})
    assert [record.id for record in roster.records()] == ["a", "d", "e"]
