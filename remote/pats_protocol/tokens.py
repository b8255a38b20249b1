"""Authentication secrets of remotes. The server stores only their hashes."""

import hashlib
import secrets


def generate_secret() -> str:
    return secrets.token_hex(20)


def hash_secret(secret: str) -> str:
    """A secret has too much entropy for a brute-force search, so its unsalted hash can be published."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
