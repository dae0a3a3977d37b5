// SPDX-License-Identifier: Apache-2.0
// A rank's DOCA objects, and the commands that it has sent to its worker. Only the public API is used.
#pragma once

#include <doca_pe.h>

#include <functional>
#include <vector>

#include "runtime/base/log.hpp"
#include "runtime/link/channel/channel.hpp"
#include "runtime/link/net/socket.hpp"
#include "services/urom/ops/protocol.hpp"

namespace softdpu::urom::ops {

class Session {
public:
    Session() = default;
    Session(const Session&) = delete;
    Session& operator=(const Session&) = delete;
    ~Session();

    /// Pairs with the daemon, and starts the worker.
    Status open(const softdpu_urom_config& config);
    /// All ranks do this together.
    Status start_domain(doca_urom_domain_oob_coll oob, std::span<BufferKey> keys);

    bool has_worker() const;

    /// The answer is copied to `result` when the request ends well.
    Status submit(Kind kind, link::Bytes command, std::span<uint8_t> result, softdpu_urom_request& request);
    Status test(softdpu_urom_request request);
    Status wait(softdpu_urom_request request);
    /// Submits and waits, for a limited time. It has room even if the program holds all its requests.
    Status call(Kind kind, link::Bytes command, std::span<uint8_t> result = {});

private:
    /// A request is its record's index and, above that, its generation.
    struct Record {
        enum class State : uint8_t { kFree, kInFlight, kAnswered } state = State::kFree;
        uint32_t generation = 0;
        Kind kind{};
        Status status = DOCA_SUCCESS;
        std::span<uint8_t> result;
        std::string answer;
    };

    Status open_device();
    Status find_plugin();
    Status start(doca_ctx* context, const char* what);
    void stop(doca_ctx* context);
    Status send(Record& record, Kind kind, link::Bytes command, std::span<uint8_t> result);
    static void on_answer(doca_urom_worker_cmd_task* task, doca_data task_data, doca_data context_data);
    /// Sends a command that a live worker answers at once. Nobody reads the answer.
    void probe();
    /// Call it while a request is unanswered, and no later than `next_look_`.
    void watch_worker();
    /// Fails all that is in flight, and lets the daemon end the worker.
    void give_up();
    Status finish(Record& record);
    Record* find(softdpu_urom_request request);
    /// Whether `done` came true before the deadline.
    bool progress_until(const std::function<bool()>& done, link::Deadline deadline);

    doca_dev* own_device_ = nullptr;
    doca_pe* engine_ = nullptr;
    doca_urom_service* service_ = nullptr;
    doca_urom_worker* worker_ = nullptr;
    doca_urom_domain* domain_ = nullptr;
    uint64_t plugin_ = 0;
    std::chrono::milliseconds patience_{};
    std::vector<Record> records_;
    std::vector<uint32_t> free_;
    Record own_call_;
    FailOnce full_;

    uint32_t in_flight_ = 0;      ///< Of `records_`.
    uint32_t proven_room_ = 1;    ///< How many of them the daemon's queue takes, at least.
    bool room_is_known_ = false;  ///< It takes no more.

    std::chrono::milliseconds look_interval_{};
    link::Deadline next_look_;
    uint32_t silent_looks_ = 0;
    bool gave_up_ = false;
};

}  // namespace softdpu::urom::ops
