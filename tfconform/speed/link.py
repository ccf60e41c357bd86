"""Lines of JSON between `compare` and a benchmark process that it paces."""

import json
import socket
from typing import Any


class Link:
    def __init__(self, connection: socket.socket) -> None:
        self.connection = connection
        # Unbuffered, so that `select` sees every line that has not been read.
        self.lines = connection.makefile("rb", buffering=0)

    def fileno(self) -> int:
        return self.connection.fileno()

    def send(self, **message: Any) -> None:
        self.connection.sendall(json.dumps(message).encode() + b"\n")

    def receive(self) -> dict[str, Any]:
        line = self.lines.readline()
        if not line:
            raise ConnectionError("the other process has ended")
        message: dict[str, Any] = json.loads(line)
        return message

    def close(self) -> None:
        self.lines.close()
        self.connection.close()
