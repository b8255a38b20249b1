"""The MQTT protocol, its client, and the utilities that the daemon and the remotes share."""

__version__ = "0.1.0"
PROTOCOL_VERSION = 1
