# SPDX-License-Identifier: Apache-2.0
"""softdpu run refuses to mix our handles with another SDK's library, or our calls with an older release's arguments."""
import json
import sys

import pytest

REFUSED = 126
CALLER = "long doca_apsh_start(void); int use(void) { return doca_apsh_start(); }"


def calling(*names, head=""):
    calls = " + ".join(f"{name}()" for name in names)
    head += "".join(f"long {name}(void);" for name in names)
    return head + f"int main(int count, char** words) {{ return count > 9 ? {calls} : 0; }}"


@pytest.fixture
def plugin(run, sdk, tmp_path):
    """A library of the user's that calls one that only the other SDK has."""
    sdk.library("doca_apsh", EXPERIMENTAL=["doca_apsh_start"])
    return sdk.link(CALLER, "-shared", "-fPIC", f"-Wl,-rpath,{sdk.folder}").rename(tmp_path / "libplugin.so")


def test_a_direct_or_indirect_user_is_refused_in_any_process(run, sdk, plugin):
    for head, flags in (CALLER, []), ("int use(void);", ["-xnone", plugin]):
        program = sdk.link(head + "int main(void) { return use(); }", *flags, f"-Wl,-rpath,{sdk.folder}")
        for command in [program], ["sh", "-c", '"$0"', program]:
            [line] = run("softdpu", "run", "--", *command, status=REFUSED).stderr.splitlines()
            assert "doca_apsh_start" in line and str(sdk.folder / "libdoca_apsh.so.2") in line
        run("softdpu", "run", "--allow", "libdoca_apsh", "--", program, status=21)


def test_dlopen_is_refused(run, sdk, plugin):
    script = "import ctypes, sys; print('before', flush=True); ctypes.CDLL(sys.argv[1]); print('after')"
    sdk.library("doca_common", DOCA_2=["doca_pe_create"])
    for library in plugin, sdk.folder / "libdoca_apsh.so.2", sdk.folder / "libdoca_common.so.2":
        done = run("softdpu", "run", "--", sys.executable, "-c", script, library, status=REFUSED)
        assert done.stdout == "before\n" and f"{sdk.folder}/libdoca_" in done.stderr


def test_a_library_that_is_never_called_or_is_the_users_own_is_harmless(run, sdk, plugin, tmp_path):
    own = tmp_path / "libdoca_helpers.so"
    run("cc", "-xc", "-", "-shared", "-fPIC", "-o", own, input="long doca_helpers_run(void) { return 3; }")
    program = tmp_path / "linked"
    run("cc", "-xc", "-", "-xnone", "-Wl,--no-as-needed", own, sdk.folder / "libdoca_apsh.so.2", "-o", program,
        f"-Wl,-rpath,{sdk.folder}", input="long doca_helpers_run(void); int main(void) { return doca_helpers_run(); }")
    assert "libdoca_apsh" in run("ldd", program).stdout
    run("softdpu", "run", "--", program, status=3)


def test_a_function_that_only_the_sdks_copy_has_is_refused(run, build, sdk):
    sdk.library("doca_common", DOCA_2=["doca_pe_create", "doca_novelty"])
    program = sdk.link(calling("doca_pe_create", "doca_novelty"), f"-Wl,-rpath,{sdk.folder}")
    done = run(program, env={"LD_PRELOAD": str(build / "lib/libsoftdpu_preload.so")}, status=REFUSED)
    assert "'doca_novelty'" in done.stderr


@pytest.mark.parametrize("library, names, head, cause", [
    ("rdma", ["doca_rdma_export"], "", "nothing shows"),
    ("rdma", ["doca_rdma_export", "doca_rdma_set_max_num_connections"], "", None),
    ("rdma", ["doca_rdma_export"], "#include <softdpu/compat_note.h>\n", None),
    ("flow", ["doca_flow_pipe_control_add_entry", "doca_flow_pipe_add_entry"], "", "'doca_flow_pipe_add_entry'"),
    ("flow", ["doca_flow_pipe_control_add_entry", "doca_flow_pipe_basic_add_entry"], "", None),
])
def test_changed_arguments(run, sdk, source, library, names, head, cause):
    sdk.library(f"doca_{library}", EXPERIMENTAL=names)
    program = sdk.link(calling(*names, head=head), f"-I{source}/include", "-s", "-Wl,--gc-sections")
    report = json.loads(run("softdpu", "compat", "--json", program, status=1 if cause else 0).stdout)
    states = {function["name"]: function["state"] for function in report["functions"]}
    assert states[names[0]] == ("changed" if cause else "implemented")
    done = run("softdpu", "run", "--", program, status=REFUSED if cause else 0)
    if cause:
        assert cause in done.stderr and cause in run("softdpu", "compat", program, status=1).stdout
        run("softdpu", "run", "--allow", program, "--", program)
