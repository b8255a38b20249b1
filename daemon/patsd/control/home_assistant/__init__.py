"""Home Assistant's MQTT discovery: one device per room."""
