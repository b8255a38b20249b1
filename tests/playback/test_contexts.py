"""Renaming and merging contexts, and which commands create one."""

import time

SEED, OTHER, THIRD = "jazz/amber-river.flac", "metal/island-river.flac", "jazz/bridge-river.flac"


def list_contexts(room):
    return [context["name"] for context in room.daemon.call("context")["contexts"]]


def test_everything_follows_a_renamed_context(room):
    call = room.daemon.call
    call("start", song=SEED)
    call("judge", liked=[SEED], rejected=[OTHER])
    call("limit", years="1950-1969")
    call("rate", mark="good", songs=[SEED, THIRD])
    clock_time = time.strftime("%H:%M", time.localtime(time.time() + 7200))
    call("alarm", time=clock_time)
    expected = call("verdicts"), call("limit")["limits"], call("ratings"), call("rules")["rules"]
    call("rename", context=room.context.upper(), name="Sunday")
    assert room.context not in list_contexts(room)
    assert (call("verdicts"), call("limit")["limits"], call("ratings"), call("rules")["rules"]) == expected
    assert call("status")["state"]["context"] == call("alarm")["alarms"][0]["context"] == "Sunday"
    assert call("rename", context="Sunday", name="sunday")["context"] == "sunday"
    call("alarm", time=clock_time, delete=True)


def test_merge_is_explicit_and_joins_the_verdicts(room):
    room.daemon.call("like", song=SEED)
    room.daemon.call("reject", song=OTHER, context="spare")
    assert room.daemon.call_expecting_error("rename", context="spare", name=room.context)["code"] == "exists"
    room.daemon.call("rename", context="spare", name=room.context, merge=True)
    assert room.daemon.call("verdicts") == {"liked": [SEED], "rejected": [OTHER]}
    assert "spare" not in list_contexts(room)


def test_queries_create_no_context_and_a_verdict_says_that_it_does(room):
    expected = list_contexts(room)
    room.daemon.call("playlist", song=SEED, context="diner")
    room.daemon.call("why", song=SEED, context="diner")
    room.daemon.call("journey", start=SEED, end=OTHER, context="diner")
    assert (list_contexts(room), room.daemon.call("status")["state"]["context"]) == (expected, room.context)
    assert room.daemon.call("like", song=SEED, context="diner")["text"].endswith("That is a new context.")
    assert "new context" not in room.daemon.call("like", song=THIRD, context="diner")["text"]
