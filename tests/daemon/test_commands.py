"""Every command gets a reply, and an invalid one has no side effects."""

import json
import subprocess
import sys

import pytest

from pats_protocol.verbs import VERBS
from tests.harness.polling import wait_until

SEED = "jazz/amber-river.flac"


@pytest.mark.parametrize(
    ("verb", "payload", "code", "cause"),
    [
        ("rejcet", "", "unknown_verb", "did you mean 'reject'"),
        ("like/this", "", "unknown_verb", "like/this"),
        ("like", '{"song": ', "bad_argument", "JSON"),
        ("like", b"\xff\xfe", "bad_argument", "UTF-8"),
        ("like", '{"song":' + "[" * 100_000, "bad_argument", "nested"),
        ("like", "x" * 2_000_000, "bad_argument", "too large"),
        ("like", {"sonng": SEED}, "bad_argument", "did you mean 'song'"),
        ("like", {"song": 7}, "bad_argument", "`song`"),
        ("like", {"song": SEED, "id": [1]}, "bad_argument", "`id`"),
        ("like", {"song": SEED, "context": " "}, "bad_argument", "context"),
        ("like", "zzzzqqqq", "unknown_song", "zzzzqqqq"),
        ("like", 'x"\nclear\n', "unknown_song", "clear"),
        ("like", "river", "ambiguous", "River"),
        ("like", "", "nothing_playing", "nothing is playing"),
        ("judge", {"liked": [SEED], "rejected": ["zzzzqqqq"]}, "unknown_song", "zzzzqqqq"),
        ("judge", {"liked": [SEED], "rejected": [SEED]}, "bad_argument", "both"),
        ("playlist", {"song": SEED, "length": 0}, "bad_argument", "`length`"),
        ("playlist", "", "bad_argument", "`song`"),
        ("volume", "loud", "bad_argument", "loud"),
        ("volume", "101", "bad_argument", "0 to 100"),
        ("volume", {"value": -5}, "bad_argument", "-5"),
        ("pause", "now", "bad_argument", "no argument"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_invalid_command_reports_its_cause(room, verb, payload, code, cause):
    reply = room.daemon.observer.send_payload(verb, payload)
    assert (reply["ok"], reply["error"]["code"]) == (False, code)
    assert cause in reply["error"]["message"]
    assert room.read_signals() == []


def test_info_lists_every_verb(room):
    assert room.daemon.observer.latest_payloads["info"]["verbs"] == list(VERBS)


def test_duplicate_command_is_answered_but_not_executed(room):
    send_payload = room.daemon.observer.send_payload
    replies = [send_payload("volume", {"value": "+5", "id": "a", "client": "knob"}, "reply/knob") for _ in range(3)]
    assert replies[0] == replies[2]
    assert (replies[0]["id"], room.mpd.get_status()["volume"]) == ("a", "55")
    send_payload("volume", {"value": "+5", "id": "a", "client": "odd/#"}, "reply/odd%2F%23")
    assert room.mpd.get_status()["volume"] == "60"


def test_state_is_published_on_change_only(room):
    room.daemon.call("start", song=SEED)
    room.mpd.wait_until_elapsed(0.5)
    room.daemon.call("status")
    message_count = len(room.daemon.observer.get_payloads("state"))
    room.mpd.wait_until_elapsed(1.5)
    room.daemon.call("status")
    assert len(room.daemon.observer.get_payloads("state")) == message_count


def test_every_command_of_a_burst_gets_a_reply(room):
    observer = room.daemon.observer
    for _ in range(1500):
        observer.mqtt.publish(observer.topics.get_command_topic("volume"), "+1")
    wait_until(lambda: len(observer.get_payloads("reply")) == 1500)
    assert {reply["ok"] or reply["error"]["code"] for reply in observer.get_payloads("reply")} <= {True, "busy"}
    assert room.mpd.get_status()["volume"] == "100"


def test_command_line_client(room):
    run_pats = room.daemon.run_pats
    assert "Playing Amber River by Blue Quartet" in run_pats("start", "blue", "quartet", "amber", "river").stdout
    assert run_pats("volume", "-5").returncode == 0
    assert room.mpd.get_status()["volume"] == "45"
    table = run_pats("playlist", SEED, "--length", "4").stdout.splitlines()
    assert (len(table), table[0].split()[:2], table[1].split()[:2]) == (5, ["title", "artist"], ["Amber", "River"])
    run_pats("judge", "--liked", SEED, "delta winter", "--rejected", "island river")
    verdicts = {"liked": [SEED, "jazz/delta-winter.flac"], "rejected": ["metal/island-river.flac"]}
    assert json.loads(run_pats("--json", "verdicts").stdout) == verdicts
    failed_process = run_pats("like", "zzzzqqqq")
    assert (failed_process.returncode, failed_process.stdout, failed_process.stderr.count("\n")) == (1, "", 1)


def test_bash_completes_verbs():
    script = f'eval "$({sys.executable} -m pats_remote completion bash)"; COMP_WORDS=(pats rej); COMP_CWORD=1; '
    script += '$(complete -p pats | grep -o "_shtab[a-z_]*") pats rej pats; echo "${COMPREPLY[@]}"'
    assert subprocess.run(["bash", "-c", script], capture_output=True, text=True).stdout.split() == ["reject"]
