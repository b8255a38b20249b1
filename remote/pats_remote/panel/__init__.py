"""The touch panel: a web page, and a server that relays one room to it."""
