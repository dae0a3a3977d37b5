// SPDX-License-Identifier: Apache-2.0
#include <softdpu/urom.h>

#include "libs/urom/domain.hpp"

using namespace softdpu;
using namespace softdpu::urom;

doca_error_t doca_urom_service_create(doca_urom_service** service) {
    return api(NON_NULL(service), [&] { *service = new UromService; });
}

doca_ctx* doca_urom_service_as_ctx(doca_urom_service* service) {
    return api_value(NON_NULL(service), [&] { return &self(service); });
}

doca_error_t doca_urom_service_destroy(doca_urom_service* service) {
    return api(NON_NULL(service), [&] {
        if (self(service).inherited()) self(service).close_connection();
        return self(service).destroy_unless_busy(DOCA_ERROR_NOT_PERMITTED);
    });
}

doca_error_t doca_urom_service_set_dev(doca_urom_service* service, doca_dev* dev) {
    return api(NON_NULL(service, dev), [&] { return self(service).set_dev(self(dev)); });
}

doca_error_t doca_urom_service_set_max_workers(doca_urom_service* service, uint32_t count) {
    return api(NON_NULL(service), [&] { return self(service).set_max_workers(count); });
}

doca_error_t doca_urom_service_set_max_comm_msg_size(doca_urom_service* service, size_t size) {
    return api(NON_NULL(service), [&] { return self(service).set_max_message(size); });
}

doca_error_t doca_urom_service_get_plugins_list(doca_urom_service* service,
                                                const doca_urom_service_plugin_info** plugins, size_t* count) {
    return api(NON_NULL(service, plugins, count), [&] { return self(service).get_plugins(*plugins, *count); });
}

doca_error_t doca_urom_service_get_cpuset(doca_urom_service* service, doca_cpu_set_t* cpuset) {
    return api(NON_NULL(service, cpuset), [&] { return self(service).get_cpuset(*cpuset); });
}

doca_error_t doca_urom_worker_create(doca_urom_worker** worker) {
    return api(NON_NULL(worker), [&] { *worker = new UromWorker; });
}

doca_ctx* doca_urom_worker_as_ctx(doca_urom_worker* worker) {
    return api_value(NON_NULL(worker), [&] { return &self(worker); });
}

doca_error_t doca_urom_worker_destroy(doca_urom_worker* worker) {
    return api(NON_NULL(worker), [&] { return self(worker).destroy_unless_busy(DOCA_ERROR_IN_USE); });
}

doca_error_t doca_urom_worker_set_service(doca_urom_worker* worker, doca_urom_service* service) {
    return api(NON_NULL(worker, service), [&] { return self(worker).set_service(self(service)); });
}

doca_error_t doca_urom_worker_set_plugins(doca_urom_worker* worker, uint64_t plugins) {
    return api(NON_NULL(worker), [&] { return self(worker).set_plugins(plugins); });
}

doca_error_t doca_urom_worker_set_id(doca_urom_worker* worker, uint64_t id) {
    return api(NON_NULL(worker), [&] { return self(worker).set_id(id); });
}

doca_error_t doca_urom_worker_get_id(doca_urom_worker* worker, uint64_t* id) {
    return api(NON_NULL(worker, id), [&] { *id = self(worker).id(); });
}

doca_error_t softdpu_urom_worker_count_refusal(doca_urom_worker* worker) {
    return api(NON_NULL(worker), [&] { return self(worker).count_refusal(); });
}

doca_error_t doca_urom_worker_set_gid(doca_urom_worker* worker, uint32_t gid) {
    return api(NON_NULL(worker), [&] { return self(worker).set_group(gid); });
}

doca_error_t doca_urom_worker_get_gid(doca_urom_worker* worker, uint32_t* gid) {
    return api(NON_NULL(worker, gid), [&] { return self(worker).get_group(*gid); });
}

doca_error_t doca_urom_worker_set_max_inflight_tasks(doca_urom_worker* worker, uint32_t count) {
    return api(NON_NULL(worker), [&] { return self(worker).set_max_tasks(count); });
}

doca_error_t doca_urom_worker_set_cpuset(doca_urom_worker* worker, doca_cpu_set_t cpuset) {
    return api(NON_NULL(worker), [&] { return self(worker).set_cpus(cpuset); });
}

doca_error_t doca_urom_worker_set_env(doca_urom_worker* worker, char* const env[], size_t count) {
    return api(NON_NULL(worker, env), [&] { return self(worker).set_environment({env, count}); });
}

doca_error_t doca_urom_worker_cmd_task_allocate(doca_urom_worker* worker, doca_urom_worker_cmd_task** task) {
    return api(NON_NULL(worker, task), [&] { return self(worker).allocate(0, *task); });
}

doca_error_t doca_urom_worker_cmd_task_allocate_init(doca_urom_worker* worker, uint64_t plugin,
                                                     doca_urom_worker_cmd_task** task) {
    return api(NON_NULL(worker, task), [&] { return self(worker).allocate(plugin, *task); });
}

doca_task* doca_urom_worker_cmd_task_as_task(doca_urom_worker_cmd_task* task) {
    return api_value(NON_NULL(task), [&] { return &self(task); });
}

