# SPDX-License-Identifier: Apache-2.0
"""What the Flow server's tests share. Packets enter each port by a FIFO, and leave it into a file."""
import os
import struct
from socket import inet_aton

from grpc_rig import channel, free_port
from scapy.layers.inet import IP, UDP, Ether

import doca_flow_pb2 as pb
import doca_flow_pb2_grpc
import softdpu_flow_rules_pb2 as own
import softdpu_flow_rules_pb2_grpc
from machines import eventually

IN_USE, NOT_SUPPORTED, AGAIN, INVALID_VALUE, NOT_FOUND, BAD_STATE, ALREADY_EXIST, FULL = 3, 4, 5, 6, 16, 18, 23, 24
ONES = 0xffffffff
COUNTED = {"counter_type": pb.DocaFlowresourceTypeNonShared}
OUT, DROP = {"type": pb.FWD_PORT, "port_id": 1}, {"type": pb.FWD_DROP}
ETHER = Ether(src="02:00:00:00:00:01", dst="02:00:00:00:00:02")
METHODS = pb.DESCRIPTOR.services_by_name["DocaFlow"].methods_by_name
OWN_METHODS = own.DESCRIPTOR.services_by_name["FlowRules"].methods_by_name


def address(text):
    return int.from_bytes(inet_aton(text), "little")


def mac(text):
    return int.from_bytes(bytes.fromhex(text.replace(":", "")), "little")


def to_ip(value):
    return {"outer": {"l3_type": 1, "ip4": {"dst_ip": address(value) if isinstance(value, str) else value}}}


def ttl(value, **more):
    return {"outer": {"l3_type": 1, "ip4": {"ttl": value}}, **more}


def packet(destination="10.0.0.1", **fields):
    return ETHER / IP(src="10.9.9.9", dst=destination, **fields) / UDP(sport=5, dport=6) / b"payload"


class Server:
    def __init__(self, start, folder, *flags, ports=2):
        self.folder, self.seen, self.fifos = folder, [24] * ports, []
        for port in range(ports):
            os.mkfifo(folder / f"in{port}")
        self.address = f"127.0.0.1:{free_port()}"
        self.process = start("doca_flow_grpc", *flags, "-g", self.address, env={
            "SOFTDPU_PORTS": ",".join(f"pcap:{folder}/in{port}:{folder}/out{port}" for port in range(ports))})
        self.process.line()
        self.channel = channel(self.address)
        self.stub = doca_flow_pb2_grpc.DocaFlowStub(self.channel)
        self.rules = softdpu_flow_rules_pb2_grpc.FlowRulesStub(self.channel)

    def begin(self, mode="vnf,hws", **config):
        self.call("Init", queues=2, mode_args=mode, resource={"nb_counters": 99, "nb_meters": 9},
                  nr_shared_resources=[4, 4, 4, 0, 4], **config)
        for port in range(len(self.seen)):
            assert self.call("PortStart", port_id=port, devargs=str(port), priv_data_size=8 * port).port_id == port
            if port > 0 and "vnf" in mode:
                self.call("PortPair", port_id=port, pair_port_id=0)
        self.connect()
        return self

    def connect(self):
        for port in range(len(self.seen)):
            self.fifos.append(os.fdopen(os.open(self.folder / f"in{port}", os.O_RDWR), "wb", 0))
            self.fifos[-1].write(struct.pack("<IHHiIII", 0xa1b2c3d4, 2, 4, 0, 0, 65535, 1))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for fifo in self.fifos:
            fifo.close()
        self.call("ShutdownServer")
        self.channel.close()
        assert self.process.process.wait(20) == 0

    def ask(self, method, **fields):
        if method in OWN_METHODS:
            return getattr(self.rules, method)(getattr(own, OWN_METHODS[method].input_type.name)(**fields), timeout=20)
        name = method if method in METHODS else "DocaFlow" + method
        return getattr(self.stub, name)(getattr(pb, METHODS[name].input_type.name)(**fields), timeout=20)

    def call(self, method, **fields):
        reply = self.ask(method, **fields)
        assert reply.success and reply.result == 0, reply
        return reply

    def refused(self, code, text, method, **fields):
        reply = self.ask(method, **fields)
        assert (reply.success, reply.result) == (False, code) and text in reply.message, reply
        return reply

    def pipe(self, fwd=OUT, miss=None, root=True, attr=(), **cfg):
        cfg["attr"] = {"is_root": root, **dict(attr)}
        return self.call("PipeCreate", cfg=cfg, fwd=fwd, fwd_miss=miss).pipe_id

    def add(self, pipe, kind="", **fields):
        return self.call(f"Pipe{kind}AddEntry", pipe_id=pipe, **fields).entry_id

    def lead_to(self, pipe, **cfg):
        return self.add(self.pipe({"type": pb.FWD_PIPE, "next_pipe_id": pipe}, **cfg))

    def count(self, entry):
        return self.call("QueryEntry", entry_id=entry).query_stats.total_pkts

    def send(self, *packets, into=0, out=1):
        """Gives what leaves the port `out` up to the last packet, which must leave there."""
        *first, last = (bytes(each) for each in packets)
        for frame in *first, last[:-4] + b"LAST":
            self.fifos[into].write(struct.pack("<4I", 0, 0, len(frame), len(frame)) + frame)
        return self.receive(out)

    def receive(self, port):
        """Waits for the last packet of a `send`."""
        file = self.folder / f"out{port}"
        data = eventually(lambda: (data := file.read_bytes()[self.seen[port]:]).endswith(b"LAST") and data)
        self.seen[port] += len(data)
        left = []
        while data:
            size, = struct.unpack_from("<I", data, 8)
            left.append(Ether(data[16:16 + size]))
            data = data[16 + size:]
        return left
