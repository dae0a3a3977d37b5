#!/usr/bin/env python3
# SPDX-License-Identifier: Apache-2.0
"""Lists, starts and stops the programs of a doca_grpc daemon, softdpu's or NVIDIA's."""
import argparse
import contextlib
import importlib
import json
import math
import os
import re
import shlex
import ssl
import sys
from pathlib import Path
from typing import Any, Callable, NoReturn

SYSTEM_PYTHON = "/usr/bin/python3"
DEFAULT_PORT = 51000
# A command gives what --json prints, and what is printed without that.
Result = tuple[dict[str, Any], str]


class CommandError(Exception):
    """Ends the command with a message and status 1."""


def load(name: str) -> Any:
    """Imports gRPC or one of our generated modules. Debian's packages serve only Debian's interpreter."""
    try:
        return importlib.import_module(name)
    except (ImportError, TypeError) as error:
        if os.path.exists(SYSTEM_PYTHON) and "SOFTDPU_CLIENT_RERUN" not in os.environ:
            os.execve(SYSTEM_PYTHON, [SYSTEM_PYTHON, *sys.argv], {**os.environ, "SOFTDPU_CLIENT_RERUN": "1"})
        raise CommandError(f"{error}; install python3-grpcio and python3-protobuf") from None


def printable(text: str) -> str:
    """Escapes control characters, so that a server's text cannot drive the terminal."""
    return "".join(c if c.isprintable() or c in "\n\t" else c.encode("unicode_escape").decode() for c in text)


def warn(text: str) -> None:
    print(f"doca_grpc_client.py: {printable(text)}", file=sys.stderr)


def parse_port(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,5}", text) or int(text) > 65535:
        raise argparse.ArgumentTypeError(f"the port {text!r} is no number from 0 to 65535")
    return int(text)


def parse_seconds(text: str) -> float:
    if not 0 < float(text) <= 86400:
        raise argparse.ArgumentTypeError("it must be above 0, and at most 86400")
    return float(text)


def parse_server(text: str) -> str:
    if text.count(":") > 1 and not text.startswith("["):
        text = f"[{text}]"
    match = re.fullmatch(r"([\w.-]+|\[[\w:.%]+\])(?::(.*))?", text)
    if not match:
        raise argparse.ArgumentTypeError(f"{text!r} is not HOST[:PORT] or [IPV6][:PORT]")
    return f"{match[1]}:{DEFAULT_PORT if match[2] is None else parse_port(match[2])}"


