"""A TCP relay that can be cut: it then swallows what it gets, and mending it breaks the old connections."""

import contextlib
import select
import socket
import threading

from rig import free_port


class CuttableLink(contextlib.AbstractContextManager):
    def __init__(self, target):
        host, port = target.split(":")
        self.target, self.listener = (host, int(port)), socket.create_server(("127.0.0.1", free_port()))
        self.address = f"127.0.0.1:{self.listener.getsockname()[1]}"
        self.cut, self.closed, self.pairs, self.spoilt = False, False, {}, set()
        self.thread = threading.Thread(target=self.relay)
        self.thread.start()

    def __exit__(self, *error):
        self.closed = True
        self.thread.join()
        for end in (self.listener, *self.pairs):
            end.close()

    def relay(self):
        while not self.closed:
            for end in select.select([self.listener, *self.pairs], [], [], 0.02)[0]:
                if end is self.listener:
                    self.connect(end.accept()[0])
                elif end in self.pairs:
                    self.forward(end)
            while self.spoilt and not self.cut:
                self.drop(self.spoilt.pop())

    def connect(self, near):
        try:
            far = socket.create_connection(self.target)
        except OSError:
            return near.close()
        for end in (near, far):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.pairs |= {near: far, far: near}

    def forward(self, end):
        with contextlib.suppress(OSError):
            if data := end.recv(1 << 16):
                return self.spoilt.add(end) if self.cut or end in self.spoilt else self.pairs[end].sendall(data)
        self.drop(end)

    def drop(self, end):
        if other := self.pairs.pop(end, None):
            del self.pairs[other]
            end.close()
            other.close()
