// SPDX-License-Identifier: Apache-2.0
// The importer's end of the protocol in descriptor.hpp.
#pragma once

#include <sched.h>

#include "runtime/base/life_cycle.hpp"
#include "runtime/base/log.hpp"
#include "runtime/link/memory/descriptor.hpp"
#include "runtime/link/memory/direct_access.hpp"
#include "runtime/link/memory/mapped_import.hpp"

namespace softdpu::link {

/// A channel with a poller of its own, for waiting on.
class BlockingChannel {
public:
    Status open(const std::string& service, const NodeRoute* route = nullptr) {
        SOFTDPU_TRY(Channel::connect(service, channel, route));
        poller_.add(*channel);
        return wait_until([&] { return channel->status() == DOCA_SUCCESS; });
    }

    Status send(Bytes head, Bytes body = {}) {
        return wait_until([&] { return channel->send(head, body) == DOCA_SUCCESS; });
    }

    /// Waits for `done`; NOT_FOUND if the peer goes first. Spins for about as long as an answer takes, and then sleeps.
    template <class Done>
    Status wait_until(Done&& done) {
        if (done()) return DOCA_SUCCESS;
        for (const Deadline start = RunClock::now(); !done();) {
            channel->flush();
            const Status status = channel->status();
            if (status != DOCA_SUCCESS && status != DOCA_ERROR_CONNECTION_INPROGRESS) {
                return status == DOCA_ERROR_CONNECTION_RESET ? DOCA_ERROR_NOT_FOUND : status;
            }
            const auto waited = RunClock::now() - start;
            if (waited > kAccessTimeout) {
                return fail(DOCA_ERROR_TIME_OUT, "the exporter, {}, has not answered for {} seconds",
                            channel->peer_name(), kAccessTimeout.count());
            }
            waited < std::chrono::microseconds(200) ? void(::sched_yield()) : poller_.wait(std::chrono::seconds(1));
        }
        return DOCA_SUCCESS;
    }

    std::unique_ptr<Channel> channel;

private:
    Poller poller_;
};

/// Logs that an access has met unmapped or protected memory, and returns IO_FAILED.
Status fail_unmapped();

/// The channel to one exporting process, which all imports from that process share.
class ExporterSession {
public:
    static Status find(const ExportDescriptor& descriptor, const NodeRoute* route,
                       std::shared_ptr<ExporterSession>& session);

    /// Sends a request that is neither a read nor a write, and fills `to` from the body of the reply.
    Status call(const MemoryRequest& request, Bytes body, std::span<uint8_t> to, uint64_t* value = nullptr);
    /// As `Import::transfer`, in one round trip.
    Status transfer(Direction direction, const Token& key, Segments segments, size_t& done);

    bool inherited() const { return origin_.inherited(); }
    Status check_not_inherited() const;
    /// Checks now and then, so that a direct access never reaches another process that reuses the exporter's thread id.
    bool exporter_is_alive();
    /// Null if the exporter cannot be watched.
    std::shared_ptr<ExporterWatch> watch_exporter(const ExportInfo& range);

    DirectAccessState* access_state = nullptr;
    pid_t pid = 0;

private:
    Status open(const ExportDescriptor& descriptor, const NodeRoute* route);
    Status send_reads(const Token& key, Segments segments) SOFTDPU_REQUIRES(mutex_);
    Status send_writes(const Token& key, Segments segments) SOFTDPU_REQUIRES(mutex_);
    Status receive(Segments to, MemoryReply& reply, size_t& received) SOFTDPU_REQUIRES(mutex_);

    const OwnerProcess origin_;
    Mutex mutex_;
    BlockingChannel connection_ SOFTDPU_GUARDED_BY(mutex_);
    /// Where small writes are packed into one message.
    const std::unique_ptr<uint8_t[]> packed_ = std::make_unique_for_overwrite<uint8_t[]>(kMaxMessage);
    std::weak_ptr<ExporterWatch> watch_ SOFTDPU_GUARDED_BY(mutex_);
    std::atomic<Status> broken_{DOCA_SUCCESS};
    std::atomic<int64_t> checked_at_{0};
};

}  // namespace softdpu::link
