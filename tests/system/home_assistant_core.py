"""Runs Home Assistant without its front end, under its own interpreter, so it cannot import patsd.

Arguments: a configuration directory and an MQTT entry as JSON. Each stdin line is a request, answered on stdout.
"""

import asyncio
import json
import logging
import sys

from homeassistant import auth, bootstrap, config, config_entries, core, core_config, loader
from homeassistant.helpers.json import json_dumps
from homeassistant.setup import async_setup_component


async def start_home_assistant(config_directory, broker):
    hass = core.HomeAssistant(config_directory)
    hass.config.skip_pip = True
    loader.async_setup(hass)
    settings = await config.async_hass_config_yaml(hass)
    hass.config_entries = config_entries.ConfigEntries(hass, settings)
    assert await bootstrap.async_load_base_functionality(hass)
    hass.auth = await auth.auth_manager_from_config(hass, [], [])
    await core_config.async_process_ha_core_config(hass, {})
    for domain in ("homeassistant", "http", "mqtt", "media_player", "automation"):
        assert await async_setup_component(hass, domain, settings), domain
    if not hass.config_entries.async_entries("mqtt"):
        entry = config_entries.ConfigEntry(
            domain="mqtt",
            title="broker",
            data=broker,
            options={},
            source="user",
            version=2,
            minor_version=1,
            unique_id=None,
            discovery_keys={},
            subentries_data=None,
        )
        await hass.config_entries.async_add(entry)
    await hass.async_start()
    return hass


async def handle_request(hass, request):
    match request:
        case ["states"]:
            return {state.entity_id: {**state.attributes, "state": state.state} for state in hass.states.async_all()}
        case ["call", action, data]:
            await hass.services.async_call(*action.split("."), data, blocking=True)
        case ["set", entity, state]:
            hass.states.async_set(entity, state)
        case ["image", entity]:
            return (await hass.data["image"].get_entity(entity).async_image()).hex()
    return None


async def main():
    logging.basicConfig(level=logging.WARNING)
    hass = await start_home_assistant(sys.argv[1], json.loads(sys.argv[2]))
    try:
        while line := await asyncio.to_thread(sys.stdin.readline):
            print(json_dumps(await handle_request(hass, json.loads(line))), flush=True)
    finally:
        await hass.async_stop(force=True)


if __name__ == "__main__":
    asyncio.run(main())
