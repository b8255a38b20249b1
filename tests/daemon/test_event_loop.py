"""A command that waits for MPD or the store does not delay the others, and changes apply in arrival order."""

import json
import signal
import sqlite3
from contextlib import closing

import pytest

from patsd.store.database import DATABASE_FILE_NAME
from tests.harness.polling import wait_until
from tests.harness.servers import MpdServer

SEED = "jazz/amber-river.flac"


def publish_command(daemon, verb, **arguments):
    """Do not wait for the reply, which arrives on `reply/background`."""
    topic = daemon.observer.topics.get_command_topic(verb)
    daemon.observer.mqtt.publish(topic, json.dumps({**arguments, "client": "background"}), qos=1)


def test_queries_are_answered_while_a_command_waits_for_a_frozen_mpd(room):
    daemon, mpd, _ = room
    daemon.call("start", song=SEED)
    mpd.process.send_signal(signal.SIGSTOP)
    try:
        publish_command(daemon, "pause")
        assert daemon.call("search", text="amber river")["songs"][0]["uri"] == SEED
        assert daemon.call("rules")["rules"] == []
        assert len(daemon.call("playlist", song=SEED, length=5)["songs"]) == 5
        assert not daemon.observer.get_payloads("reply/background")
    finally:
        mpd.process.send_signal(signal.SIGCONT)
    (reply,) = wait_until(lambda: daemon.observer.get_payloads("reply/background"))
    assert reply["result"]["state"]["player"] == "pause"


def test_search_is_answered_while_a_verdict_waits_for_the_store(room):
    daemon = room.daemon
    with closing(sqlite3.connect(daemon.state_directory / DATABASE_FILE_NAME)) as connection:
        connection.execute("BEGIN IMMEDIATE")
        publish_command(daemon, "like", song=SEED)
        assert daemon.call("search", text="amber river")["songs"][0]["uri"] == SEED
        assert not daemon.observer.get_payloads("reply/background")
    (reply,) = wait_until(lambda: daemon.observer.get_payloads("reply/background"))
    assert reply["ok"]


def test_pipelined_commands_apply_in_arrival_order(room):
    daemon = room.daemon
    commands = [("start", {"song": SEED}), ("like", {}), ("reject", {}), ("undo", {}), ("pause", {})]
    for verb, arguments in commands:
        publish_command(daemon, verb, **arguments)
    wait_until(lambda: len(daemon.observer.get_payloads("reply/background")) == len(commands))
    assert daemon.call("verdicts") == {"liked": [SEED], "rejected": []}
    assert daemon.call("status")["state"]["player"] == "pause"


@pytest.mark.parametrize("revert", [("undo", {}), ("forget", {"song": SEED})], ids=["undo", "forget"])
def test_pipelined_reversal_does_not_revert_a_later_verdict(room, revert):
    commands = [("like", {"song": SEED}), revert, ("like", {"song": SEED})]
    for verb, arguments in commands:
        publish_command(room.daemon, verb, **arguments)
    wait_until(lambda: len(room.daemon.observer.get_payloads("reply/background")) == len(commands))
    assert room.daemon.call("verdicts")["liked"] == [SEED]


def test_idle_events_during_a_command_cause_one_poll(music, tmp_path, create_daemon):
    with MpdServer(tmp_path / "mpd", music, 'log_level "verbose"') as mpd:
        mpd.start()
        mpd.run_command_list([("playlistadd", "long", SEED)] * 1000)
        daemon = create_daemon("--mpd", mpd.address).start()
        daemon.call("start", playlist="long")
        daemon.call("status")  # waits for the polls that are queued before it
        assert len(mpd.get_queue_uris()) == 1000 + 3
        assert 0 < mpd.log.count('process command "plchangesposid') < 50
