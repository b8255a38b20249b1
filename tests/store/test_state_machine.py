"""Any order of copies, moves, retagging, unmounts, restarts, a full disk, corruption and restores, against a model.

In the model, data belongs to a file. Each action on a song has a unique label, which is both a context and a note.
"""

import shutil
import tempfile
from collections import Counter
from contextlib import nullcontext
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from patsd.store.backup_file import write_backup
from patsd.store.database import DATABASE_FILE_NAME, StoreError
from patsd.store.recovery import create_automatic_backup, list_archived_stores, restore_backup
from tests.store.library_state import LibraryState, build_entry, fail_disk_writes

DISKS = st.sampled_from(["local", "usb", "nas"])
INDICES = st.integers(0, 20)


@dataclass(eq=False)
class File:
    disk: str
    name: str
    audio: int
    title: str
    labels: list[str] = field(default_factory=list)


class StoreMachine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.directory = Path(tempfile.mkdtemp())
        self.state, self.numbers = LibraryState(self.directory), count()
        self.files = [
            File(disk, f"{audio}.flac", audio, f"Song {audio}") for audio, disk in enumerate(["local", "usb"] * 2)
        ]
        self.paths = {disk: disk for disk in ("local", "usb", "nas")}
        self.unmounted_disks, self.is_disk_full, self.backup_labels = set(), False, None
        self.changes_since_scan, self.changes_since_backup = Counter(), Counter()
        self.ambiguous_audio = set()
        """Duplicates that changed in several ways between two observations, so that no observer can tell them apart."""
        self.scan_files()

    def teardown(self):
        self.state.close()
        shutil.rmtree(self.directory)

    def list_files(self):
        return {
            f"{self.paths[file.disk]}/{file.name}": file for file in self.files if file.disk not in self.unmounted_disks
        }

    def select_file(self, index):
        items = list(self.list_files().items())
        return items[index % len(items)]

    def list_copies(self, audio):
        return [file for file in self.files if file.audio == audio]

    def is_fully_listed(self, audio):
        return all(file.disk not in self.unmounted_disks for file in self.list_copies(audio))

    def limit_writes(self):
        return fail_disk_writes() if self.is_disk_full else nullcontext()

    def scan_files(self, *changed_files):
        for counter in (self.changes_since_scan, self.changes_since_backup):
            counter.update(file.audio for file in changed_files)
        files = self.list_files()
        with self.limit_writes():
            self.state.scan_entries(*(build_entry(uri, file.title) for uri, file in files.items()))
        if not self.is_disk_full:
            self.record_ambiguity(self.changes_since_scan)
            self.changes_since_scan.clear()
            for uri, file in files.items():
                self.state.save_fingerprint(uri, f"f{file.audio}")

    def record_ambiguity(self, changes):
        self.ambiguous_audio |= {audio for audio in changes if changes[audio] > 1 and len(self.list_copies(audio)) > 1}

    def has_files(self):
        return bool(self.list_files())

    @precondition(has_files)
    @rule(index=INDICES)
    def judge_song(self, index):
        (uri, file), label = self.select_file(index), f"label {next(self.numbers)}"
        if self.is_disk_full:
            with pytest.raises(StoreError), fail_disk_writes():
                self.state.add_user_data(uri, label)
        else:
            self.state.history.add_context(label)
            self.state.add_user_data(uri, label, context=label)
            file.labels.append(label)

    @precondition(has_files)
    @rule(index=INDICES, disk=DISKS)
    def copy_file(self, index, disk):
        _, file = self.select_file(index)
        if disk not in self.unmounted_disks:
            if not self.is_fully_listed(file.audio):  # the copy could be the missing file
                self.ambiguous_audio.add(file.audio)
            self.files.append(File(disk, f"copy {next(self.numbers)}.flac", file.audio, file.title))
            self.scan_files(file)

    @precondition(has_files)
    @rule(index=INDICES, disk=DISKS, retag=st.booleans())
    def move_file(self, index, disk, retag):
        _, file = self.select_file(index)
        if disk not in self.unmounted_disks:
            file.disk, file.name = disk, f"moved {next(self.numbers)}.flac"
            file.title = f"Title {next(self.numbers)}" if retag else file.title
            self.scan_files(*[file] * (1 + retag))

    @precondition(has_files)
    @rule(first_index=INDICES, second_index=INDICES)
    def swap_files(self, first_index, second_index):
        (_, first), (_, second) = self.select_file(first_index), self.select_file(second_index)
        # A path that is reused while its file is retagged unobserved identifies no song, so swaps are observed.
        if first.audio != second.audio and not self.is_disk_full:
            first.disk, first.name, second.disk, second.name = second.disk, second.name, first.disk, first.name
            self.backup_labels = None
            self.scan_files(first, second)

    @precondition(has_files)
    @rule(index=INDICES)
    def retag_file(self, index):
        _, file = self.select_file(index)
        file.title = f"Title {next(self.numbers)}"
        self.scan_files(file)

    @rule(disk=DISKS)
    def rename_directory(self, disk):
        if disk not in self.unmounted_disks:
            self.paths[disk] = f"{disk} {next(self.numbers)}"
            self.scan_files(*(file for file in self.files if file.disk == disk))

    @rule(disk=DISKS)
    def toggle_mount(self, disk):
        self.unmounted_disks ^= {disk}
        self.scan_files(*{file.audio: file for file in self.files if file.disk == disk}.values())

    @rule()
    def toggle_full_disk(self):
        self.is_disk_full = not self.is_disk_full
        self.scan_files()

    @rule()
    def restart_daemon(self):
        self.state.restart()
        self.scan_files()

    @precondition(lambda self: not self.is_disk_full)
    @rule(is_automatic=st.booleans())
    def back_up_store(self, is_automatic):
        if is_automatic:
            create_automatic_backup(self.directory)
        else:
            write_backup(self.directory, self.directory / "backup.zip")
            self.backup_labels = {file: list(file.labels) for file in self.files}
            self.changes_since_backup.clear()

    @precondition(lambda self: self.backup_labels)
    @rule()
    def restore_store(self):
        self.state.close()
        with (self.directory / "backup.zip").open("rb") as backup:
            restore_backup(backup, self.directory)
        for file in self.files:
            file.labels = list(self.backup_labels.get(file, []))
        self.changes_since_scan = self.changes_since_backup.copy()
        self.state.open()
        self.scan_files()

    @rule()
    def corrupt_store(self):
        self.state.close()
        path, archive_count = self.directory / DATABASE_FILE_NAME, len(list_archived_stores(self.directory))
        path.write_bytes(path.read_bytes().replace(b"dinnerdinner", b"winnerdinner"))
        self.state.open()
        assert len(list_archived_stores(self.directory)) == archive_count + 1
        self.scan_files()

    @precondition(lambda self: not self.is_disk_full)
    @invariant()
    def check_data_of_each_file(self):
        notes, history = self.state.get_notes(), self.state.history
        verdicts = {label: history.get_verdicts(label) for label in history.list_contexts()}
        for uri, file in self.list_files().items():
            labels = [label for label in verdicts if uri in verdicts[label]]
            assert set(labels) <= {label for copy in self.list_copies(file.audio) for label in copy.labels}
            if file.audio not in self.ambiguous_audio:
                assert set(labels) >= set(file.labels)
                assert not file.labels or notes[uri] == file.labels[-1]
                assert labels == file.labels or not self.is_fully_listed(file.audio)
        ((signal_count,),) = self.state.database.fetch_rows("SELECT count(*) FROM signals")
        label_count = sum(len(file.labels) for file in self.files)
        assert label_count <= signal_count <= label_count * (len(self.files) if self.ambiguous_audio else 1)


@pytest.mark.parametrize("example_count", [10, pytest.param(200, marks=[pytest.mark.slow, pytest.mark.timeout(1800)])])
def test_store_matches_the_model(example_count):
    run_state_machine_as_test(StoreMachine, settings=settings(max_examples=example_count, stateful_step_count=40))
