// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_sync_event.h>

#include <chrono>

#include "support/doca.hpp"

namespace softdpu::test {

inline constexpr uint64_t kAllBits = UINT64_MAX;

/// A bench with a sync event that is ready to start.
class EventBench : public Bench {
public:
    /// With a descriptor, the event is imported.
    explicit EventBench(const Bytes& descriptor = {}) {
        if (descriptor.empty()) {
            ok(doca_sync_event_create(&event));
            ok(doca_sync_event_add_publisher_location_remote_pci(event));
            ok(doca_sync_event_add_subscriber_location_cpu(event, device));
        } else {
            ok(doca_sync_event_create_from_export(device, descriptor.data(), descriptor.size(), &event));
        }
        defer([this] { return doca_sync_event_destroy(event); });
        ends.reserve(1024);
    }

    void start_context() {
        context = doca_sync_event_as_ctx(event);
        ok(doca_pe_connect_ctx(engine, context));
        ok(doca_ctx_set_user_data(context, {.ptr = this}));
        configure<doca_sync_event_task_get_as_doca_task>(doca_sync_event_task_get_set_conf);
        configure<doca_sync_event_task_notify_set_as_doca_task>(doca_sync_event_task_notify_set_set_conf);
        configure<doca_sync_event_task_notify_add_as_doca_task>(doca_sync_event_task_notify_add_set_conf);
        configure<doca_sync_event_task_wait_eq_as_doca_task>(doca_sync_event_task_wait_eq_set_conf);
        configure<doca_sync_event_task_wait_neq_as_doca_task>(doca_sync_event_task_wait_neq_set_conf);
        ok(doca_ctx_start(context));
        defer([this] { return doca_ctx_stop(context); });
    }

    Bytes descriptor() const {
        const uint8_t* bytes = nullptr;
        size_t size = 0;
        ok(doca_sync_event_export_to_remote_pci(event, device, &bytes, &size));
        return {bytes, bytes + size};
    }

    // Each submits a task, which frees itself and adds its letter and status to `ends`.
    void read(uint64_t* value) {
        submit('g', doca_sync_event_task_get_alloc_init, doca_sync_event_task_get_as_doca_task, value);
    }
    void set(uint64_t value) {
        submit('s', doca_sync_event_task_notify_set_alloc_init, doca_sync_event_task_notify_set_as_doca_task, value);
    }
    void add(uint64_t value, uint64_t* old = nullptr) {
        submit('a', doca_sync_event_task_notify_add_alloc_init, doca_sync_event_task_notify_add_as_doca_task, value,
               old);
    }
    void await_equal(uint64_t value, uint64_t mask = kAllBits) {
        submit('=', doca_sync_event_task_wait_eq_alloc_init, doca_sync_event_task_wait_eq_as_doca_task, value, mask);
    }
    void await_other(uint64_t value, uint64_t mask = kAllBits) {
        submit('!', doca_sync_event_task_wait_neq_alloc_init, doca_sync_event_task_wait_neq_as_doca_task, value, mask);
    }

    /// Progresses only when the notification handle says so, until no task is left. Returns how often it woke.
    int sleep_through_tasks() {
        const int handle = get(doca_pe_get_notification_handle, engine);
        int wakes = 0;
        for (; get(doca_pe_get_num_inflight_tasks, engine) > 0; ++wakes) {
            ok(doca_pe_request_notification(engine));
            if (!readable(handle, 20000) || wakes == 100000) throw std::runtime_error("the tasks did not end");
            ok(doca_pe_clear_notification(engine, handle));
            while (doca_pe_progress(engine) != 0) {
            }
        }
        return wakes;
    }

    using End = std::pair<char, doca_error_t>;
    doca_sync_event* event = nullptr;
    doca_ctx* context = nullptr;
    std::vector<End> ends;

private:
    template <auto as_task, class Configure>
    void configure(Configure set_conf) {
        const auto record = [](auto* typed, doca_data letter, doca_data bench) {
            static_cast<EventBench*>(bench.ptr)->ends.emplace_back(letter.u64, doca_task_get_status(as_task(typed)));
            doca_task_free(as_task(typed));
        };
        ok(set_conf(event, record, record, 8));
    }

    template <class Allocate, class T, class... Arguments>
    void submit(char letter, Allocate allocate, doca_task* (*as_task)(T*), Arguments... arguments) {
        T* task = nullptr;
        ok(allocate(event, arguments..., {.u64 = static_cast<uint64_t>(letter)}, &task));
        ok(doca_task_submit(as_task(task)));
    }
};

inline EventBench::End done(char letter) { return {letter, DOCA_SUCCESS}; }

/// The CPU time that this thread spends in `work`.
inline std::chrono::nanoseconds cpu_time_of(const std::function<void()>& work) {
    const auto now = [] {
        timespec time{};
        ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
        return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
    };
    const auto before = now();
    work();
    return now() - before;
}

/// The blocking calls have no time-out, so SIGALRM ends a test that is stuck in one.
class Deadline {
public:
    Deadline() { ::alarm(60); }
    Deadline(const Deadline&) = delete;
    Deadline& operator=(const Deadline&) = delete;
    ~Deadline() { ::alarm(0); }
};

}  // namespace softdpu::test
