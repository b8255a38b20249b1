"""Threads, background tasks and locks for the event loop."""

import asyncio
import logging
import threading
from collections.abc import AsyncIterator, Callable, Coroutine
from concurrent.futures import Future
from contextlib import asynccontextmanager
from typing import Any

log = logging.getLogger(__name__)
_tasks: set[asyncio.Task[Any]] = set()  # the loop keeps only weak references to tasks


async def run_in_thread[T](function: Callable[[], T]) -> T:
    """Run `function` in a daemon thread. Unlike `asyncio.to_thread`, shutdown does not wait for it."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def resolve_future() -> None:
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=resolve_future, daemon=True).start()
    return await asyncio.wrap_future(future)


def spawn_task[T](coroutine: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    """Schedule a coroutine that no caller awaits, and log its exception if it raises one."""
    task = asyncio.create_task(coroutine)
    _tasks.add(task)
    task.add_done_callback(_on_task_done)
    return task


def _on_task_done(task: asyncio.Task[Any]) -> None:
    _tasks.discard(task)
    if not task.cancelled() and (error := task.exception()):
        log.error("a background task failed", exc_info=error)


class ReentrantLock:
    """A first-in, first-out lock that the owning task may acquire again."""

    def __init__(self) -> None:
        self._lock = asyncio.Lock()
        self._owner: asyncio.Task[Any] | None = None

    @property
    def is_locked(self) -> bool:
        return self._lock.locked()

    @asynccontextmanager
    async def acquire(self) -> AsyncIterator[None]:
        if self._owner is asyncio.current_task():
            yield
            return
        async with self._lock:
            self._owner = asyncio.current_task()
            try:
                yield
            finally:
                self._owner = None
