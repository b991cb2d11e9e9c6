"""What the fuzzers share. FUZZ_ROUNDS multiplies their length, and FUZZ_SEED gives other inputs."""

import os
import random
from collections import Counter

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "1"))
SEED = int(os.environ.get("FUZZ_SEED", "0"))

_EDGES = [0, 1, 0x7F, 0x80, 0xFF, 0x7FFF, 0xFFFF, 2**24, 2**31 - 1, 2**31, 2**32 - 1]


def random_for(name):
    return random.Random(f"{SEED} {name}")


def damaged(data, chance, words=()):
    """One to three changes: bytes flipped, cut, dropped, repeated, or replaced by an extreme number or a word."""
    data = bytearray(data)
    for _ in range(chance.choice([1, 1, 2, 3])):
        at, span = chance.randrange(len(data) + 1), chance.choice([1, 2, 4, 16, 200])
        match chance.choice(["flip"] * 4 + ["edge"] * 4 + ["cut", "drop", "repeat"] + ["word"] * 12 * bool(words)):
            case "flip":
                data[at : at + 1] = bytes(byte ^ 1 << chance.randrange(8) for byte in data[at : at + 1])
            case "edge":
                size = chance.choice([1, 2, 4])
                data[at : at + size] = chance.choice(_EDGES).to_bytes(4, "little")[:size]
            case "cut":
                del data[at:]
            case "drop":
                del data[at : at + span]
            case "repeat":
                data[at:at] = data[at : at + span] * chance.choice([1, 3, 100])
            case "word":
                data[at : at + chance.choice([0, 1, 3])] = chance.choice(words)
    return bytes(data)


class Campaign:
    """Sends requests, and keeps each input that got anything but an answer or a clear refusal."""

    def __init__(self, server, folder):
        self.server, self.folder = server, folder
        self.outcomes, self.faults = Counter(), []

    def attempts(self, count):
        """Yields `count` times, and then on until a quarter as many inputs were accepted and worked.

        Most damage to JSON is refused at once, and a refusal exercises nothing behind the first check.
        """
        self._least_used = count // 4
        for attempt in range(20 * count):
            if attempt >= count and self.outcomes["used"] >= self._least_used:
                return
            yield attempt

    def begin(self, data, path, note, **params):
        """Posts one input, and gives what it became, or None if it was refused."""
        self._data, self._note = data, note
        reply = self.send("POST", path, content=data, params=params)
        self.outcomes["accepted" if reply.is_success else "refused"] += 1
        return reply.json() if reply.is_success else None

    def send(self, method, path, **options):
        # The server closes a connection after a fault, which would hide the next reply.
        options["headers"] = {"connection": "close"} | options.get("headers", {})
        try:
            reply = self.server.http.request(method, path, timeout=120, **options)
        except Exception as error:
            self._keep(f"{method} {path}: {error!r}")
            raise AssertionError(self.faults[-1]) from error
        if not reply.is_success and not (reply.is_client_error and reply.json().keys() & {"detail", "error"}):
            self._keep(f"{method} {path}: {reply.status_code}")
        return reply

    def _keep(self, what):
        file = self.folder / f"fault{len(self.faults)}"
        file.write_bytes(self._data)
        self.faults.append(f"{what} after {self._note}, kept as {file}")

    def finish(self):
        print(f"\ninputs: {dict(self.outcomes)}")
        assert not self.faults, "\n".join(self.faults)
        assert self.outcomes["used"] >= self._least_used, f"too few inputs were accepted and worked: {self.outcomes}"
        assert self.server.get("/health")
