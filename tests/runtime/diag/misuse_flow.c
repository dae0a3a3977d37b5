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
