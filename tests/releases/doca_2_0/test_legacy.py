# SPDX-License-Identifier: Apache-2.0
"""Sources written for pDOCA or DOCA 2.0 build with the module `pdoca` and work; other sources see no old names."""
import pytest

PDOCA_FUNCTIONS = """
    devinfo_create_list devinfo_destroy_list devinfo_get_iface_name devinfo_get_ibdev_name devinfo_get_ipv4_addr
    devinfo_get_ipv6_addr devinfo_get_pci_addr_str devinfo_rep_create_list devinfo_rep_destroy_list dev_open dev_close
    dev_as_devinfo dev_rep_open dev_rep_close dma_cap_task_memcpy_is_supported comm_channel_ep_create
    comm_channel_ep_destroy comm_channel_ep_set_device comm_channel_ep_set_device_rep comm_channel_ep_listen
    comm_channel_ep_connect comm_channel_ep_sendto comm_channel_ep_recvfrom comm_channel_ep_get_event_channel
    comm_channel_peer_addr_update_info comm_channel_get_max_message_size comm_channel_get_max_send_queue_size
    comm_channel_get_max_recv_queue_size comm_channel_get_service_max_num_connections""".split()

PROGRAM = r"""
#include <doca_comm_channel.h>
#include <doca_dev.h>
#include <doca_dma.h>
#include <doca_log.h>
#define OK(call) if ((call) != DOCA_SUCCESS) return __LINE__
int main(void) {
    struct doca_devinfo** devices;
    uint32_t count;
    OK(doca_log_global_level_set(DOCA_LOG_LEVEL_CRIT));
    assert(doca_log_level_get_global_lower_limit() == DOCA_LOG_LEVEL_CRIT);
    OK(doca_devinfo_list_create(&devices, &count));
    for (uint32_t i = 0; i < count; ++i) {
        struct doca_pci_bdf bdf;
        struct doca_dev* dev;
        struct doca_devinfo_rep** reps;
        struct doca_comm_channel_ep_t* ep;
        uint32_t rep_count;
        uint8_t has_reps;
        OK(doca_dma_job_get_supported(devices[i], DOCA_DMA_JOB_MEMCPY));
        OK(doca_devinfo_get_pci_addr(devices[i], &bdf));
        printf("%02x:%02x.%x\n", bdf.bus, bdf.device, bdf.function);
        OK(doca_devinfo_rep_get_is_list_all_supported(devices[i], &has_reps));
        OK(doca_dev_open(devices[i], &dev));
        OK(doca_comm_channel_ep_create(&ep));
        assert(doca_comm_channel_ep_set_device_rep(ep, NULL) != DOCA_SUCCESS);
        OK(doca_comm_channel_ep_set_device(ep, dev));
        if (has_reps) {
            OK(doca_devinfo_rep_list_create(dev, DOCA_DEV_REP_FILTER_NET, &reps, &rep_count));
            OK(doca_devinfo_rep_get_pci_addr(reps[0], &bdf));
            printf("rep=%04x\n", bdf.raw);
            OK(doca_devinfo_rep_list_destroy(reps));
            OK(doca_comm_channel_ep_set_device_rep(ep, (struct doca_dev_rep*)1));
            OK(doca_comm_channel_ep_listen(ep, "legacy"));
        } else {
            assert(doca_comm_channel_ep_set_device_rep(ep, NULL) == DOCA_ERROR_NOT_SUPPORTED);
        }
        OK(doca_comm_channel_ep_destroy(ep));
        OK(doca_dev_close(dev));
    }
    return doca_devinfo_list_destroy(devices);
}
"""


@pytest.fixture
def flags(run, build):
    return lambda module: run("pkg-config", "--cflags", "--libs", module,
                              env={"PKG_CONFIG_PATH": str(build / "lib/pkgconfig")}).stdout.split()


def test_every_function_of_pdoca_is_implemented(run, build):
    exports = run("nm", "--dynamic", "--defined-only", *(build / "lib").glob("libdoca_*.so.2")).stdout
    absent = [name for listing in (build / "lib/softdpu/absent").iterdir() for name in listing.read_text().split()]
    assert len(set(PDOCA_FUNCTIONS)) == 29
    for name in PDOCA_FUNCTIONS:
        assert f" doca_{name}@" in exports and f"doca_{name}" not in absent


@pytest.mark.parametrize("language", ["c", "c++"])
def test_old_sources_see_physical_functions_and_listen(run, flags, tmp_path, language):
    program = tmp_path / "program"
    run("cc", f"-x{language}", "-", "-Wall", "-Werror", "-o", program, *flags("pdoca"), input=PROGRAM)
    assert run("softdpu", "run", "--side", "dpu", "--", program).stdout.split() == [
        "03:00.0", "rep=b100", "03:00.1", "rep=b101"]
    assert run("softdpu", "run", "--side", "host", "--", program).stdout.split() == ["b1:00.0", "b1:00.1"]


def test_other_modules_hide_the_old_names(run, flags):
    assert "doca_devinfo_list_create" in run("cc", "-xc", "-", "-fsyntax-only", *flags("doca"), input=PROGRAM,
                                             status=1).stderr


def test_run_serves_a_binary_linked_with_another_library(run, tmp_path):
    library, program = tmp_path / "libother.so", tmp_path / "program"
    run("cc", "-xc", "-", "-shared", "-fPIC", "-o", library, input="int doca_devinfo_list_create(void) { return 9; }")
    run("cc", "-xc", "-", "-xnone", library, "-o", program, input="""
        int doca_devinfo_list_create(void*, unsigned*);
        int main(void) { void* list; unsigned count; return doca_devinfo_list_create(&list, &count); }""")
    run(program, status=9)
    run("softdpu", "run", "--", program)