doca_error_t doca_urom_worker_cmd_task_release(doca_urom_worker_cmd_task* task) {
    return api(NON_NULL(task), [&] { return release(self(task)); });
}

void doca_urom_worker_cmd_task_set_plugin(doca_urom_worker_cmd_task* task, uint64_t plugin) {
    change_task(NON_NULL(task), task, [&](CommandTask& held) { held.plugin = plugin; });
}

void doca_urom_worker_cmd_task_set_cb(doca_urom_worker_cmd_task* task,
                                      doca_urom_worker_cmd_task_completion_cb_t callback) {
    change_task(NON_NULL(task, callback), task, [&](CommandTask& held) { held.callback = callback; });
}

doca_buf* doca_urom_worker_cmd_task_get_payload(doca_urom_worker_cmd_task* task) {
    return api_value(NON_NULL(task), [&] { return self(task).payload.buf; });
}

doca_buf* doca_urom_worker_cmd_task_get_response(doca_urom_worker_cmd_task* task) {
    return api_value(NON_NULL(task), [&] { return self(task).response.buf; });
}

void* doca_urom_worker_cmd_task_get_user_data(doca_urom_worker_cmd_task* task) {
    return api_value(NON_NULL(task), [&] { return static_cast<void*>(self(task).scratch); });
}

doca_error_t doca_urom_service_get_workers_by_gid_task_allocate(doca_urom_service* service,
                                                                doca_urom_service_get_workers_by_gid_task** task) {
    return api(NON_NULL(service, task), [&] { return self(service).allocate(0, nullptr, *task); });
}

doca_error_t doca_urom_service_get_workers_by_gid_task_allocate_init(
    doca_urom_service* service, uint32_t gid, doca_urom_service_get_workers_by_gid_task_completion_cb_t callback,
    doca_urom_service_get_workers_by_gid_task** task) {
    return api(NON_NULL(service, callback, task), [&] { return self(service).allocate(gid, callback, *task); });
}

doca_task* doca_urom_service_get_workers_by_gid_task_as_task(doca_urom_service_get_workers_by_gid_task* task) {
    return api_value(NON_NULL(task), [&] { return &self(task); });
}

doca_error_t doca_urom_service_get_workers_by_gid_task_release(doca_urom_service_get_workers_by_gid_task* task) {
    return api(NON_NULL(task), [&] { return release(self(task)); });
}

void doca_urom_service_get_workers_by_gid_task_set_gid(doca_urom_service_get_workers_by_gid_task* task, uint32_t gid) {
    change_task(NON_NULL(task), task, [&](GroupQueryTask& held) { held.group = gid; });
}

void doca_urom_service_get_workers_by_gid_task_set_cb(
    doca_urom_service_get_workers_by_gid_task* task,
    doca_urom_service_get_workers_by_gid_task_completion_cb_t callback) {
    change_task(NON_NULL(task, callback), task, [&](GroupQueryTask& held) { held.callback = callback; });
}

size_t doca_urom_service_get_workers_by_gid_task_get_workers_count(doca_urom_service_get_workers_by_gid_task* task) {
    return api_value(NON_NULL(task), [&] { return self(task).ids.size(); });
}

const uint64_t* doca_urom_service_get_workers_by_gid_task_get_worker_ids(
    doca_urom_service_get_workers_by_gid_task* task) {
    return api_value(NON_NULL(task), [&] { return self(task).ids.data(); });
}

doca_error_t doca_urom_domain_create(doca_urom_domain** domain) {
    return api(NON_NULL(domain), [&] { *domain = new UromDomain; });
}

doca_ctx* doca_urom_domain_as_ctx(doca_urom_domain* domain) {
    return api_value(NON_NULL(domain), [&] { return &self(domain); });
}

doca_error_t doca_urom_domain_destroy(doca_urom_domain* domain) {
    return api(NON_NULL(domain), [&] { return self(domain).destroy_unless_busy(DOCA_ERROR_NOT_PERMITTED); });
}

doca_error_t doca_urom_domain_set_oob(doca_urom_domain* domain, doca_urom_domain_oob_coll* oob) {
    return api(NON_NULL(domain, oob), [&] { return self(domain).set_oob(*oob); });
}

doca_error_t doca_urom_domain_set_workers(doca_urom_domain* domain, uint64_t* ids, doca_urom_worker** workers,
                                          size_t count) {
    return api(NON_NULL(domain, ids, workers), [&] { return self(domain).set_workers(ids, workers, count); });
}

doca_error_t doca_urom_domain_set_buffers_count(doca_urom_domain* domain, size_t count) {
    return api(NON_NULL(domain), [&] { return self(domain).set_buffer_count(count); });
}

doca_error_t doca_urom_domain_add_buffer(doca_urom_domain* domain, void* buffer, size_t length, void* memh,
                                         size_t memh_length, void* mkey, size_t mkey_length) {
    return api(NON_NULL(domain, buffer), [&] {
        return self(domain).add_buffer(buffer, length, {static_cast<uint8_t*>(memh), memh_length},
                                       {static_cast<uint8_t*>(mkey), mkey_length});
    });
}
