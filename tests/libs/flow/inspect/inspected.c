/* SPDX-License-Identifier: Apache-2.0 */
/* A Flow program to look into. For each line "PORT" on its input, it receives a UDP packet to that port, and prints the
 * line back. Its root sends port 53 to a pipe that sets the TTL and forwards; all else is dropped. */
#include <arpa/inet.h>
#include <doca_dev.h>
#include <softdpu/flow.h>
#include <stdlib.h>

static void check(doca_error_t status) {
    if (status != DOCA_SUCCESS) exit(1);
}

static struct doca_flow_port* start_port(void) {
    struct doca_flow_cfg* cfg = NULL;
    check(doca_flow_cfg_create(&cfg));
    check(doca_flow_cfg_set_mode_args(cfg, "vnf"));
    check(doca_flow_cfg_set_pipe_queues(cfg, 1));
    check(doca_flow_init(cfg));
    struct doca_devinfo** list = NULL;
    uint32_t count = 0;
    struct doca_dev* device = NULL;
    check(doca_devinfo_create_list(&list, &count));
    check(doca_dev_open(list[0], &device));
    struct doca_flow_port_cfg* port_cfg = NULL;
    struct doca_flow_port* port = NULL;
    check(doca_flow_port_cfg_create(&port_cfg));
    check(doca_flow_port_cfg_set_port_id(port_cfg, 0));
    check(doca_flow_port_cfg_set_dev(port_cfg, device));
    check(doca_flow_port_start(port_cfg, &port));
    return port;
}

static struct doca_flow_pipe* add_pipe(struct doca_flow_port* port, const char* name,
                                       const struct doca_flow_match* match, struct doca_flow_actions* actions,
                                       struct doca_flow_fwd fwd) {
    const struct doca_flow_fwd drop = {.type = DOCA_FLOW_FWD_DROP};
    struct doca_flow_pipe_cfg* cfg = NULL;
    struct doca_flow_pipe* pipe = NULL;
    check(doca_flow_pipe_cfg_create(&cfg, port));
    check(doca_flow_pipe_cfg_set_name(cfg, name));
    check(doca_flow_pipe_cfg_set_is_root(cfg, match != NULL));
    check(doca_flow_pipe_cfg_set_match(cfg, match, NULL));
    check(doca_flow_pipe_cfg_set_actions(cfg, &actions, NULL, NULL, 1));
    check(doca_flow_pipe_create(cfg, &fwd, &drop, &pipe));
    check(doca_flow_pipe_basic_add_entry(0, pipe, NULL, 0, NULL, NULL, NULL, 0, NULL, NULL));
    return pipe;
}

int main(void) {
    struct doca_flow_port* port = start_port();
    struct doca_flow_actions ttl = {.outer = {.l3_type = DOCA_FLOW_L3_TYPE_IP4, .ip4.ttl = 9}};
    const struct doca_flow_match dns = {
        .outer = {.l4_type_ext = DOCA_FLOW_L4_TYPE_EXT_UDP, .udp.l4_port.dst_port = htons(53)}};
    struct doca_flow_pipe* second =
        add_pipe(port, "a\"]; <b>\n", NULL, &ttl, (struct doca_flow_fwd){.type = DOCA_FLOW_FWD_PORT});
    add_pipe(port, "DNS", &dns, NULL, (struct doca_flow_fwd){.type = DOCA_FLOW_FWD_PIPE, .next_pipe = second});
    setvbuf(stdout, NULL, _IOLBF, 0);
    puts("ready");

    uint8_t frame[42] = {
        [12] = 8, [14] = 0x45, [17] = 28, [22] = 64, [23] = 17, [26] = 192, [28] = 2, [29] = 1, [39] = 8};
    for (char line[16]; fgets(line, sizeof(line), stdin) != NULL; fputs(line, stdout)) {
        frame[37] = (uint8_t)strtoul(line, NULL, 10);
        check(
            softdpu_flow_port_receive(port, &(struct softdpu_flow_packet){.data = frame, .length = sizeof(frame)}, 1));
    }
    doca_flow_destroy();
    return 0;
}
