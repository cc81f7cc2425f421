import io
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from judge.client import ConnectionLost, connect


def test_a_download_that_is_cut_short_is_not_taken_for_whole(tmp_path, monkeypatch):
    def answer():
        with listener.accept()[0] as connection:
            connection.recv(4096)
            connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 10\r\n\r\nhalf")

    monkeypatch.chdir(tmp_path)  # a socket's path must be short
    with socket.socket(socket.AF_UNIX) as listener, ThreadPoolExecutor(1) as server:
        listener.bind("sock")
        listener.listen()
        server.submit(answer)
        with pytest.raises(ConnectionLost):
            connect("sock").download("/v1/backup", io.BytesIO())
