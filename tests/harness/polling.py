import time


def wait_until(condition, description=None, timeout_s=60):
    """Poll `condition` and return its first truthy result. Fail after `timeout_s`."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {description or condition.__code__}"
        time.sleep(0.02)
    return value
