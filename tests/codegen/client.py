"""A client of `derivc lsp` that can also send what no editor would."""

import json
import re
import subprocess
from pathlib import Path
from typing import Any

Json = Any


def position(text: str, offset: int) -> Json:
    """As the protocol counts: lines end at CR and LF, and columns are units of UTF-16."""
    lines = text[:offset].replace("\r\n", "\n").replace("\r", "\n").split("\n")
    return {"line": len(lines) - 1, "character": len(lines[-1].encode("utf-16-le")) // 2}


def offset_of(text: str, place: Json) -> int:
    return max(i for i in range(len(text) + 1) if position(text, i) == place)


def covered(text: str, span: Json) -> str:
    return text[offset_of(text, span["start"]) : offset_of(text, span["end"])]


def edited(text: str, edit: Json) -> str:
    start, end = (offset_of(text, edit["range"][side]) for side in ("start", "end"))
    return text[:start] + str(edit["newText"]) + text[end:]


class Client:
    def __init__(self, derivc: Path, folder: Path) -> None:
        self.folder = folder
        self.server = subprocess.Popen(
            [derivc, "lsp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE
        )
        assert self.server.stdin and self.server.stdout
        self.requests, self.replies = self.server.stdin, self.server.stdout
        self.count = 0
        self.published: dict[str, Json] = {}
        self.log: list[str] = []

    def end(self) -> int:
        """Returns the exit status. A sanitizer's report is an error."""
        if not self.replies.closed and (complaints := self.server.communicate()[1]):
            raise RuntimeError(complaints.decode())
        return self.server.returncode

    def send_bytes(self, data: bytes) -> None:
        self.requests.write(data)
        self.requests.flush()

    def send(self, message: Json) -> None:
        body = message if isinstance(message, bytes) else json.dumps(message).encode()
        self.send_bytes(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))

    def notify(self, method: str, parameters: Json = None) -> None:
        self.send({"jsonrpc": "2.0", "method": method, "params": parameters})

    def receive(self) -> Json:
        header = self.replies.readline()
        if not header:
            raise EOFError(f"the server ended with status {self.end()}")
        self.replies.readline()
        message = json.loads(self.replies.read(int(header.split()[1])))
        if message.get("method") == "textDocument/publishDiagnostics":
            self.published[message["params"]["uri"]] = message["params"]["diagnostics"]
        elif message.get("method") == "window/logMessage":
            self.log.append(message["params"]["message"])
        return message

    def reply(self) -> Json:
        while "id" not in (message := self.receive()):
            pass
        return message

    def ask(self, method: str, parameters: Json = None) -> Json:
        self.count += 1
        self.send({"jsonrpc": "2.0", "id": self.count, "method": method, "params": parameters})
        return self.reply()

    def start(self, capabilities: Json = None) -> Json:
        result = self.ask("initialize", {"capabilities": capabilities or {}})["result"]
        self.notify("initialized", {})
        return result

    def uri(self, name: str) -> str:
        return name if name.startswith("untitled:") else (self.folder / name).as_uri()

    def document(self, name: str, **fields: Json) -> Json:
        return {"textDocument": {"uri": self.uri(name), **fields}}

    def open(self, name: str, text: str) -> None:
        self.notify("textDocument/didOpen", self.document(name, version=0, text=text))

    def change(self, name: str, *changes: Json) -> None:
        self.count += 1
        document = self.document(name, version=self.count)
        self.notify("textDocument/didChange", {**document, "contentChanges": changes})

    def wait(self) -> None:
        """The server publishes what it has to before it answers a request, even an unknown one."""
        self.ask("$/wait")

    def diagnostics(self, name: str) -> Json:
        self.wait()
        return self.published.get(self.uri(name), [])

    def resident_kilobytes(self) -> int:
        """Once it sleeps, as it frees a message's memory only after it has answered."""
        status = ""
        while not re.search(r"State:\s+[SZ]", status):
            status = Path(f"/proc/{self.server.pid}/status").read_text()
        return int(status.split("VmRSS:")[1].split()[0])
