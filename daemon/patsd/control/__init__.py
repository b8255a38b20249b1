"""MQTT: dispatches commands to handlers and publishes the state."""
