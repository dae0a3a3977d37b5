// SPDX-License-Identifier: Apache-2.0
#include "libs/urom/host.hpp"

namespace softdpu::test {
namespace {

void stop_on(const Bench& bench, doca_ctx* context) {
    doca_ctx_stop(context);
    bench.progress_until([&] { return get(doca_ctx_get_state, context) == DOCA_CTX_STATE_IDLE; });
}

}  // namespace

Host::Host(const char* address) : Bench(address) {
    defer([answers = answers_] { return delete answers, DOCA_SUCCESS; });
    ok(doca_urom_service_create(&service));
    defer([made = service] { return ok(doca_ctx_stop(context_of(made))), doca_urom_service_destroy(made); });
    ok(doca_pe_connect_ctx(engine, context_of(service)));
    ok(doca_urom_service_set_dev(service, device));
}

Host::Host(const Host* owner) : Bench("b1:00.1"), service(owner->service), plugin(owner->plugin) {
    defer([answers = answers_] { return delete answers, DOCA_SUCCESS; });
}

void Host::pair() {
    ok(doca_ctx_start(context_of(service)));
    find_plugin();
}

void Host::find_plugin() {
    const doca_urom_service_plugin_info* list = nullptr;
    size_t count = 0;
    doca_urom_service_get_plugins_list(service, &list, &count);
    for (const auto& info : std::span(list, count)) {
        if (std::string_view(info.plugin_name) == "test_plugin" && info.version == TEST_PLUGIN_VERSION)
            plugin = info.id;
    }
}

doca_urom_worker* Host::make_worker(uint64_t id) {
    doca_urom_worker* worker = nullptr;
    ok(doca_urom_worker_create(&worker));
    defer([bench = static_cast<Bench*>(this), worker] {
        stop_on(*bench, context_of(worker));
        return doca_urom_worker_destroy(worker);
    });
    ok(doca_urom_worker_set_service(worker, service));
    ok(doca_pe_connect_ctx(engine, context_of(worker)));
    ok(doca_urom_worker_set_id(worker, id));
    ok(doca_urom_worker_set_plugins(worker, plugin));
    return worker;
}

doca_ctx_states Host::start(doca_ctx* context) const {
    EXPECT_EQ(doca_ctx_start(context), DOCA_ERROR_IN_PROGRESS);
    EXPECT_EQ(get(doca_ctx_get_state, context), DOCA_CTX_STATE_STARTING);
    doca_ctx_states state{};
    progress_until([&] {
        state = get(doca_ctx_get_state, context);
        return state == DOCA_CTX_STATE_IDLE || state == DOCA_CTX_STATE_RUNNING;
    });
    return state;
}

doca_urom_worker* Host::running_worker(uint64_t id) {
    doca_urom_worker* worker = make_worker(id);
    if (start(context_of(worker)) != DOCA_CTX_STATE_RUNNING) throw std::runtime_error("the worker did not start");
    return worker;
}

void Host::stop(doca_ctx* context) const { stop_on(*this, context); }

void Host::expect_refusal(doca_urom_worker* worker, doca_error_t status, std::initializer_list<std::string_view> words,
                          Where where) const {
    EXPECT_EQ(start(context_of(worker)), DOCA_CTX_STATE_IDLE);
    const testing::ScopedTrace trace(where.file_name(), static_cast<int>(where.line()), "expect_refusal");
    const std::vector<std::string> lines = take_log();
    ASSERT_THAT(lines, testing::ElementsAre(testing::HasSubstr(doca_error_get_name(status))));
    for (const std::string_view word : words) EXPECT_THAT(lines[0], testing::HasSubstr(std::string(word)));
}

doca_urom_worker_cmd_task* Host::prepare(doca_urom_worker* worker, char letter, std::string_view text,
                                         Answer& answer) const {
    doca_urom_worker_cmd_task* task = nullptr;
    ok(doca_urom_worker_cmd_task_allocate_init(worker, plugin, &task));
    doca_buf* payload = doca_urom_worker_cmd_task_get_payload(task);
    auto* bytes = static_cast<char*>(get(doca_buf_get_data, payload));
    ok(doca_buf_set_data(payload, bytes, 1 + text.size()));
    bytes[0] = letter;
    text.copy(bytes + 1, text.size());
    *static_cast<Answer**>(doca_urom_worker_cmd_task_get_user_data(task)) = &answer;
    doca_urom_worker_cmd_task_set_cb(task, [](doca_urom_worker_cmd_task* ended, doca_data, doca_data) {
        Answer& own = **static_cast<Answer**>(doca_urom_worker_cmd_task_get_user_data(ended));
        const doca_buf* response = doca_urom_worker_cmd_task_get_response(ended);
        own.status = doca_task_get_status(doca_urom_worker_cmd_task_as_task(ended));
        own.text.assign(static_cast<char*>(get(doca_buf_get_data, response)), get(doca_buf_get_data_len, response));
        ok(doca_urom_worker_cmd_task_release(ended));
    });
    return task;
}

Answer& Host::submit(doca_urom_worker* worker, char letter, std::string_view text) {
    Answer& answer = answers_->emplace_back();
    ok(doca_task_submit(doca_urom_worker_cmd_task_as_task(prepare(worker, letter, text, answer))));
    return answer;
}

Answer Host::ask(doca_urom_worker* worker, char letter, std::string_view text) {
    const Answer& answer = submit(worker, letter, text);
    progress_until([&] { return answer.done(); });
    return answer;
}

std::vector<uint64_t> Host::group(uint32_t gid) const {
    doca_urom_service_get_workers_by_gid_task* task = nullptr;
    ok(doca_urom_service_get_workers_by_gid_task_allocate(service, &task));
    doca_urom_service_get_workers_by_gid_task_set_gid(task, gid);
    doca_urom_service_get_workers_by_gid_task_set_cb(
        task, [](auto*, doca_data done, doca_data) { *static_cast<bool*>(done.ptr) = true; });
    bool done = false;
    doca_task* plain = doca_urom_service_get_workers_by_gid_task_as_task(task);
    doca_task_set_user_data(plain, {.ptr = &done});
    ok(doca_task_submit(plain));
    progress_until([&] { return done; });
    ok(doca_task_get_status(plain));
    const uint64_t* first = doca_urom_service_get_workers_by_gid_task_get_worker_ids(task);
    std::vector<uint64_t> ids(first, first + doca_urom_service_get_workers_by_gid_task_get_workers_count(task));
    ok(doca_urom_service_get_workers_by_gid_task_release(task));
    return ids;
}

}  // namespace softdpu::test
