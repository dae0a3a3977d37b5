/* SPDX-License-Identifier: Apache-2.0 */
/* Has the plugin of reverse.c turn its argument around. The daemon reaps the worker when this program ends. */
#include <doca_buf.h>
#include <doca_ctx.h>
#include <doca_dev.h>
#include <doca_pe.h>
#include <doca_urom.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void check(doca_error_t status) {
    if (status == DOCA_SUCCESS || status == DOCA_ERROR_IN_PROGRESS) return;
    fprintf(stderr, "host: %s\n", doca_error_get_descr(status));
    exit(1);
}

static struct doca_urom_service* start_service(struct doca_pe* engine) {
    struct doca_devinfo** list = NULL;
    uint32_t count = 0;
    struct doca_dev* device = NULL;
    check(doca_devinfo_create_list(&list, &count));
    check(doca_dev_open(list[0], &device)); /* Function 0, which the daemon pairs with by default. */
    check(doca_devinfo_destroy_list(list));

    struct doca_urom_service* service = NULL;
    check(doca_urom_service_create(&service));
    check(doca_urom_service_set_dev(service, device));
    check(doca_pe_connect_ctx(engine, doca_urom_service_as_ctx(service)));
    check(doca_ctx_start(doca_urom_service_as_ctx(service)));
    return service;
}

static uint64_t find_plugin(struct doca_urom_service* service, const char* name) {
    const struct doca_urom_service_plugin_info* plugins = NULL;
    size_t count = 0;
    check(doca_urom_service_get_plugins_list(service, &plugins, &count));
    for (size_t i = 0; i < count; ++i) {
        if (strcmp(plugins[i].plugin_name, name) == 0) return plugins[i].id;
    }
    fprintf(stderr, "host: the daemon has no plugin %s; see its UROM_PLUGIN_PATH\n", name);
    exit(1);
}

static struct doca_urom_worker* start_worker(struct doca_pe* engine, struct doca_urom_service* service,
                                             uint64_t plugin) {
    struct doca_urom_worker* worker = NULL;
    check(doca_urom_worker_create(&worker));
    check(doca_urom_worker_set_service(worker, service));
    check(doca_urom_worker_set_plugins(worker, plugin));
    check(doca_pe_connect_ctx(engine, doca_urom_worker_as_ctx(worker)));
    check(doca_ctx_start(doca_urom_worker_as_ctx(worker)));
    for (enum doca_ctx_states state = DOCA_CTX_STATE_STARTING; state == DOCA_CTX_STATE_STARTING;) {
        doca_pe_progress(engine);
        check(doca_ctx_get_state(doca_urom_worker_as_ctx(worker), &state));
    }
    return worker;
}

static void print_answer(struct doca_urom_worker_cmd_task* task, union doca_data own, union doca_data context) {
    (void)own;
    (void)context;
    void* bytes = NULL;
    size_t length = 0;
    check(doca_task_get_status(doca_urom_worker_cmd_task_as_task(task)));
    check(doca_buf_get_data(doca_urom_worker_cmd_task_get_response(task), &bytes));
    check(doca_buf_get_data_len(doca_urom_worker_cmd_task_get_response(task), &length));
    printf("%.*s\n", (int)length, (const char*)bytes);
    check(doca_urom_worker_cmd_task_release(task));
}

int main(int argc, char** argv) {
    const char* text = argc > 1 ? argv[1] : "hello";
    struct doca_pe* engine = NULL;
    check(doca_pe_create(&engine));
    struct doca_urom_service* service = start_service(engine);
    const uint64_t plugin = find_plugin(service, "reverse");
    struct doca_urom_worker* worker = start_worker(engine, service, plugin);

    struct doca_urom_worker_cmd_task* task = NULL;
    void* bytes = NULL;
    const size_t length = strlen(text);
    check(doca_urom_worker_cmd_task_allocate_init(worker, plugin, &task));
    check(doca_buf_get_data(doca_urom_worker_cmd_task_get_payload(task), &bytes));
    check(doca_buf_set_data(doca_urom_worker_cmd_task_get_payload(task), bytes, length));
    memcpy(bytes, text, length);
    doca_urom_worker_cmd_task_set_cb(task, print_answer);
    check(doca_task_submit(doca_urom_worker_cmd_task_as_task(task)));
    for (size_t in_flight = 1; in_flight > 0; check(doca_pe_get_num_inflight_tasks(engine, &in_flight))) {
        doca_pe_progress(engine);
    }
    return 0;
}
