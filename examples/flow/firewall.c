/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A firewall between two ports, without DPDK. It passes every frame to the other port, except those that a rule drops.
 * Each argument and each line of its input is a command, and it ends with its input:
 *
 *     drop icmp | drop tcp [PORT] | drop udp [PORT]    adds a rule, for IPv4 and IPv6; PORT is the destination
 *     pass ...                                         removes that rule
 *     show                                             prints how many frames met each rule
 *
 *     cc firewall.c -o firewall $(pkg-config --cflags --libs doca-flow)
 *     SOFTDPU_PORTS=tap ./firewall "drop tcp 23"
 */
#include <arpa/inet.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <doca_dev.h>
#include <doca_flow.h>

enum { PORTS = 2, MAX_RULES = 64, QUEUE = 0, DROP_PRIORITY = 0, PASS_PRIORITY = 1 };

#define CHECK(call) check(call, #call)

struct traffic {
    enum doca_flow_l4_meta protocol; /* NONE for any. */
    uint16_t port;                   /* 0 for any. */
};

/* The same entry on each port. */
struct rule {
    struct traffic traffic;
    struct doca_flow_pipe_entry* entries[PORTS];
};

static const char* const protocols[] = {
    [DOCA_FLOW_L4_META_TCP] = "tcp", [DOCA_FLOW_L4_META_UDP] = "udp", [DOCA_FLOW_L4_META_ICMP] = "icmp"};

static struct doca_dev* devices[PORTS];
static struct doca_flow_port* ports[PORTS];
static struct doca_flow_pipe* pipes[PORTS];
static struct rule the_rest;
static struct rule rules[MAX_RULES];
static int rule_count;

static void check(doca_error_t status, const char* call) {
    if (status == DOCA_SUCCESS) return;
    fprintf(stderr, "firewall: %s: %s\n", call, doca_error_get_name(status));
    doca_flow_destroy();
    exit(1);
}

static void start_ports(void) {
    struct doca_flow_cfg* cfg;
    CHECK(doca_flow_cfg_create(&cfg));
    CHECK(doca_flow_cfg_set_mode_args(cfg, "vnf,hws"));
    CHECK(doca_flow_cfg_set_pipe_queues(cfg, 1));
    CHECK(doca_flow_cfg_set_nr_counters(cfg, PORTS * (MAX_RULES + 1)));
    CHECK(doca_flow_init(cfg));
    CHECK(doca_flow_cfg_destroy(cfg));

    struct doca_devinfo** list;
    uint32_t count;
    CHECK(doca_devinfo_create_list(&list, &count));
    check(count >= PORTS ? DOCA_SUCCESS : DOCA_ERROR_NOT_FOUND, "two devices");
    for (int i = 0; i < PORTS; i++) {
        struct doca_flow_port_cfg* port_cfg;
        CHECK(doca_dev_open(list[i], &devices[i]));
        CHECK(doca_flow_port_cfg_create(&port_cfg));
        CHECK(doca_flow_port_cfg_set_port_id(port_cfg, (uint16_t)i));
        CHECK(doca_flow_port_cfg_set_dev(port_cfg, devices[i]));
        CHECK(doca_flow_port_start(port_cfg, &ports[i]));
        CHECK(doca_flow_port_cfg_destroy(port_cfg));
    }
    CHECK(doca_devinfo_destroy_list(list));
    CHECK(doca_flow_port_pair(ports[0], ports[1]));
    CHECK(doca_flow_port_pair(ports[1], ports[0]));
}

/* A control pipe, because its entries may each match different fields. */
static void create_pipes(void) {
    for (int i = 0; i < PORTS; i++) {
        struct doca_flow_pipe_cfg* cfg;
        CHECK(doca_flow_pipe_cfg_create(&cfg, ports[i]));
        CHECK(doca_flow_pipe_cfg_set_name(cfg, "firewall"));
        CHECK(doca_flow_pipe_cfg_set_type(cfg, DOCA_FLOW_PIPE_CONTROL));
        CHECK(doca_flow_pipe_cfg_set_is_root(cfg, true));
        CHECK(doca_flow_pipe_create(cfg, NULL, NULL, &pipes[i]));
        CHECK(doca_flow_pipe_cfg_destroy(cfg));
    }
}

