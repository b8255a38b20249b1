"""The MQTT topics of one room."""

import re
from urllib.parse import quote, unquote

ROOT = "pats"
AVAILABILITY_FILTER = f"{ROOT}/+/availability"
ONLINE, OFFLINE = "online", "offline"

# Separators, wildcards, the escape character, and code points for which a broker closes the connection.
_RESERVED_CHARACTER = re.compile(r"[/+#%\x00-\x1f\x7f-\x9f\ufdd0-\ufdef\ufffe\uffff]")


def escape_topic_level(name: str) -> str:
    return _RESERVED_CHARACTER.sub(lambda match: quote(match[0], safe=""), name)


def parse_room_name(topic: str) -> str:
    return unquote(topic.split("/")[1])


class Topics:
    def __init__(self, room: str) -> None:
        self.prefix = f"{ROOT}/{escape_topic_level(room)}/"
        self.availability = self.prefix + "availability"
        self.info = self.prefix + "info"
        self.state = self.prefix + "state"
        self.queue = self.prefix + "queue"
        self.contexts = self.prefix + "contexts"
        self.browsers = self.prefix + "browsers"
        self.speech = self.prefix + "speech"
        self.event = self.prefix + "event"

    def get_command_topic(self, verb: str) -> str:
        return f"{self.prefix}cmd/{verb}"

    def get_reply_topic(self, client: str | None = None) -> str:
        return f"{self.prefix}reply" if client is None else f"{self.prefix}reply/{escape_topic_level(client)}"
