"""Steps the swarm on the event loop: continuously until it has settled, then at a low rate."""

import asyncio

from patsd.jukebox.context_registry import ContextRegistry
from patsd.jukebox.library_manager import LibraryManager
from patsd.jukebox.tasks import ReentrantLock, run_in_thread

ENCOUNTERS_PER_STEP = 1000  # about 0.25 ms, which bounds the delay that the swarm adds to a command
SETTLED_INTERVAL_S = 0.2
LOCKED_INTERVAL_S = 0.005  # leaves the GIL and the core to a command's worker threads


async def run_swarm(library_manager: LibraryManager, contexts: ContextRegistry, command_lock: ReentrantLock) -> None:
    while True:
        is_settled = await _step_swarm(contexts) if library_manager.library else True
        await asyncio.sleep(SETTLED_INTERVAL_S if is_settled else LOCKED_INTERVAL_S * command_lock.is_locked)


async def _step_swarm(contexts: ContextRegistry) -> bool:
    """Return whether the swarm has settled. As a separate function, it releases a replaced curator before the sleep."""
    curator = await contexts.load_curator(context := contexts.active)
    curator.activate_context(context)
    curator.step_swarm(ENCOUNTERS_PER_STEP)
    if curator.needs_station_search:
        await run_in_thread(curator.get_stations)
    return curator.is_settled
