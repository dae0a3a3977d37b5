// SPDX-License-Identifier: Apache-2.0
// A rank's DOCA objects, and the commands that it has sent to its worker. Only the public API is used.
#pragma once

#include <doca_pe.h>

#include <deque>
#include <functional>
#include <vector>

#include "libs/urom/protocol/context_state.hpp"
#include "runtime/base/log.hpp"
#include "runtime/link/channel/channel.hpp"
#include "runtime/link/net/socket.hpp"
#include "services/urom/ops/protocol.hpp"

namespace softdpu::urom::ops {

template <class T>
std::span<uint8_t> room_of(T& value) {
    return {reinterpret_cast<uint8_t*>(&value), sizeof(value)};
}

class WorkerSession {
public:
    /// What is to happen when a request ends with success.
    struct Outcome {
        std::span<uint8_t> result{};  ///< Receives the reply.
        std::function<void()> on_success{};
    };

    /// `on_loss` runs once, before the program first hears that a rank or a worker is lost.
    explicit WorkerSession(std::function<void()> on_loss) : on_loss_(std::move(on_loss)) {}
    WorkerSession(const WorkerSession&) = delete;
    WorkerSession& operator=(const WorkerSession&) = delete;
    ~WorkerSession();

    /// Pairs with the daemon, and starts the worker.
    Status open(const softdpu_urom_config& config);
    /// Collective: all ranks must call it.
    Status start_domain(doca_urom_domain_oob_coll oob, std::span<BufferKey> keys);

    bool has_worker() const;

    Status submit(const OpCommand& operation, link::Bytes arguments, Outcome outcome, softdpu_urom_request& request);
    Status test(softdpu_urom_request request);
    Status test_any(softdpu_urom_request& request);
    Status wait(softdpu_urom_request request);
    Status arm(int& descriptor);
    /// Submits and waits, with a timeout. It uses a reserved slot, so it works when all requests are in use.
    Status call(OpCommand command, link::Bytes arguments = {}, std::span<uint8_t> result = {});
    /// Fails every command in flight, and lets the daemon end the worker.
    void abort_worker();

private:
    /// A softdpu_urom_request holds its slot's index in the low half and the slot's generation in the high half.
    struct RequestSlot {
        enum class State : uint8_t { kFree, kInFlight, kReplied } state = State::kFree;
        uint32_t generation = 0;
        Opcode opcode{};
        Status status = DOCA_SUCCESS;
        bool is_listed = false;  ///< Whether it is in `replied_`.
        Outcome outcome;
        std::string reply;
    };

    Status open_device();
    Status find_plugin();
    Status start(doca_ctx* context, const char* what);
    void stop(doca_ctx* context);
    Status send(RequestSlot& slot, Opcode opcode, link::Bytes head, link::Bytes arguments = {});
    Status exchange(Opcode opcode, link::Bytes head, link::Bytes arguments, std::span<uint8_t> result);
    /// Sends ahead as much of `arguments` as does not fit in the command's message, and leaves the rest.
    Status send_early_arguments(OpCommand& command, link::Bytes& arguments);
    void note_loss();
    RequestSlot* first_replied();
    static void on_reply(doca_urom_worker_cmd_task* task, doca_data task_data, doca_data context_data);
    /// Sends a command that a live worker answers at once. The reply's content is ignored.
    void probe();
    /// Call this while a request is pending, no later than `next_check_`.
    void check_liveness();
    Status finish(RequestSlot& slot);
    RequestSlot* find(softdpu_urom_request request);
    /// Whether `done` came true before the deadline.
    bool progress_until(const std::function<bool()>& done, link::Deadline deadline);

    doca_dev* own_device_ = nullptr;
    doca_pe* engine_ = nullptr;
    doca_urom_service* service_ = nullptr;
    doca_urom_worker* worker_ = nullptr;
    doca_urom_domain* domain_ = nullptr;
    uint64_t plugin_ = 0;
    std::chrono::milliseconds timeout_{};
    std::vector<RequestSlot> slots_;
    std::vector<uint32_t> free_;
    std::deque<uint32_t> replied_;  ///< Slots that have had a reply, some of which may have ended since.
    size_t capacity_ = 0;           ///< Of a message.
    std::function<void()> on_loss_;
    bool is_lost_ = false;
    RequestSlot control_slot_;
    FailOnce full_;

    uint32_t in_flight_ = 0;       ///< The number of `slots_` in flight.
    uint32_t known_depth_ = 1;     ///< The daemon's queue holds at least this many of them.
    bool depth_is_exact_ = false;  ///< The queue holds no more than `known_depth_`.

    std::chrono::milliseconds check_interval_{};
    link::Deadline next_check_;
    uint32_t silent_checks_ = 0;
    bool aborted_ = false;
};

}  // namespace softdpu::urom::ops
