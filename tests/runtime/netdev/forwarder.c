/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Passes frames between its ports 0 and 1, 2 and 3, and so on. Ports are given with -a and -r, and any -r makes it a
 * switch. It prints "ready", and answers each line of its input:
 *
 *     0 to 3   sets that operation state, and prints the code's name
 *     count    prints the frames that each port has received
 *     exit     ends without stopping Flow
 *
 * With MANAGED it is a program for doca_grpc instead, and runs until it is killed.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <doca_argp.h>
#include <doca_log.h>
#include <softdpu/flow.h>
#ifdef MANAGED
#include <softdpu/grpc.h>
#endif

enum { kMostPorts = 8 };

static struct {
    struct doca_dev* device;
    struct doca_dev_rep* representor;
    struct doca_flow_port* port;
} ports[kMostPorts];
static int port_count;
static bool is_switch;
static int first_state = -1;

static void check(doca_error_t status) {
    if (status == DOCA_SUCCESS) return;
    puts(doca_error_get_name(status));
    exit(1);
}

static doca_error_t add_port(struct doca_dev* device, struct doca_dev_rep* representor) {
    if (port_count == kMostPorts) return DOCA_ERROR_FULL;
    ports[port_count].device = device;
    ports[port_count++].representor = representor;
    return DOCA_SUCCESS;
}

static doca_error_t on_device(void* value, void* config) {
    (void)config;
    return add_port(((struct doca_argp_device_ctx*)value)->dev, NULL);
}

static doca_error_t on_representor(void* value, void* config) {
    (void)config;
    const struct doca_argp_device_rep_ctx* given = value;
    is_switch = true;
    if (port_count == 0) check(add_port(given->dev_ctx.dev, NULL));
    return add_port(NULL, given->dev_rep);
}

static doca_error_t on_state(void* value, void* config) {
    (void)config;
    first_state = *(int*)value;
    return DOCA_SUCCESS;
}

static void add_flag(const char* name, enum doca_argp_type type, doca_error_t (*callback)(void*, void*)) {
    struct doca_argp_param* flag;
    check(doca_argp_param_create(&flag));
    doca_argp_param_set_short_name(flag, name);
    doca_argp_param_set_description(flag, name);
    doca_argp_param_set_type(flag, type);
    doca_argp_param_set_callback(flag, callback);
    doca_argp_param_set_multiplicity(flag);
    check(doca_argp_register_param(flag));
}

static void start_port(int id) {
    struct doca_flow_port_cfg* cfg;
    check(doca_flow_port_cfg_create(&cfg));
    check(doca_flow_port_cfg_set_port_id(cfg, (uint16_t)id));
    if (ports[id].device != NULL) {
        check(doca_flow_port_cfg_set_dev(cfg, ports[id].device));
        if (first_state >= 0) check(doca_flow_port_cfg_set_operation_state(cfg, first_state));
    } else {
        check(doca_flow_port_cfg_set_dev_rep(cfg, ports[id].representor));
    }
    check(doca_flow_port_start(cfg, &ports[id].port));
    check(doca_flow_port_cfg_destroy(cfg));
}

/* Gives port `owner` a root for the frames of the ports from `owner` to `last`. */
static void add_rules(int owner, int last) {
    struct doca_flow_pipe_cfg* cfg;
    struct doca_flow_pipe* pipe;
    struct doca_flow_match match;
    struct doca_flow_fwd fwd = {.type = DOCA_FLOW_FWD_PORT, .port_id = UINT16_MAX};
    memset(&match, 0, sizeof match);
    match.parser_meta.port_id = UINT16_MAX;
    if (!is_switch) check(doca_flow_port_pair(ports[owner].port, ports[owner ^ 1].port));
    check(doca_flow_pipe_cfg_create(&cfg, ports[owner].port));
    check(doca_flow_pipe_cfg_set_is_root(cfg, true));
    check(doca_flow_pipe_cfg_set_match(cfg, &match, NULL));
    check(doca_flow_pipe_create(cfg, &fwd, NULL, &pipe));
    check(doca_flow_pipe_cfg_destroy(cfg));
    for (int id = owner; id <= last; id++) {
        struct doca_flow_pipe_entry* entry;
        match.parser_meta.port_id = (uint16_t)id;
        fwd.port_id = (uint16_t)(id ^ 1);
        check(doca_flow_pipe_basic_add_entry(0, pipe, &match, 0, NULL, NULL, &fwd, DOCA_FLOW_ENTRY_FLAGS_NO_WAIT, NULL,
                                             &entry));
    }
    check(doca_flow_entries_process(ports[owner].port, 0, 0, 0));
}

static void print_counts(void) {
    for (int id = 0; id < port_count; id++) {
        struct softdpu_flow_port_counters counters;
        check(softdpu_flow_port_get_counters(ports[id].port, &counters));
        printf("%llu%c", (unsigned long long)counters.received, id + 1 < port_count ? ' ' : '\n');
    }
}

static void set_state(int state) {
    doca_error_t status = DOCA_SUCCESS;
    for (int id = 0; id < (is_switch ? 1 : port_count) && status == DOCA_SUCCESS; id++)
        status = doca_flow_port_operation_state_modify(ports[id].port, state);
    puts(doca_error_get_name(status));
}

int main(int argc, char** argv) {
    struct doca_log_backend* log;
    struct doca_flow_cfg* cfg;
    setvbuf(stdout, NULL, _IOLBF, 0);
    check(doca_log_backend_create_with_file_sdk(stderr, &log));
    check(doca_log_backend_set_sdk_level(log, DOCA_LOG_LEVEL_WARNING));
    check(doca_argp_init(NULL, NULL));
#ifdef MANAGED
    doca_argp_set_grpc_program();
#endif
    add_flag("a", DOCA_ARGP_TYPE_DEVICE, on_device);
    add_flag("r", DOCA_ARGP_TYPE_DEVICE_REP, on_representor);
    add_flag("s", DOCA_ARGP_TYPE_INT, on_state);
    check(doca_argp_start(argc, argv));

    check(doca_flow_cfg_create(&cfg));
    check(doca_flow_cfg_set_mode_args(cfg, is_switch ? "switch" : "vnf"));
    check(doca_flow_cfg_set_pipe_queues(cfg, 1));
    check(doca_flow_init(cfg));
    check(doca_flow_cfg_destroy(cfg));
    for (int id = 0; id < port_count; id++) start_port(id);
    if (is_switch) add_rules(0, port_count - 1);
    for (int id = 0; id < port_count && !is_switch; id++) add_rules(id, id);
    puts("ready");

#ifdef MANAGED
    struct softdpu_grpc_config config = {0};
    struct softdpu_grpc_server* server;
    check(doca_argp_get_grpc_addr(&config.address));
    check(softdpu_grpc_start(&config, &server));
    for (;;) pause();
#endif
    for (char line[16]; fgets(line, sizeof line, stdin) != NULL;) {
        if (strcmp(line, "exit\n") == 0) return 0;
        strcmp(line, "count\n") == 0 ? print_counts() : set_state(line[0] - '0');
    }
    doca_flow_destroy();
    return 0;
}