class Client:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.grpc = load("grpc")
        self.doca = load("doca_grpc_orchestrator_pb2")
        self.extra = load("softdpu_instances_pb2")
        settings = [("grpc.enable_http_proxy", 0)]
        if options.ca:
            files = (Path(path).read_bytes() for path in (options.ca, options.key, options.certificate))
            try:  # gRPC would only say that it cannot connect.
                ssl.create_default_context(cafile=options.ca).load_cert_chain(options.certificate, options.key, "")
            except OSError as error:
                raise CommandError(f"cannot use the files of --ca, --certificate and --key: {error}") from None
            self.channel = self.grpc.secure_channel(options.server, self.grpc.ssl_channel_credentials(*files), settings)
        else:
            self.channel = self.grpc.insecure_channel(options.server, settings)

    def call(self, method: str, request: Any, reply_type: Any) -> Any:
        if self.options.debug:
            warn(f"calling {method} at {self.options.server} with {{{' '.join(str(request).split())}}}")
        stub = self.channel.unary_unary(method, type(request).SerializeToString, reply_type.FromString)
        try:
            return self.wait(stub.future(request))
        except self.grpc.RpcError as error:
            server, codes = self.options.server, self.grpc.StatusCode
            raise CommandError({
                codes.UNAVAILABLE: f"cannot reach {server}; is doca_grpc running there, and do both sides agree on "
                                   f"TLS? ({error.details()})",
                codes.UNIMPLEMENTED: f"{server} does not serve {method}. `ps`, `logs` and arguments that are empty or "
                                     "hold spaces need softdpu's daemon",
                codes.PERMISSION_DENIED: f"{server} refused this client: {error.details()}",
            }.get(error.code(), error.details() or error.code().name)) from None

    def wait(self, call: Any) -> Any:
        """Counts slices of waiting, since a deadline would also count the time for which the job is suspended."""
        slices = max(4, math.ceil(self.options.timeout / 0.1))
        for _ in range(slices):
            with contextlib.suppress(self.grpc.FutureTimeoutError):
                return call.result(self.options.timeout / slices)
        call.cancel()
        raise CommandError(f"{self.options.server} gave no answer in {self.options.timeout:g} seconds")

    @staticmethod
    def check(status: Any) -> None:
        if status.is_error:
            raise CommandError(status.error_msg)
        if status.error_msg:
            warn(status.error_msg)

    def list_programs(self) -> Result:
        reply = self.call("/DocaOrchestrator/GetProgramList", self.doca.ProgramListReq(), self.doca.ProgramList)
        return {"programs": list(reply.program_names)}, "".join(f"{name}\n" for name in reply.program_names)

    def create(self) -> Result:
        name, *words = self.options.words
        port = self.options.port
        if all(word and " " not in word for word in words):
            method = "/DocaOrchestrator/Create"
            request = self.doca.Args(program_name=name, cmdline=" ".join(words), port=port)
        else:
            method = "/softdpu.v1.Instances/Start"
            request = self.extra.StartRequest(program_name=name, arguments=words, port=port)
        reply = self.call(method, request, self.doca.RichStatus)
        self.check(reply.err_status)
        return {"uid": reply.uid.uid}, reply.uid.uid + "\n"

    def destroy(self) -> Result:
        self.check(self.call("/DocaOrchestrator/Destroy", self.doca.Uid(uid=self.options.uid), self.doca.Status))
        return {"destroyed": self.options.uid}, f"destroyed {self.options.uid}\n"

    def ps(self) -> Result:
        reply = self.call("/softdpu.v1.Instances/List", self.extra.ListRequest(), self.extra.InstanceList)
        rows = [{"uid": each.uid, "program": each.program_name, "arguments": list(each.arguments), "pid": each.pid,
                 "state": self.extra.Instance.State.Name(each.state).lower(), "seconds": each.seconds, "end": each.end}
                for each in reply.instances if self.options.all or not each.end]
        table = [["UID", "PID", "STATE", "SECONDS", "COMMAND"]]
        table += [[row["uid"], str(row["pid"]), row["end"] or row["state"], f"{row['seconds']:.0f}",
                   shlex.join([row["program"], *row["arguments"]]).replace("\n", "\\n")] for row in rows]
        widths = [max(map(len, column)) for column in zip(*table)]
        return {"instances": rows}, "".join("  ".join(map(str.ljust, line, widths)).rstrip() + "\n" for line in table)

    def logs(self) -> Result:
        reply = self.call("/softdpu.v1.Instances/GetLog", self.doca.Uid(uid=self.options.uid), self.extra.Log)
        if reply.dropped_bytes and not self.options.json:
            warn(f"the first {reply.dropped_bytes} bytes are no longer kept")
        text = reply.text.decode(errors="backslashreplace")
        return {"text": text, "dropped_bytes": reply.dropped_bytes}, text


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("-d", "--debug", action="store_true", help="show each call on standard error")
    parser.add_argument("--json", action="store_true", help='print the result, or {"error": ...}, as JSON')
    parser.add_argument("--timeout", type=parse_seconds, default=60, metavar="SECONDS", help="(default: 60)")
    parser.add_argument("--ca", metavar="FILE", help="for mutual TLS: who signed the server's certificate")
    parser.add_argument("--certificate", metavar="FILE", help="for mutual TLS: this client's certificate")
    parser.add_argument("--key", metavar="FILE", help="for mutual TLS: its key")
    parser.add_argument("server", type=parse_server, metavar="SERVER[:PORT]", help=f"(default port: {DEFAULT_PORT})")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, action: Callable[[Client], Result], text: str) -> argparse.ArgumentParser:
        inner = commands.add_parser(name, help=text, description=text, allow_abbrev=False)
        inner.add_argument("--json", action="store_true", default=argparse.SUPPRESS, help="print JSON")
        inner.set_defaults(action=action)
        return inner

    command("list", Client.list_programs, "print the programs that may be started")
    create = command("create", Client.create, "start a program, wait until it is healthy, and print its UID")
    create.add_argument("-p", "--port", type=parse_port, default=0, help="where the program listens")
    create.add_argument("words", nargs=argparse.REMAINDER, metavar="NAME [ARGS...]", help="passed on as they are")
    command("destroy", Client.destroy, "stop a program, and wait until it is gone").add_argument("uid", metavar="UID")
    command("ps", Client.ps, "print the programs that run").add_argument(
        "-a", "--all", action="store_true", help="also those that ended lately")
    command("logs", Client.logs, "print the end of a program's output").add_argument("uid", metavar="UID")
    options = parser.parse_args()
    if options.action is Client.create and not options.words:
        create.error("the program's NAME is missing")
    if len({not options.ca, not options.certificate, not options.key}) > 1:
        parser.error("--ca, --certificate and --key go together")
    return options


def main() -> NoReturn:
    options = parse_arguments()
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "lib/softdpu/python"))
    os.environ.setdefault("GRPC_VERBOSITY", "ERROR" if options.debug else "NONE")
    try:
        record, text = options.action(Client(options))
        text = json.dumps(record) + "\n" if options.json else printable(text)
        sys.stdout.buffer.write(text.encode())
        sys.stdout.flush()
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        os._exit(1)
    except (CommandError, OSError, ValueError) as error:
        message = "the arguments must be UTF-8" if isinstance(error, UnicodeError) else str(error)
        warn(message)
        if options.json:
            print(json.dumps({"error": message}))
        sys.exit(1)
    sys.exit(0)


if __name__ == "__main__":
    main()
