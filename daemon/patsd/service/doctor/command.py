"""`patsd doctor`: runs the checks, and prints each result with its remedy."""

import sys
from collections.abc import Iterator

from pats_protocol import __version__
from pats_protocol.errors import PatsError, describe_error
from pats_protocol.terminal import CommandParser, sanitize_text
from patsd.service.doctor import analysis, music, network, playback, speech, storage
from patsd.service.doctor.check_result import CheckContext, CheckResult, make_fault
from patsd.service.installation import find_settings, switch_to_state_owner
from patsd.service.settings_loader import add_setting_flags

CHECKS = {
    "patsd": network.check_daemon,
    "ports": network.check_ports,
    "MPD": playback.check_mpd,
    "broker": network.check_broker,
    "music": music.check_music,
    "names": music.check_names,
    "analysis": analysis.check_music_model,
    "sound": playback.check_sound,
    "speech": speech.check_speech,
    "store": storage.check_store,
    "disk": storage.check_disk,
    "zeroconf": network.check_zeroconf,
}


def main(argv: list[str]) -> None:
    description = "Check a jukebox, running or not. Give it the daemon's options."
    parser = CommandParser(prog="patsd doctor", description=description)
    parser.add_argument("--faults-only", action="store_true", help="omit the checks that pass")
    add_setting_flags(parser)
    options = parser.parse_args(argv)
    settings = find_settings(options)
    switch_to_state_owner(settings.state)
    if not options.faults_only:
        print(f"patsd {__version__}, with its state in {settings.state}")
    has_faults = False
    for subject, result in _run_checks(CheckContext(settings)):
        has_faults |= result.level == "FAULT"
        if result.level != "ok" or not options.faults_only:
            print(f"{result.level:6}{subject:9}{sanitize_text(result.text)}", flush=True)
            if result.remedy:
                print(f"{'':15}-> {sanitize_text(result.remedy)}")
    sys.exit(1 if has_faults else 0)


def _run_checks(context: CheckContext) -> Iterator[tuple[str, CheckResult]]:
    for subject, run_check in CHECKS.items():
        try:
            for result in run_check(context):
                yield subject, result
        except (PatsError, OSError) as error:  # an unreadable password file, for example
            path = f"{error.filename}: " if isinstance(error, OSError) and error.filename else ""
            remedy = "correct the setting, or the permissions of the file that it names"
            yield subject, make_fault(path + describe_error(error), remedy)
