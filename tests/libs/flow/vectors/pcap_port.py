# SPDX-License-Identifier: Apache-2.0
"""The far end of a port that SOFTDPU_PORTS connects to pcap files."""
import os
import select
import struct
import time

FILE_HEADER = struct.Struct("=IHHiIII")
RECORD_HEADER = struct.Struct("=IIII")
MAGIC, SNAP_LENGTH, ETHERNET = 0xa1b2c3d4, 65535, 1


class PcapPort:
    def __init__(self, folder, number):
        self.input, self.output = folder / f"in{number}", folder / f"out{number}"
        os.mkfifo(self.input)
        # Opened for both, so that neither side waits for the other and the program never sees an end.
        self.fifo = os.open(self.input, os.O_RDWR | os.O_NONBLOCK)
        os.write(self.fifo, FILE_HEADER.pack(MAGIC, 2, 4, 0, 0, SNAP_LENGTH, ETHERNET))
        self.offset = FILE_HEADER.size

    def setting(self):
        return f"pcap:{self.input}:{self.output}"

    def send(self, frame, deadline):
        rest = RECORD_HEADER.pack(0, 0, len(frame), len(frame)) + frame
        while rest:
            if not select.select([], [self.fifo], [], max(0, deadline - time.monotonic()))[1]:
                raise TimeoutError("the program does not read its packets")
            rest = rest[os.write(self.fifo, rest):]

    def take(self):
        """The whole frames that have come out since the last call."""
        data = self.output.read_bytes() if self.output.exists() else b""
        frames = []
        while self.offset + RECORD_HEADER.size <= len(data):
            start = self.offset + RECORD_HEADER.size
            end = start + RECORD_HEADER.unpack_from(data, self.offset)[2]
            if end > len(data):
                break
            frames.append(data[start:end])
            self.offset = end
        return frames

    def close(self):
        os.close(self.fifo)
