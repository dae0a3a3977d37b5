// SPDX-License-Identifier: Apache-2.0
// One end of an RDMA conversation: a running context with every task type, and a record of its callbacks.
#pragma once

#include <doca_rdma.h>
#include <doca_sync_event.h>

#include <cstring>

#include "support/peer.hpp"

namespace softdpu::test::rdma {

using Connection = doca_rdma_connection;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr uint32_t kRead = DOCA_ACCESS_FLAG_RDMA_READ;
constexpr uint32_t kWrite = DOCA_ACCESS_FLAG_RDMA_WRITE;
constexpr uint32_t kAtomic = DOCA_ACCESS_FLAG_RDMA_ATOMIC;
constexpr uint32_t kEverything = DOCA_ACCESS_FLAG_LOCAL_READ_WRITE | kRead | kWrite | kAtomic;

class Rdma : public Linked {};

inline Bytes bytes_at(const void* start, size_t size) {
    return {static_cast<const uint8_t*>(start), static_cast<const uint8_t*>(start) + size};
}

inline uint64_t word_in(doca_buf* buf) {
    uint64_t word = 0;
    std::memcpy(&word, data_of(buf).data(), sizeof(word));
    return word;
}

class End : public Bench {
public:
    struct Event {
        std::string name;
        Connection* connection;
    };

    explicit End(const std::function<doca_error_t(doca_rdma*)>& configure = {}) {
        ok(doca_rdma_create(device, &rdma));
        context = doca_rdma_as_ctx(rdma);
        ok(doca_pe_connect_ctx(engine, context));
        ok(doca_ctx_set_user_data(context, {.ptr = this}));
        ok(doca_rdma_set_permissions(rdma, kEverything));
        ok(doca_rdma_set_max_num_connections(rdma, 3));
        ok(doca_rdma_set_max_send_buf_list_len(rdma, 4));
        ok(doca_rdma_task_receive_set_dst_buf_list_len(rdma, 4));
#define CONFIGURE(type)                                                                         \
    do {                                                                                        \
        const auto note = [](doca_rdma_task_##type* task, doca_data, doca_data own) {           \
            static_cast<End*>(own.ptr)->ended.push_back(doca_rdma_task_##type##_as_task(task)); \
        };                                                                                      \
        ok(doca_rdma_task_##type##_set_conf(rdma, note, note, 64));                             \
    } while (false)
        CONFIGURE(receive);
        CONFIGURE(send);
        CONFIGURE(send_imm);
        CONFIGURE(read);
        CONFIGURE(write);
        CONFIGURE(write_imm);
        CONFIGURE(atomic_cmp_swp);
        CONFIGURE(atomic_fetch_add);
        CONFIGURE(remote_net_sync_event_get);
        CONFIGURE(remote_net_sync_event_notify_set);
        CONFIGURE(remote_net_sync_event_notify_add);
#undef CONFIGURE
        ok(doca_rdma_set_connection_state_callbacks(
            rdma, [](Connection* one, doca_data own) { hear("request", one, own); },
            [](Connection* one, doca_data, doca_data own) { hear("established", one, own); },
            [](Connection* one, doca_data, doca_data own) { hear("failure", one, own); },
            [](Connection* one, doca_data, doca_data own) { hear("disconnection", one, own); }));
        if (configure) ok(configure(rdma));
        ok(doca_ctx_start(context));
    }
    ~End() {
        doca_ctx_stop(context);
        drain();
        for (doca_task* task : made_) doca_task_free(task);
        progress_until([this] { return get(doca_ctx_get_state, context) == DOCA_CTX_STATE_IDLE; });
        EXPECT_EQ(doca_rdma_destroy(rdma), DOCA_SUCCESS);
    }

    Bytes export_connection() {
        const void* descriptor = nullptr;
        size_t size = 0;
        ok(doca_rdma_export(rdma, &descriptor, &size, &connection));
        return bytes_at(descriptor, size);
    }
    doca_error_t connect(const Bytes& descriptor) const {
        return doca_rdma_connect(rdma, descriptor.data(), descriptor.size(), connection);
    }
    void join(const Peer& peer) {
        peer.say(export_connection());
        ok(connect(peer.hear()));
    }
    void join(End& other) {
        const Bytes own = export_connection();
        ok(connect(other.export_connection()));
        ok(other.connect(own));
    }

    Bytes share(doca_mmap* mmap) const {
        const void* descriptor = nullptr;
        size_t size = 0;
        ok(doca_mmap_export_rdma(mmap, device, &descriptor, &size));
        return bytes_at(descriptor, size);
    }
    doca_mmap* import(const Bytes& descriptor) {
        doca_mmap* mmap = nullptr;
        ok(doca_mmap_create_from_export(nullptr, descriptor.data(), descriptor.size(), device, &mmap));
        defer([mmap] { return doca_mmap_destroy(mmap); });
        return mmap;
    }
    doca_buf* part(doca_mmap* mmap, size_t offset, size_t size, bool full) {
        void* start = nullptr;
        size_t length = 0;
        ok(doca_mmap_get_memrange(mmap, &start, &length));
        return list(mmap, {static_cast<uint8_t*>(start) + offset, size}, full);
    }

    /// Allocates a task with `allocate(rdma, arguments..., {}, &task)`, and submits it.
    template <class Task, class Allocate, class... Arguments>
    Task* post(Allocate allocate, doca_task* (*as_task)(Task*), Arguments... arguments) {
        Task* task = nullptr;
        ok(allocate(rdma, arguments..., {}, &task));
        ok(doca_task_submit(last = made_.emplace_back(as_task(task))));
        return task;
    }
#define POST(end, type, ...) \
    (end).post(doca_rdma_task_##type##_allocate_init, doca_rdma_task_##type##_as_task, __VA_ARGS__)

    doca_rdma_task_receive* receive(doca_buf* buf) { return POST(*this, receive, buf); }
    doca_task* send(doca_buf* buf) { return POST(*this, send, connection, buf), last; }
    doca_error_t wait(doca_task* task = nullptr) const {
        if (task == nullptr) task = last;
        progress_until([&] { return std::ranges::count(ended, task) > 0; });
        return doca_task_get_status(task);
    }
    Connection* expect(const char* name) {
        progress_until([this] { return !events.empty(); });
        const Event event = events.front();
        events.pop_front();
        EXPECT_EQ(event.name, name);
        return connection = event.connection;
    }

    doca_rdma* rdma = nullptr;
    doca_ctx* context = nullptr;
    /// The newest of each.
    Connection* connection = nullptr;
    doca_task* last = nullptr;
    std::vector<doca_task*> ended;
    std::deque<Event> events;

private:
    static void hear(const char* name, Connection* connection, doca_data own) {
        static_cast<End*>(own.ptr)->events.push_back({name, connection});
    }

    std::vector<doca_task*> made_;
};

}  // namespace softdpu::test::rdma
