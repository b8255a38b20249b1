"""Help, suggestions, output and progress of the `pats` command line."""

import os
import pty
import re
import subprocess
import sys
from contextlib import suppress
from datetime import datetime

import pytest
from msgspec import Struct

from pats_protocol.commands import parse_command
from pats_protocol.errors import PatsError
from pats_protocol.messages import Song
from pats_protocol.suggestions import suggest_command
from pats_protocol.verbs.queue import HistoryResult, PlayedSong, QueuedSong
from pats_remote.cli import get_summaries, parse_arguments
from pats_remote.help_text import EXAMPLES, HIDDEN_VERBS, VERB_GROUPS, format_overview
from pats_remote.output import print_text
from tests.harness.daemon import Daemon, build_clean_environment
from tests.harness.servers import MpdServer
from tests.library.musicbrainz_server import run_musicbrainz_server

URI = "jazz/amber-river.flac"


@pytest.fixture(scope="module")
def daemon(music, tmp_path_factory):
    directory = tmp_path_factory.mktemp("cli")
    with (
        run_musicbrainz_server([]) as server,
        MpdServer(directory / "mpd", music) as mpd,
        Daemon(directory / "patsd", "--mpd", mpd.start().address, "--musicbrainz", server.url) as daemon,
    ):
        yield daemon.start()


def run_pats_on_terminal(daemon, *arguments, is_piped=False):
    """Return what a pseudo-terminal received. With `is_piped`, it is only the standard error."""
    primary, secondary = pty.openpty()
    command = [sys.executable, "-m", "pats_remote", "--state", daemon.state_directory, *arguments]
    stdout, output = subprocess.PIPE if is_piped else secondary, b""
    with subprocess.Popen(command, stdout=stdout, stderr=secondary, env=daemon.env | {"TERM": "xterm"}) as process:
        os.close(secondary)
        with suppress(OSError):  # EIO after the process exits
            while chunk := os.read(primary, 4096):
                output += chunk
    os.close(primary)
    assert process.returncode == 0, output
    return output.decode()


def capture_exit_output(capsys, *arguments):
    with pytest.raises(SystemExit):
        parse_arguments(list(arguments))
    return "".join(capsys.readouterr())


def test_every_verb_is_in_one_group_or_hidden():
    listed_verbs = [*HIDDEN_VERBS, *(name for names in VERB_GROUPS.values() for name in names)]
    assert [name for name in get_summaries() if listed_verbs.count(name) != 1] == []


@pytest.mark.parametrize("argument", ["--help", "-h", "help"])
def test_help_starts_with_everyday_verbs_and_omits_hidden_ones(capsys, argument):
    verbs = re.findall(r"^  (\w+)  ", capture_exit_output(capsys, argument), re.MULTILINE)
    assert verbs[:4] == ["pats", "start", "status", "play"]
    assert set(verbs[1:]) == set(get_summaries()) - set(HIDDEN_VERBS)


def test_help_omits_a_grouped_verb_that_does_not_exist():
    summaries = {name: summary for name, summary in get_summaries().items() if name != "seek"}
    assert "seek" not in format_overview(summaries)


@pytest.mark.parametrize("example", [example for example in EXAMPLES if "--help" not in example])
def test_help_example_is_a_valid_command_line(example):
    arguments = example.split()[1:]
    assert parse_arguments(arguments).verb == [*arguments, "status"][0]


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        *((word, "reject") for word in ("dislike", "dislke", "Dislike", "dont-like", "hate", "thumbs_down", "rejcet")),
        *(("love", "like"), ("unlike", "forget"), ("unban", "ban --lift"), ("unpause", "play"), ("skip", "next")),
        *(("unrte", "unrate"), ("unreject", "undo"), ("unpair", "revoke"), ("unmute", "mute off")),
    ],
)
def test_unknown_verb_suggests_its_synonym_in_the_terminal_and_over_mqtt(capsys, word, expected):
    assert f"did you mean '{expected}'?" in capture_exit_output(capsys, word)
    with pytest.raises(PatsError, match=f"did you mean '{expected}'"):
        parse_command(word, b"")


@pytest.mark.parametrize("prefix", ["un", "dis", "no", "not-", "dont_", "never"])
def test_negated_verb_never_suggests_that_verb(prefix):
    verbs = get_summaries()
    assert [verb for verb in verbs if suggest_command(prefix + verb, verbs) == verb] == []


@pytest.mark.parametrize(
    "command_line",
    [
        "patsd --mpd s3cret@./socket",
        "patsd doctor --mpd s3cret@./socket",
        "patsd --mdp=s3cret@./socket",
        "patsd --mpd-password=s3cret",
        "pats_remote --mpd s3cret@./socket",
        "pats_remote status --mpd-password s3cret",
    ],
)
def test_password_on_the_command_line_is_never_printed(tmp_path, command_line):
    command = [sys.executable, "-m", *command_line.split(), "--state", "state"]
    env = build_clean_environment(tmp_path, PATSD_LISTEN="127.0.0.1")
    process = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=120)
    output = process.stdout + process.stderr
    assert process.returncode != 0
    assert "s3cret" not in output
    assert "***" in output or "--mpd-password-file" in output


class SeveralLists(Struct):
    songs: list[Song]
    albums: list[str]


def test_empty_lists_are_omitted_unless_all_are_empty(capsys):
    print_text(SeveralLists([], ["Blue"]))
    print_text(SeveralLists([], []))
    assert capsys.readouterr().out == "albums:\n  Blue\nsongs, albums: none\n"


def test_song_table_starts_with_the_fields_of_a_subclass(capsys):
    print_text(SeveralLists([QueuedSong("a.flac", "Title", "Artist", id=7)], []))
    assert capsys.readouterr().out.split() == ["songs:", "id", "title", "artist", "7", "Title", "Artist"]


def test_history_shows_the_local_time(capsys):
    print_text(HistoryResult([PlayedSong("a.flac", "Title", "", at=int(datetime(2026, 3, 1, 7, 5).timestamp()))]))
    assert capsys.readouterr().out.split() == ["at", "title", "2026-03-01", "07:05", "Title"]


def test_no_verb_shows_the_status_and_a_hidden_verb_runs(daemon):
    daemon.call("start", song=URI)
    assert "Amber River" in daemon.run_pats().stdout.splitlines()[0]
    assert "has no cover" in daemon.run_pats("cover", URI).stdout


def test_progress_is_shown_only_on_a_terminal_without_json(daemon, tmp_path):
    table, playlist = tmp_path / "[b]songs.csv", tmp_path / "late.m3u"
    playlist.write_text(f"{URI}\njazz/amber-winter.flac\njazz/delta-river.flac\n")
    assert re.search("Exporting.*100%", run_pats_on_terminal(daemon, "export", table))
    assert re.search(r"(?s)Sending \[b]songs.*100%.*Importing.*Songs in", run_pats_on_terminal(daemon, "import", table))
    assert "Learning from late.m3u" in run_pats_on_terminal(daemon, "learn", playlist)
    assert run_pats_on_terminal(daemon, "import", table, is_piped=True) == ""
    assert run_pats_on_terminal(daemon, "--json", "export", table) == ""
    assert run_pats_on_terminal(daemon, "export").startswith("uri,")


@pytest.mark.slow
def test_background_lookup_is_followed_to_its_end_on_a_terminal(daemon):
    output = run_pats_on_terminal(daemon, "lookup", URI, "--scope", "album", "--contact", "me@example.org")
    assert re.search(r"(?s)Looking up 4 songs.*(25|50|75)%.*Looked up 4 of 4", output)
