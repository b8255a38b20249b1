"""Radio mode: starting from a seed, verdicts, contexts and transport commands."""

import subprocess

from tests.harness.polling import wait_until

SEED = "jazz/amber-river.flac"


def test_start_plays_seed_and_queues_similar_songs(room):
    result = room.daemon.call("start", song=SEED)
    assert (result["song"]["title"], result["song"]["artist"], result["matched"]) == (
        "Amber River",
        "Blue Quartet",
        "uri",
    )
    assert (room.mpd.get_current_uri(), room.mpd.get_status()["state"]) == (SEED, "play")
    upcoming = room.mpd.get_upcoming_uris()
    assert len(upcoming) == 3
    assert all(uri.startswith("jazz/") for uri in upcoming)
    assert [song["uri"] for song in room.daemon.observer.latest_payloads["queue"]] == upcoming
    state = room.daemon.state
    assert (state["player"], state["mode"], state["song"]["uri"], state["mpd"]) == ("play", "radio", SEED, True)
    assert room.daemon.get_events() == [("started", SEED)]


def test_plain_text_resolves_to_uri_then_context_then_search(room):
    send_payload = room.daemon.observer.send_payload
    assert send_payload("start", SEED)["result"]["matched"] == "uri"
    search_result = send_payload("start", "etiene trio brige wintr")["result"]
    assert (search_result["matched"], search_result["song"]["uri"]) == ("search", "jazz/bridge-winter.flac")
    room.daemon.call("like", song="metal/island-river.flac", context="Island")
    context_result = send_payload("start", "island")["result"]
    assert (context_result["matched"], context_result["context"]) == ("context", "Island")
    assert room.mpd.get_current_uri().startswith("metal/")


def test_start_without_arguments_uses_current_song(room):
    room.mpd.run_command_list([("add", SEED), ("add", "metal/island-river.flac"), ("play",)])
    song_id = room.mpd.get_status()["songid"]
    assert room.daemon.call("start")["matched"] == "playing"
    assert room.mpd.get_status()["songid"] == song_id
    assert room.mpd.get_upcoming_uris()[0] == "metal/island-river.flac"
    assert len(room.mpd.get_upcoming_uris()) == 4


def test_rejected_song_is_skipped_and_never_queued_again(room):
    room.daemon.call("start", song=SEED)
    room.daemon.call("next")
    rejected_uri = room.mpd.get_current_uri()
    assert room.daemon.call("reject")["song"]["uri"] == rejected_uri
    assert room.daemon.call("verdicts") == {"liked": [], "rejected": [rejected_uri]}
    assert ("rejected", rejected_uri) in room.daemon.get_events()
    assert ("skipped", rejected_uri) not in room.daemon.get_events()
    for _ in range(60):
        assert rejected_uri not in room.mpd.get_queue_uris()
        assert room.mpd.get_status()["state"] == "play"
        assert len(room.mpd.get_queue_uris()) <= 7
        room.daemon.call("next")


def test_rejected_song_is_removed_from_queue(room):
    room.daemon.call("start", song=SEED)
    rejected_uri = room.mpd.get_upcoming_uris()[1]
    room.daemon.call("reject", song=rejected_uri)
    assert room.mpd.get_current_uri() == SEED
    assert rejected_uri not in room.mpd.get_queue_uris()
    assert len(room.mpd.get_upcoming_uris()) == 3


def test_repeated_reject_is_debounced(room):
    room.daemon.call("start", song=SEED)
    observer = room.daemon.observer
    for _ in range(2):
        observer.mqtt.publish(observer.topics.get_command_topic("reject"))
    replies = wait_until(lambda: len(observer.get_payloads("reply")) == 2 and observer.get_payloads("reply"))
    assert [reply["result"]["song"]["uri"] for reply in replies] == [SEED, SEED]
    assert room.daemon.call("verdicts")["rejected"] == [SEED]


def test_reject_while_paused_does_not_resume(room):
    room.daemon.call("start", song=SEED)
    room.daemon.call("pause")
    room.daemon.call("reject")
    assert room.mpd.get_status()["state"] == "pause"
    assert room.mpd.get_current_uri() != SEED


def test_contexts_are_independent_and_undo_restores_verdicts(room):
    call = room.daemon.call
    other_context = room.context + " party"
    call("like", song=SEED)
    call("judge", liked=["metal/island-river.flac"], rejected=[SEED, "jazz/delta-river.flac"], context=other_context)
    call("reject", song=SEED)
    assert call("verdicts") == {"liked": [], "rejected": [SEED]}
    call("undo")
    assert call("verdicts") == {"liked": [SEED], "rejected": []}
    assert call("verdicts", context=other_context.upper())["rejected"] == [SEED, "jazz/delta-river.flac"]
    call("undo", context=other_context)
    assert call("verdicts", context=other_context) == {"liked": [], "rejected": []}
    assert room.daemon.call_expecting_error("undo", context=other_context)["code"] == "nothing_to_undo"
    assert {"name": other_context} in room.daemon.observer.latest_payloads["contexts"]


def test_switching_context_replaces_upcoming_songs(room):
    call = room.daemon.call
    metal_context = room.context + " loud"
    liked = ["metal/island-river.flac", "metal/garnet-river.flac", "metal/juniper-winter.flac"]
    call("judge", liked=liked, rejected=["jazz/delta-river.flac", "jazz/ember-river.flac"], context=metal_context)
    call("start", song=SEED)
    call("context", name=metal_context)
    assert room.mpd.get_current_uri() == SEED
    assert [uri[:5] for uri in room.mpd.get_upcoming_uris()] == ["metal"] * 3


def test_playlist_has_no_side_effects(room):
    songs = room.daemon.call("playlist", song="amber river", length=7)["songs"]
    assert songs[0]["uri"] == SEED
    assert len({song["uri"] for song in songs}) == 7
    assert room.mpd.get_queue_uris() == room.read_signals() == []


def test_verdict_by_mpd_channel_message(room):
    room.daemon.call("start", song=SEED)
    mpc = ["mpc", "--host", "127.0.0.1", "--port", str(room.mpd.port), "sendmessage", "pats"]
    subprocess.run([*mpc, "like"], check=True)
    wait_until(lambda: room.daemon.state["verdict"] == "liked")
    subprocess.run([*mpc, "reject"], check=True)
    wait_until(lambda: room.mpd.get_current_uri() != SEED)
    assert room.daemon.call("verdicts") == {"liked": [], "rejected": [SEED]}


def test_transport_commands(room):
    call, get_status = room.daemon.call, room.mpd.get_status
    call("start", song=SEED)
    for verb, expected in [
        ("pause", "pause"),
        ("toggle", "play"),
        ("stop", "stop"),
        ("play", "play"),
        ("toggle", "pause"),
    ]:
        call(verb)
        assert get_status()["state"] == room.daemon.state["player"] == expected
    for value, expected in [(12, 12), ("+5", 17), ("-10", 7), ("0:20", 20), ("25%", 10), ("-99", 0)]:
        call("seek", value=value)
        assert round(float(get_status()["elapsed"])) == round(room.daemon.state["elapsed"]) == expected
    for value, expected in [("40", 40), ("+5", 45), ("-15", 30), ("+100", 100)]:
        assert room.daemon.observer.send_payload("volume", value)["ok"]
        assert int(get_status()["volume"]) == room.daemon.state["volume"] == expected
    call("next")
    call("previous")
    assert room.mpd.get_current_uri() == SEED
    assert room.read_implicit_feedback() == [("skipped", SEED)]
