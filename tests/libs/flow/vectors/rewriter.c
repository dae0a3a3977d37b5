/* SPDX-License-Identifier: Apache-2.0 */
/* The program of rewriter.yaml. Port 0 sends UDP to port 53 out of port 1, with the destination 10.9.9.9, and drops the
 * rest. Once two packets have passed it changes that to 10.8.8.8, and after one more it ends. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <doca_bitfield.h>
#include <doca_dev.h>
#include <doca_flow.h>
#include <softdpu/flow.h>

#define CHECK(call)                                                          \
    do {                                                                     \
        const doca_error_t status = (call);                                  \
        if (status != DOCA_SUCCESS) {                                        \
            fprintf(stderr, "%s: %s\n", #call, doca_error_get_name(status)); \
            exit(1);                                                         \
        }                                                                    \
    } while (0)

static volatile sig_atomic_t interrupted;

static void interrupt(int number) { interrupted = number; }

static struct doca_flow_port* start_port(uint16_t id, struct doca_devinfo* info) {
    struct doca_dev* dev = NULL;
    struct doca_flow_port_cfg* cfg = NULL;
    struct doca_flow_port* port = NULL;
    CHECK(doca_dev_open(info, &dev));
    CHECK(doca_flow_port_cfg_create(&cfg));
    CHECK(doca_flow_port_cfg_set_port_id(cfg, id));
    CHECK(doca_flow_port_cfg_set_dev(cfg, dev));
    CHECK(doca_flow_port_cfg_set_actions_mem_size(cfg, 1 << 16));
    CHECK(doca_flow_port_start(cfg, &port));
    CHECK(doca_flow_port_cfg_destroy(cfg));
    return port;
}

static struct doca_flow_actions rewrite_to(uint32_t address) {
    return (struct doca_flow_actions){.outer = {.l3_type = DOCA_FLOW_L3_TYPE_IP4, .ip4.dst_ip = DOCA_HTOBE32(address)}};
}

static struct doca_flow_pipe* create_pipe(struct doca_flow_port* port) {
    const struct doca_flow_match match = {.parser_meta.outer_l4_type = DOCA_FLOW_L4_META_UDP,
                                          .outer.l4_type_ext = DOCA_FLOW_L4_TYPE_EXT_UDP,
                                          .outer.udp.l4_port.dst_port = DOCA_HTOBE16(53)};
    const struct doca_flow_monitor monitor = {.counter_type = DOCA_FLOW_RESOURCE_TYPE_NON_SHARED};
    const struct doca_flow_fwd fwd = {.type = DOCA_FLOW_FWD_PORT, .port_id = 1};
    const struct doca_flow_fwd miss = {.type = DOCA_FLOW_FWD_DROP};
    struct doca_flow_actions actions = rewrite_to(UINT32_MAX);
    struct doca_flow_actions* sets[] = {&actions};
    struct doca_flow_pipe_cfg* cfg = NULL;
    struct doca_flow_pipe* pipe = NULL;
    CHECK(doca_flow_pipe_cfg_create(&cfg, port));
    CHECK(doca_flow_pipe_cfg_set_name(cfg, "rewrite"));
    CHECK(doca_flow_pipe_cfg_set_is_root(cfg, true));
    CHECK(doca_flow_pipe_cfg_set_match(cfg, &match, NULL));
    CHECK(doca_flow_pipe_cfg_set_actions(cfg, sets, NULL, NULL, 1));
    CHECK(doca_flow_pipe_cfg_set_monitor(cfg, &monitor));
    CHECK(doca_flow_pipe_create(cfg, &fwd, &miss, &pipe));
    CHECK(doca_flow_pipe_cfg_destroy(cfg));
    return pipe;
}

/* The wire is not always written to by the time that a packet is counted, so this also waits for port 1 to send. */
static void await_packets(struct doca_flow_pipe_entry* entry, struct doca_flow_port* out, uint64_t count) {
    struct doca_flow_resource_query query = {0};
    struct softdpu_flow_port_counters counters = {0};
    fputs("Wait for packets to arrive\n", stderr);
    for (int left = 60000; left > 0 && !interrupted && counters.sent[SOFTDPU_FLOW_EXIT_WIRE] < count; --left) {
        usleep(1000);
        CHECK(softdpu_flow_port_get_counters(out, &counters));
    }
    CHECK(doca_flow_resource_query_entry(entry, &query));
    fprintf(stderr, "rewritten: %lu\n", (unsigned long)query.counter.total_pkts);
}

/* With the argument --stay, it ends only on SIGINT. */
int main(int argc, char** argv) {
    struct doca_flow_cfg* cfg = NULL;
    struct doca_devinfo** list = NULL;
    uint32_t count = 0;
    signal(SIGINT, interrupt);
    CHECK(doca_flow_cfg_create(&cfg));
    CHECK(doca_flow_cfg_set_mode_args(cfg, "vnf,hws"));
    CHECK(doca_flow_cfg_set_pipe_queues(cfg, 1));
    CHECK(doca_flow_cfg_set_nr_counters(cfg, 1));
    CHECK(doca_flow_init(cfg));
    CHECK(doca_flow_cfg_destroy(cfg));
    CHECK(doca_devinfo_create_list(&list, &count));
    struct doca_flow_port* in = start_port(0, list[0]);
    struct doca_flow_port* out = start_port(1, list[1]);
    CHECK(doca_devinfo_destroy_list(list));
    CHECK(doca_flow_port_pair(in, out));

    struct doca_flow_pipe* pipe = create_pipe(in);
    struct doca_flow_pipe_entry* entry = NULL;
    struct doca_flow_actions actions = rewrite_to(0x0A090909);
    CHECK(doca_flow_pipe_basic_add_entry(0, pipe, NULL, 0, &actions, NULL, NULL, 0, NULL, &entry));
    await_packets(entry, out, 2);
    actions = rewrite_to(0x0A080808);
    CHECK(doca_flow_pipe_basic_update_entry(0, pipe, 0, &actions, NULL, NULL, 0, entry));
    await_packets(entry, out, 3);

    const bool stay = argc > 1 && strcmp(argv[argc - 1], "--stay") == 0;
    for (int left = 60000; stay && left > 0 && !interrupted; --left) usleep(1000);
    CHECK(doca_flow_port_stop(in));
    CHECK(doca_flow_port_stop(out));
    doca_flow_destroy();
    return stay && !interrupted;
}
