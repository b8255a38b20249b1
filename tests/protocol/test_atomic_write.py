import pytest

from pats_protocol.atomic_write import open_atomic


def test_failed_write_keeps_previous_content_and_removes_temporary_file(tmp_path):
    path = tmp_path / "table.csv"
    with open_atomic(path, 0o600) as file:
        file.write(b"previous")
    with pytest.raises(RuntimeError), open_atomic(path) as file:
        file.write(b"partial")
        raise RuntimeError
    assert (path.read_bytes(), path.stat().st_mode & 0o777, list(tmp_path.iterdir())) == (b"previous", 0o600, [path])
