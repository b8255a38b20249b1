"""LibraryManager against a real MPD."""

import asyncio
from contextlib import closing

from patsd.jukebox.library_manager import LibraryManager
from patsd.player.address import MpdAddress
from patsd.store.attributes import update_rows
from patsd.store.database import Database
from tests.harness.servers import MpdServer

URI = "jazz/amber-river.flac"


def run_scenario(scenario, music_directory, tmp_path):
    async def run_manager(address, database):
        snapshots = asyncio.Queue()
        manager = LibraryManager(address, database, lambda: snapshots.put_nowait(manager.snapshot))

        def set_play_count(count):
            with database.begin_transaction() as connection:
                update_rows(connection, "edit", {URI: {"plays": float(count)}})

        set_play_count(1)
        task = asyncio.create_task(manager.run())
        manager.request_mpd_sync()
        async with asyncio.timeout(120):
            await snapshots.get()
            await scenario(manager, set_play_count, snapshots)
        task.cancel()

    with MpdServer(tmp_path / "mpd", music_directory) as mpd, closing(Database(tmp_path / "store")) as database:
        asyncio.run(run_manager(MpdAddress.parse(mpd.start().address), database))


def test_concurrent_changes_are_batched_and_leave_the_previous_snapshot_intact(music, tmp_path):
    async def scenario(manager, set_play_count, snapshots):
        async def apply_edit(count):
            set_play_count(count)
            await manager.rebuild_snapshot()
            assert manager.library[URI].get_number("plays") >= count

        previous = manager.snapshot
        first_edit = asyncio.create_task(apply_edit(2))
        await asyncio.sleep(0)
        await asyncio.gather(first_edit, *map(apply_edit, range(3, 20)))
        assert snapshots.qsize() <= 2
        assert (previous.library[URI].get_number("plays"), manager.library[URI].get_number("plays")) == (1, 19)

    run_scenario(scenario, music, tmp_path)


def test_failed_rebuild_is_retried_with_all_changes(music, tmp_path, monkeypatch):
    async def scenario(manager, set_play_count, snapshots):
        with monkeypatch.context() as patch:
            patch.setattr("patsd.jukebox.library_manager.RETRY_DELAY_S", 0.01)
            patch.setattr("patsd.jukebox.library_manager.Curator", None)
            set_play_count(2)
            await manager.rebuild_snapshot()
            assert snapshots.empty()
        snapshot = await snapshots.get()
        assert snapshot.library[URI].get_number("plays") == 2
        assert snapshot.curator.library is manager.library

    run_scenario(scenario, music, tmp_path)
