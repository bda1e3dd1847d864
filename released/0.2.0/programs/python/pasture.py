"""A game in Python: it runs `kenning serve`, and passes its own arguments on to that."""

import json
import math
import random
import signal
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

SIDE = 512
OFF_THE_MAP = 100  # The application's codes start at 100.


@dataclass
class Walker:
    stride: float
    at: list[float]
    goal: list[float]

    def step(self) -> None:
        distance = math.dist(self.at, self.goal)
        if distance <= self.stride:
            self.at = self.goal
        else:
            self.at = [a + (b - a) * self.stride / distance for a, b in zip(self.at, self.goal, strict=True)]


def anywhere() -> list[float]:
    return [random.uniform(1, SIDE - 1), random.uniform(1, SIDE - 1)]


def play(news: IO[str], ops: IO[str]) -> None:
    def send(op: str, **keys: Any) -> None:
        print(json.dumps({"op": op, **keys}), file=ops)

    flock = {f"sheep {n}": Walker(0.1, anywhere(), anywhere()) for n in range(300)}
    shepherds: dict[str, Walker] = {}
    for name, sheep in flock.items():
        send("spawn", id=name, archetype="Sheep", pos=sheep.at)

    for line in news:
        match json.loads(line):
            case {"type": "greeted", "session": name}:  # A real game would check its "token".
                middle = [SIDE / 2, SIDE / 2]
                shepherds[name] = Walker(0.6, middle, middle)
                send("spawn", id=name, archetype="Shepherd", pos=middle, fields={"name": name})
                send("open", session=name, profile="shepherd", control=name)
            case {"type": "command", "session": name, "sequence": sequence, "fields": {"point": [x, y, _]}}:
                if name in shepherds and 0 <= x <= SIDE and 0 <= y <= SIDE:
                    shepherds[name].goal = [x, y]
                else:
                    send("refuse", session=name, sequence=sequence, code=OFF_THE_MAP)
            case {"type": "closed", "session": name} if name in shepherds:
                del shepherds[name]
                send("despawn", id=name)
            case {"type": "listening" | "tick"}:
                for name, walker in (flock | shepherds).items():
                    if walker.at != walker.goal:
                        walker.step()
                        send("set", id=name, pos=walker.at)
                    elif name in flock:
                        walker.goal = anywhere()
                send("tick")  # The commands that were read and not refused count as applied.
                ops.flush()


def main() -> int:
    command = ["kenning", "serve", str(Path(__file__).with_suffix(".toml")), *sys.argv[1:]]
    server = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8")
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: server.terminate())
    assert server.stdout and server.stdin
    try:
        with server.stdin:
            play(server.stdout, server.stdin)
    except BrokenPipeError:  # The server has stopped first.
        pass
    return server.wait()


if __name__ == "__main__":
    sys.exit(main())
