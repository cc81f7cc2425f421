"""A load generator light enough to share two cores with what it loads."""

import json
import selectors
import socket
import time
from itertools import count


def flood(path, source, connections, seconds):
    """Each kept-alive connection is one user, who submits a new source as soon as the last is acknowledged.

    Returns how long each submission waited for its 202.
    """
    selector, numbers, sent, waits = selectors.DefaultSelector(), count(), {}, []
    run = time.time_ns()

    def send(connection):
        number = f"{run}-{next(numbers)}"
        body = json.dumps({"problem_id": "sum", "language": "c", "source": f"{source}// {number}"})
        head = f"POST /v1/submissions HTTP/1.1\r\nHost: judge\r\nX-Judge-User: load{connection.fileno()}\r\n"
        sent[connection] = time.monotonic()
        connection.sendall(
            f"{head}Idempotency-Key: {number}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
        )

    deadline = time.monotonic() + seconds
    for _ in range(connections):
        connection = socket.socket(socket.AF_UNIX)
        connection.connect(str(path))
        selector.register(connection, selectors.EVENT_READ)
        send(connection)
    while selector.get_map():
        for (connection, *_), _ in selector.select():
            answer = b""
            while not answer.endswith(b"}"):
                answer += (chunk := connection.recv(4096))
                assert chunk
            assert answer.startswith(b"HTTP/1.1 202"), answer
            waits.append(time.monotonic() - sent[connection])
            if time.monotonic() < deadline:
                send(connection)
            else:
                selector.unregister(connection)
                connection.close()
    return waits
