"""Workers that are child processes of the daemon."""

from collections.abc import Sequence
from pathlib import Path

from judged.errors import JudgeError
from judged.worker.child import Child
from judged.worker.messages import Ready, Reply, decode_reply


class LocalTransport:
    def __init__(self, size: int, snapshots: Path, hidden: Sequence[Path]) -> None:
        self.size = size
        self.folders = snapshots, *hidden

    async def spawn(self, interval: float) -> tuple[Child[Reply], str]:
        child = await Child.start(decode_reply, "judged.worker.main", interval, *self.folders)
        try:
            match await child.receive():
                case Ready(level):
                    return child, level
                case reply:
                    raise JudgeError(f"a worker cannot start: {getattr(reply, 'reason', reply)}")
        except BaseException:
            await child.stop()
            raise