static void add_entries(struct rule* rule, bool drop) {
    const struct doca_flow_monitor monitor = {.counter_type = DOCA_FLOW_RESOURCE_TYPE_NON_SHARED};
    struct doca_flow_match match = {.parser_meta.outer_l4_type = rule->traffic.protocol};
    if (rule->traffic.port != 0) {
        match.outer.l4_type_ext = DOCA_FLOW_L4_TYPE_EXT_TRANSPORT;
        match.outer.transport.dst_port = htons(rule->traffic.port);
    }
    for (int i = 0; i < PORTS; i++) {
        const struct doca_flow_fwd fwd = {.type = drop ? DOCA_FLOW_FWD_DROP : DOCA_FLOW_FWD_PORT,
                                          .port_id = i == 0 ? 1 : 0};
        CHECK(doca_flow_pipe_control_add_entry(QUEUE, pipes[i], &match, NULL, NULL, NULL, NULL, NULL, &monitor,
                                               drop ? DROP_PRIORITY : PASS_PRIORITY, &fwd, NULL, &rule->entries[i]));
    }
}

static void remove_entries(const struct rule* rule) {
    for (int i = 0; i < PORTS; i++) {
        CHECK(doca_flow_pipe_remove_entry(QUEUE, DOCA_FLOW_ENTRY_FLAGS_NO_WAIT, rule->entries[i]));
        CHECK(doca_flow_entries_process(ports[i], QUEUE, 10000, 1));
    }
}

static uint64_t frames_of(const struct rule* rule) {
    uint64_t frames = 0;
    for (int i = 0; i < PORTS; i++) {
        struct doca_flow_resource_query query;
        CHECK(doca_flow_resource_query_entry(rule->entries[i], &query));
        frames += query.counter.total_pkts;
    }
    return frames;
}

static void show(void) {
    printf("passed %" PRIu64, frames_of(&the_rest));
    for (const struct rule* rule = rules; rule < rules + rule_count; rule++) {
        printf(", dropped %" PRIu64 " %s", frames_of(rule), protocols[rule->traffic.protocol]);
        if (rule->traffic.port != 0) printf(" to port %u", rule->traffic.port);
    }
    printf("\n");
}

static bool parse_traffic(const char* protocol, const char* port, struct traffic* traffic) {
    *traffic = (struct traffic){0};
    for (int i = DOCA_FLOW_L4_META_TCP; i <= DOCA_FLOW_L4_META_ICMP; i++) {
        if (strcmp(protocol, protocols[i]) == 0) traffic->protocol = i;
    }
    if (traffic->protocol == DOCA_FLOW_L4_META_NONE) return false;
    if (*port == '\0') return true;
    char* end;
    const long number = strtol(port, &end, 10);
    traffic->port = (uint16_t)number;
    return *end == '\0' && number > 0 && number <= UINT16_MAX && traffic->protocol != DOCA_FLOW_L4_META_ICMP;
}

/* Gives null, or why it was refused. */
static const char* change_rule(struct traffic traffic, bool drop) {
    struct rule* rule = rules;
    struct rule* const end = rules + rule_count;
    while (rule < end && (rule->traffic.protocol != traffic.protocol || rule->traffic.port != traffic.port)) rule++;
    if (drop) {
        if (rule < end) return "that rule exists";
        if (rule_count == MAX_RULES) return "there is no room for more rules";
        rule->traffic = traffic;
        add_entries(rule, true);
        rule_count++;
    } else {
        if (rule == end) return "there is no such rule";
        remove_entries(rule);
        *rule = rules[--rule_count];
    }
    return NULL;
}

/* Answers with one line. */
static bool obey(const char* command) {
    char verb[16] = "", protocol[16] = "", port[16] = "", extra;
    const int words = sscanf(command, "%15s %15s %15s %c", verb, protocol, port, &extra);
    if (words == 1 && strcmp(verb, "show") == 0) {
        show();
        return true;
    }
    const char* refusal = "use show, or drop or pass with icmp, tcp [PORT] or udp [PORT]";
    const bool drop = strcmp(verb, "drop") == 0;
    struct traffic traffic;
    if ((drop || strcmp(verb, "pass") == 0) && words <= 3 && parse_traffic(protocol, port, &traffic)) {
        refusal = change_rule(traffic, drop);
    }
    puts(refusal != NULL ? refusal : "ok");
    return refusal == NULL;
}

int main(int argc, char** argv) {
    setvbuf(stdout, NULL, _IOLBF, 0);
    start_ports();
    create_pipes();
    bool good = true;
    for (int i = 1; i < argc && good; i++) good = obey(argv[i]);
    if (good) {
        /* Last, so that nothing passes before the rules are there. */
        add_entries(&the_rest, false);
        puts("ready");
        for (char line[256]; fgets(line, sizeof(line), stdin) != NULL;) obey(line);
        show();
    }
    for (int i = 0; i < PORTS; i++) CHECK(doca_flow_port_stop(ports[i]));
    doca_flow_destroy();
    for (int i = 0; i < PORTS; i++) CHECK(doca_dev_close(devices[i]));
    return good ? 0 : 2;
}
