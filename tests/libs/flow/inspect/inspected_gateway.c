/* SPDX-License-Identifier: Apache-2.0 */
/* A switch to look into. Its root decrypts ESP, and sends all else through connection tracking, without connections, to
 * a representor. A custom header follows the UDP port 7777. It receives each line of its input as a frame in
 * hexadecimal, and then prints "done". */
#include <doca_dev.h>
#include <doca_flow_ct.h>
#include <doca_flow_custom_header.h>
#include <doca_flow_custom_header_graph.h>
#include <softdpu/flow.h>
#include <stdlib.h>

static void check(doca_error_t status) {
    if (status != DOCA_SUCCESS) exit(1);
}

static void add_custom_header(struct doca_dev* device) {
    struct doca_flow_custom_header* header = NULL;
    struct doca_flow_custom_header_sampler* sampler = NULL;
    struct doca_flow_custom_header_graph* graph = NULL;
    struct doca_flow_custom_header_graph_arc* arc = NULL;
    check(doca_flow_custom_header_create(&header));
    check(doca_flow_custom_header_length_field_set_fixed_length(header, 32));
    check(doca_flow_custom_header_sampler_create(header, &sampler));
    check(doca_flow_custom_header_sampler_set_length(sampler, 16));
    check(doca_flow_custom_header_graph_create(&graph));
    check(doca_flow_custom_header_graph_arc_create(graph, &arc));
    check(doca_flow_custom_header_graph_arc_set_src(arc, DOCA_FLOW_CUSTOM_HEADER_GRAPH_NODE_UDP, 7777, NULL));
    check(doca_flow_custom_header_graph_arc_set_dst(arc, DOCA_FLOW_CUSTOM_HEADER_GRAPH_NODE_FLEX, header));
    check(doca_flow_custom_header_graph_bind(graph, device));
}

static struct doca_flow_port* start_switch(void) {
    struct doca_devinfo** list = NULL;
    struct doca_devinfo_rep** representors = NULL;
    uint32_t count = 0;
    struct doca_dev* device = NULL;
    struct doca_dev_rep* representor = NULL;
    check(doca_devinfo_create_list(&list, &count));
    check(doca_dev_open(list[0], &device));
    check(doca_devinfo_rep_create_list(device, DOCA_DEVINFO_REP_FILTER_NET, &representors, &count));
    check(doca_dev_rep_open(representors[1], &representor));
    add_custom_header(device);

    struct doca_flow_cfg* cfg = NULL;
    struct doca_flow_ct_cfg* tracking = NULL;
    check(doca_flow_cfg_create(&cfg));
    check(doca_flow_cfg_set_mode_args(cfg, "switch"));
    check(doca_flow_cfg_set_pipe_queues(cfg, 1));
    check(doca_flow_cfg_set_nr_shared_resource(cfg, 1, DOCA_FLOW_SHARED_RESOURCE_IPSEC_SA));
    check(doca_flow_init(cfg));
    check(doca_flow_ct_cfg_create(&tracking));
    check(doca_flow_ct_cfg_set_queues(tracking, 1));
    check(doca_flow_ct_cfg_set_connections(tracking, 100, 0, 0));
    check(doca_flow_ct_init(tracking));

    struct doca_flow_port* ports[2];
    for (uint16_t id = 0; id < 2; ++id) {
        struct doca_flow_port_cfg* port = NULL;
        check(doca_flow_port_cfg_create(&port));
        check(doca_flow_port_cfg_set_port_id(port, id));
        check(id == 0 ? doca_flow_port_cfg_set_dev(port, device) : doca_flow_port_cfg_set_dev_rep(port, representor));
        check(doca_flow_port_start(port, &ports[id]));
    }
    return ports[0];
}

static void add_pipes(struct doca_flow_port* port) {
    uint32_t key[4] = {0};
    struct doca_flow_shared_resource_cfg association = {
        .ipsec_sa_cfg = {.key_cfg = {DOCA_FLOW_CRYPTO_KEY_128, key}, .icv_len = DOCA_FLOW_CRYPTO_ICV_LENGTH_16}};
    check(doca_flow_shared_resource_set_cfg(DOCA_FLOW_SHARED_RESOURCE_IPSEC_SA, 0, &association));
    const struct doca_flow_fwd to_function = {.type = DOCA_FLOW_FWD_PORT, .port_id = 1};
    struct doca_flow_fwd to_tracking = {.type = DOCA_FLOW_FWD_PIPE};
    struct doca_flow_pipe_cfg* cfg = NULL;
    check(doca_flow_pipe_cfg_create(&cfg, port));
    check(doca_flow_pipe_cfg_set_name(cfg, "CT"));
    check(doca_flow_pipe_cfg_set_type(cfg, DOCA_FLOW_PIPE_CT));
    check(doca_flow_pipe_create(cfg, &to_function, &to_function, &to_tracking.next_pipe));

    const struct doca_flow_match esp = {.tun = {.type = DOCA_FLOW_TUN_ESP, .esp_spi = DOCA_HTOBE32(7)}};
    struct doca_flow_actions decrypt = {
        .has_crypto_encap = true,
        .crypto_encap = {DOCA_FLOW_CRYPTO_REFORMAT_DECAP, DOCA_FLOW_CRYPTO_HEADER_ESP_OVER_IPV4, .icv_size = 16},
        .crypto = {DOCA_FLOW_CRYPTO_ACTION_DECRYPT, DOCA_FLOW_CRYPTO_RESOURCE_IPSEC_SA, .crypto_id = 0}};
    struct doca_flow_pipe* root = NULL;
    check(doca_flow_pipe_cfg_create(&cfg, port));
    check(doca_flow_pipe_cfg_set_name(cfg, "ESP"));
    check(doca_flow_pipe_cfg_set_is_root(cfg, true));
    check(doca_flow_pipe_cfg_set_domain(cfg, DOCA_FLOW_PIPE_DOMAIN_SECURE_INGRESS));
    check(doca_flow_pipe_cfg_set_match(cfg, &esp, NULL));
    check(doca_flow_pipe_cfg_set_actions(cfg, (struct doca_flow_actions*[]){&decrypt}, NULL, NULL, 1));
    check(doca_flow_pipe_create(cfg, &to_function, &to_tracking, &root));
    check(doca_flow_pipe_basic_add_entry(0, root, NULL, 0, NULL, NULL, NULL, 0, NULL, NULL));
    check(doca_flow_entries_process(port, 0, 0, 0));
}

int main(void) {
    struct doca_flow_port* port = start_switch();
    add_pipes(port);
    setvbuf(stdout, NULL, _IOLBF, 0);
    puts("ready");
    for (char line[512]; fgets(line, sizeof(line), stdin) != NULL; puts("done")) {
        uint8_t frame[sizeof(line) / 2];
        struct softdpu_flow_packet packet = {.data = frame};
        for (const char* pair = line; pair[0] != '\n'; pair += 2)
            frame[packet.length++] = (uint8_t)strtoul((char[]){pair[0], pair[1], 0}, NULL, 16);
        check(softdpu_flow_port_receive(port, &packet, 1));
    }
    doca_flow_destroy();
    return 0;
}
