# SPDX-License-Identifier: Apache-2.0
"""doca_grpc's configuration, through --check-config."""
import random

import pytest

PLAIN = """[DOCA gRPC Programs]
flow = /bin/true
other = /bin/false

[Host]
server_address = 127.0.0.1
programs = flow, other

[Six]
server_address = [::1]:51001
programs = other
"""
MEANING = """127.0.0.1:51000, plaintext
  flow = /bin/true
  other = /bin/false
[::1]:51001, plaintext
  other = /bin/false
"""


@pytest.fixture
def check(run, tmp_path):
    def check_text(text, status=0):
        (tmp_path / "my.conf").write_bytes(text.encode() if isinstance(text, str) else text)
        return run("doca_grpc", "--config", "my.conf", "--check-config", status=status, cwd=tmp_path, errors="replace")
    return check_text


@pytest.mark.parametrize("text", [
    PLAIN, PLAIN.encode("utf-8-sig"), PLAIN.encode("utf-16"), PLAIN.replace("\n", "\r\n"), PLAIN.replace("\n", "\r"),
    PLAIN.replace(" = ", ":"), PLAIN.upper().replace("/BIN/TRUE", "/bin/true").replace("/BIN/FALSE", "/bin/false"),
    PLAIN.replace("\n", "\n\n  # remark\n; remark\n"), PLAIN.replace("\n", "  \n\t").replace("[D", "\t[D").rstrip(),
    PLAIN.replace("flow, other", "\n  flow,\n\n  other, flow,"),
    PLAIN.replace("flow, other", "flow," + " " * 9000 + "other"),
    PLAIN.replace("Host", "x" * 300 + "1").replace("Six", "x" * 300 + "2"), PLAIN.replace("Six", "Host] [6"),
    PLAIN.replace("/bin/true", "%(a ;b)s\na ;b = /bin/true"), PLAIN + "\fnote = unused",
    "[DEFAULT]\nroot = /bin\nprograms = other\n" + PLAIN.replace("/bin", "%(Root)s").replace("programs = other", "")])
def test_spellings_load_alike(check, text):
    result = check(text)
    assert (result.stdout, result.stderr) == (MEANING, "")


@pytest.mark.parametrize("old, new, message", [
    ("[DOCA gRPC Programs]\n", "", "1: a key comes before"),
    ("DOCA gRPC Programs", "Programs", " it lacks the section [DOCA gRPC Programs]"),
    ("flow = /bin/true\nother = /bin/false", "", "1: the section names no program"),
    ("[Host]", "[Host", "5: the section's name lacks"),
    ("[Six]", "[HOST]", "9: the section 'HOST' began on line 5"),
    ("other = /bin/false", "FLOW = x", "3: the key 'flow' is on line 2"),
    ("other = /bin/false", "other", "3: 'other' is neither"),
    ("other = /bin/false", "= x", "3: '= x' is neither"),
    ("other = /bin/false", "other =", "3: the program needs one path"),
    ("other = /bin/false", "  other = /bin/false", "2: the program needs one path"),
    ("/bin/false", "100%", "3: a '%' must be doubled"),
    ("/bin/false", "%(nothing)s", "3: there is no key 'nothing'"),
    ("/bin/false", "%(other)s", "3: '%(key)s' goes in a circle"),
    ("/bin/false", "a\0b", "3: it holds a null byte"),
    ("server_address = 127.0.0.1", "", "5: the section 'Host' lacks the key server_address"),
    ("127.0.0.1", "127.0.0.1:65536", "6: the address '127.0.0.1:65536' has a port that is no number"),
    ("127.0.0.1", "unix:80", "6: the address 'unix:80' is not HOST"),
    ("[Six]", "[Empty]\n[Six]", "9: the section 'Empty' lacks the key server_address"),
    ("127.0.0.1", "1:2:3", "6: the address '1:2:3' is not HOST"),
    ("127.0.0.1", "", "6: the address '' is not HOST"),
    ("[::1]:51001", "127.0.0.1:51000", "10: another section listens on 127.0.0.1:51000"),
    ("flow, other", "flow, ghost", "7: the program 'ghost' is not in"),
    ("flow, other", " , ", "7: the list of programs is empty"),
    ("flow, other", "flow\nallowed_peer = 127.0.0.1", "8: there is no key 'allowed_peer'"),
    ("flow, other", "flow\ntls_kye = x", "8: there is no key 'tls_kye'"),
    ("flow, other", "flow\ntls_key = x", "5: the section 'Host' lacks the key tls_certificate"),
    ("flow, other", "flow\ntls_key = x\ntls_certificate = x\ntls_client_ca = x", "8: cannot use"),
    ("127.0.0.1", "192.0.2.1", "6: 192.0.2.1:51000 is not loopback, so it needs TLS or a list of the peers allowed"),
    ("127.0.0.1", "192.0.2.1\nallowed_peers =", "7: 192.0.2.1:51000 is not loopback"),
    ("flow, other", "flow\nallowed_peers = host", "8: the peer 'host' is no IP address"),
    ("flow, other", "flow\nallowed_peers = 192.0.2.0/33", "8: the peer '192.0.2.0/33' is no IP address"),
    ("flow, other", "flow\nallowed_peers = ::1/", "8: the peer '::1/' is no IP address"),
    ("flow, other", "flow\nunguarded_programs = other", "8: the program 'other' is not on this listener"),
    ("[Six]", "".join(f"[{n}]\n" for n in range(70)), "71: there are more than the limit of 64 sections")])
def test_a_mistake_names_the_file_the_line_and_the_cause(check, old, new, message):
    result = check(PLAIN.replace(old, new), status=2)
    assert "my.conf:" + message in result.stderr and result.stdout == ""


def test_files_that_cannot_serve(check, run, source, tmp_path):
    assert "absent.conf" in run("doca_grpc", "--config", tmp_path / "absent.conf", status=2).stderr
    assert "limit" in check("#" * (1 << 21), status=2).stderr
    shipped = (source / "packaging/grpc/doca_grpc.conf").read_text()
    assert "it has no listener" in check(shipped, status=2).stderr
    enabled = check(shipped + "\n".join(line[2:] for line in shipped.split("#\n")[1].splitlines()[:3]))
    assert "bin/softdpu_grpc_example" in enabled.stdout and enabled.stderr == ""


def test_peers_are_addresses_and_networks(check):
    peers = "192.0.2.77/26, [2001:DB8::1]\n ::ffff:10.0.0.1, ::1/0"
    text = PLAIN.replace("127.0.0.1", f"192.0.2.1\nallowed_peers = {peers}")
    assert check(text).stdout.startswith("192.0.2.1:51000, plaintext, for 192.0.2.64/26, 2001:db8::1, 10.0.0.1, ::/0\n")


def test_a_missing_executable_is_a_warning(check):
    assert "my.conf:2: cannot run '/nowhere'" in check(PLAIN.replace("/bin/true", "/nowhere")).stderr


def test_a_damaged_file_is_read_or_refused(run, tmp_path):
    draw = random.Random(1)
    for number in range(30):
        text = list(PLAIN)
        for _ in range(1 + number % 2):
            text[draw.randrange(len(text))] = draw.choice(["", "\n", "[", "]", "%", "%(", ":", "=", " ", "\n ", "é"])
        (tmp_path / f"{number}.conf").write_text("".join(text))
    outcomes = run("sh", "-c", 'for f in *.conf; do doca_grpc -c $f --check-config >&2; echo $?; done', cwd=tmp_path)
    assert set(outcomes.stdout.split()) == {"0", "2"}
