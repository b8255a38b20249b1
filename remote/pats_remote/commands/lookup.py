"""`pats lookup` on a terminal, where it shows the progress of the daemon's background job."""

import sys
import time
from typing import Any

from pats_protocol.client import Remote
from pats_protocol.verbs.library import Lookup, LookupResult
from pats_remote.progress import show_progress

POLL_INTERVAL_S = 0.5


def run_lookup_with_progress(remote: Remote, arguments: dict[str, Any]) -> LookupResult:
    with show_progress(True, "Asking MusicBrainz"):
        result = Lookup.parse_result(remote.call("lookup", **arguments))
    if not result.running or arguments.get("progress"):
        return result
    print("Ctrl-C leaves the look-up running in the background; `pats lookup --stop` ends it.", file=sys.stderr)
    with show_progress(True, f"Looking up {result.songs:,} songs", result.songs or None) as set_completed:
        while result.running:
            set_completed(sum(count or 0 for count in (result.found, result.doubtful, result.unknown)))
            time.sleep(POLL_INTERVAL_S)
            result = remote.execute_command(Lookup(progress=True))
    return result
