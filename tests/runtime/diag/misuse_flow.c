/* SPDX-License-Identifier: Apache-2.0 */
// The cases of misuse.c that need Flow.
#include <doca_flow.h>
#include <doca_flow_dpa_provider.h>
#include <softdpu/dpa.h>
#include <stdbool.h>

#include "copier.h"

static struct doca_flow_port* start_port(struct doca_dev* dev) {
    struct doca_flow_cfg* cfg = NULL;
    struct doca_flow_port_cfg* port_cfg = NULL;
    struct doca_flow_port* port = NULL;
    TRY(doca_flow_cfg_create(&cfg));
    TRY(doca_flow_cfg_set_mode_args(cfg, "vnf,hws"));
    TRY(doca_flow_cfg_set_pipe_queues(cfg, 1));
    TRY(doca_flow_init(cfg));
    TRY(doca_flow_cfg_destroy(cfg));
    TRY(doca_flow_port_cfg_create(&port_cfg));
    TRY(doca_flow_port_cfg_set_port_id(port_cfg, 0));
    TRY(doca_flow_port_cfg_set_dev(port_cfg, dev));
    TRY(doca_flow_port_start(port_cfg, &port));
    TRY(doca_flow_port_cfg_destroy(port_cfg));
    return port;
}

static struct doca_flow_pipe* create_hash_pipe(struct doca_flow_port* port) {
    const struct doca_flow_fwd drop = {.type = DOCA_FLOW_FWD_DROP};
    struct doca_flow_pipe_cfg* cfg = NULL;
    struct doca_flow_pipe* pipe = NULL;
    TRY(doca_flow_pipe_cfg_create(&cfg, port));
    TRY(doca_flow_pipe_cfg_set_type(cfg, DOCA_FLOW_PIPE_HASH));
    TRY(doca_flow_pipe_cfg_set_nr_entries(cfg, 2));
    TRY(doca_flow_pipe_cfg_set_hash_map_algorithm(cfg, DOCA_FLOW_PIPE_HASH_MAP_ALGORITHM_RANDOM));
    TRY(doca_flow_pipe_create(cfg, &drop, NULL, &pipe));
    TRY(doca_flow_pipe_cfg_destroy(cfg));
    return pipe;
}

static void add_entry(struct doca_flow_pipe* pipe) {
    TRY(doca_flow_pipe_hash_add_entry(0, pipe, 0, 0, NULL, NULL, NULL, 0, NULL, NULL));
}

void flow_unprocessed(struct doca_dev* dev, bool wrongly) {
    struct doca_flow_port* port = start_port(dev);
    add_entry(create_hash_pipe(port));
    if (!wrongly) TRY(doca_flow_entries_process(port, 0, 0, 0));
    doca_flow_destroy();
}

void flow_not_exported(struct doca_dev* dev, bool wrongly) {
    const struct doca_flow_dpa_queue_cfg queue = {DOCA_FLOW_DPA_QUEUE_TYPE_GENERAL, 2, 1};
    struct doca_flow_port* port = start_port(dev);
    struct doca_flow_pipe* pipe = create_hash_pipe(port);
    struct flexio_process* process = NULL;
    struct doca_flow_dpa_ctx* context = NULL;
    struct doca_flow_dpa_pipe* exported = NULL;
    TRY(softdpu_dpa_process_create(dev, &process));
    TRY(doca_flow_dpa_init(process, &context));
    TRY(doca_flow_dpa_queues_create(context, port, &queue, 1));
    if (wrongly) add_entry(pipe);
    TRY(doca_flow_dpa_pipe_export_prepare(context, pipe, 2, &exported));
    if (!wrongly) add_entry(pipe);
    TRY(doca_flow_entries_process(port, 0, 0, 0));
    TRY(doca_flow_dpa_pipe_destroy(context, exported));
    TRY(doca_flow_dpa_destroy(context));
    TRY(softdpu_dpa_process_destroy(process));
    doca_flow_destroy();
}

/* Makes a basic pipe with one set of actions, adds `count` entries, and ends Flow. */
static void use_basic_pipe(struct doca_dev* dev, const struct doca_flow_match* match,
                           const struct doca_flow_match* mask, struct doca_flow_actions* actions,
                           const struct doca_flow_match* entries, int count) {
    const struct doca_flow_fwd drop = {.type = DOCA_FLOW_FWD_DROP};
    struct doca_flow_port* port = start_port(dev);
    struct doca_flow_pipe_cfg* cfg = NULL;
    struct doca_flow_pipe* pipe = NULL;
    TRY(doca_flow_pipe_cfg_create(&cfg, port));
    TRY(doca_flow_pipe_cfg_set_match(cfg, match, mask));
    TRY(doca_flow_pipe_cfg_set_actions(cfg, &actions, NULL, NULL, 1));
    TRY(doca_flow_pipe_create(cfg, &drop, NULL, &pipe));
    TRY(doca_flow_pipe_cfg_destroy(cfg));
    for (int i = 0; i < count; ++i)
        TRY(doca_flow_pipe_basic_add_entry(0, pipe, &entries[i], 0, NULL, NULL, NULL, 0, NULL, NULL));
    TRY(doca_flow_entries_process(port, 0, 0, 0));
    doca_flow_destroy();
}

static const struct doca_flow_match by_destination = {
    .outer = {.l3_type = DOCA_FLOW_L3_TYPE_IP4, .ip4.dst_ip = UINT32_MAX}};

void flow_untyped(struct doca_dev* dev, bool wrongly) {
    static struct doca_flow_match match = {.outer.ip4.dst_ip = 1};
    if (!wrongly) match.outer.l3_type = DOCA_FLOW_L3_TYPE_IP4;
    use_basic_pipe(dev, &match, NULL, NULL, NULL, 0);
}

void flow_unmatched(struct doca_dev* dev, bool wrongly) {
    const struct doca_flow_match entry = {.outer.ip4 = {.src_ip = wrongly ? 1 : 0, .dst_ip = 1}};
    use_basic_pipe(dev, &by_destination, NULL, NULL, &entry, 1);
}

void flow_duplicate(struct doca_dev* dev, bool wrongly) {
    const struct doca_flow_match entries[] = {{.outer.ip4.dst_ip = 1}, {.outer.ip4.dst_ip = wrongly ? 1 : 2}};
    use_basic_pipe(dev, &by_destination, NULL, NULL, entries, 2);
}

void flow_zero_ttl(struct doca_dev* dev, bool wrongly) {
    static struct doca_flow_actions actions = {.encap_type = DOCA_FLOW_RESOURCE_TYPE_NON_SHARED};
    actions.encap_cfg.encap.outer.l3_type = DOCA_FLOW_L3_TYPE_IP4;
    actions.encap_cfg.encap.outer.ip4.ttl = wrongly ? 0 : 64;
    actions.encap_cfg.encap.tun.type = DOCA_FLOW_TUN_GRE;
    use_basic_pipe(dev, NULL, NULL, &actions, NULL, 0);
}

void flow_unmasked_meta(struct doca_dev* dev, bool wrongly) {
    static const struct doca_flow_match match = {.meta.pkt_meta = 5};
    use_basic_pipe(dev, &match, wrongly ? NULL : &match, NULL, NULL, 0);
}
