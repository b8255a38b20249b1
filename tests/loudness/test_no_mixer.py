"""Without a mixer, the radio prefers small steps in loudness."""

import numpy as np

from tests.harness.polling import wait_until
from tests.harness.servers import MpdServer

OUTPUT = 'audio_output {\ntype "null"\nname "null"\nmixer_type "none"\n}'


def test_radio_prefers_small_steps(create_daemon, music, tmp_path):
    uris = sorted(str(path.relative_to(music)) for path in music.rglob("*.flac"))
    levels_db = dict(zip(uris, np.random.default_rng(0).permutation(np.linspace(-26, -6, len(uris))), strict=True))
    with MpdServer(tmp_path / "mpd", music, output=OUTPUT) as mpd:
        daemon = create_daemon("--mpd", mpd.start().address, "--loudness-normalization", "on").start()
        daemon.call("import", csv="\n".join(["uri,loudness", *(f"{uri},{db:.1f}" for uri, db in levels_db.items())]))
        daemon.call("start", song=uris[0])
        played_uris = [uris[0]]
        for _ in range(20):
            mpd.call("playid", mpd.get_status()["nextsongid"])
            played_uris.append(mpd.get_current_uri())
            wait_until(lambda: len(mpd.get_upcoming_uris()) >= 3)
    steps_db = np.abs(np.diff([levels_db[uri] for uri in played_uris]))
    assert np.mean(steps_db > 6) <= 0.2  # 0.49 in a random order
