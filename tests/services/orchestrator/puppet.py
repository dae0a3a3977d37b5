#!/usr/bin/python3
# SPDX-License-Identifier: Apache-2.0
"""A managed program that does not use our library, and misbehaves as its first argument says."""
import json
import os
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc

mode = sys.argv[1]
address = json.load(open(sys.argv[2]))["grpc-address"] if mode == "--json" else sys.argv[-1]
print(json.dumps(sys.argv[1:]), flush=True)
if mode == "stubborn":
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
done = threading.Event()
methods = {"HealthCheck": lambda *_: b"", "Echo": lambda request, _: request}
if mode == "slow":
    signal.signal(signal.SIGUSR1, lambda *_: os._exit(0))
    methods["Destroy"] = lambda *_: (print("destroying", flush=True), b"")[1]
elif mode != "deaf":
    methods["Destroy"] = lambda *_: (mode == "stubborn" or done.set(), b"")[1]
handlers = {name: grpc.unary_unary_rpc_method_handler(method) for name, method in methods.items()}
server = grpc.server(ThreadPoolExecutor(2), [grpc.method_handlers_generic_handler("DocaOrchestration", handlers)])
server.add_insecure_port(address)
server.start()
for _ in range(600):  # A signal that another thread takes does not end a wait.
    if done.wait(0.1):
        break
server.stop(1).wait()
os._exit(0)
