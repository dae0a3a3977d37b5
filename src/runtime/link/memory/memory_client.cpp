// SPDX-License-Identifier: Apache-2.0
// The importing side.
#include <sched.h>

#include <cstring>
#include <map>

#include "runtime/base/life_cycle.hpp"
#include "runtime/base/log.hpp"
#include "runtime/diag/finding.hpp"
#include "runtime/link/memory/descriptor.hpp"
#include "runtime/link/memory/direct_access.hpp"
#include "runtime/link/memory/kernel_copy.hpp"
#include "runtime/link/node/route.hpp"

namespace softdpu::link {
namespace {

Status fail_unmapped() {
    return fail(DOCA_ERROR_IO_FAILED, "some of the bytes were unmapped or protected, here or at the exporter");
}

/// A channel with a poller of its own, for waiting on.
class BlockingChannel {
public:
    Status open(const std::string& service, const NodeRoute* route = nullptr) {
        SOFTDPU_TRY(Channel::connect(service, channel, route));
        poller_.add(*channel);
        return wait_until([&] { return channel->status() == DOCA_SUCCESS; });
    }

    Status send(const MemoryRequest& request, Bytes chunk = {}) {
        return wait_until([&] { return channel->send(bytes_of(request), chunk) == DOCA_SUCCESS; });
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

/// The channel to one exporting process, which all imports from that process share.
class ExporterSession {
public:
    static Status find(const ExportDescriptor& descriptor, const NodeRoute* route,
                       std::shared_ptr<ExporterSession>& session) {
        const std::pair key(fork_depth, descriptor.exporter);
        if (const MutexLock lock(table_mutex); table().contains(key)) session = table()[key].lock();
        if (session != nullptr && session->broken_ == DOCA_SUCCESS) return DOCA_SUCCESS;

        session = std::make_shared<ExporterSession>();
        SOFTDPU_TRY(session->open(descriptor, route));
        const MutexLock lock(table_mutex);
        std::erase_if(table(), [](const auto& entry) { return entry.second.expired(); });
        table()[key] = session;
        return DOCA_SUCCESS;
    }

    /// Sends `from`, and fills `to` from the bodies of the replies.
    Status call(MemoryRequest request, Bytes from, std::span<uint8_t> to, uint64_t* value = nullptr) {
        SOFTDPU_TRY(check_not_inherited());
        const MutexLock lock(mutex_);
        MemoryReply reply{};
        if (broken_ == DOCA_SUCCESS) broken_.store(exchange(request, from, to, reply));
        SOFTDPU_TRY(broken_);
        if (value != nullptr) *value = reply.value;
        if (reply.status == DOCA_ERROR_IO_FAILED) return fail_unmapped();
        return reply.status == DOCA_SUCCESS ? DOCA_SUCCESS : DOCA_ERROR_NOT_FOUND;
    }

    bool inherited() const { return origin_.inherited(); }

    Status check_not_inherited() const {
        if (!inherited()) return DOCA_SUCCESS;
        diag::report(diag::Rule::kInheritedHandle, {}, "a forked child used memory that its parent had imported");
        return fail(DOCA_ERROR_BAD_STATE, "the import is the parent process's; import the descriptor again after fork");
    }

    /// Checks now and then, so that a direct access never reaches another process that reuses the exporter's thread id.
    bool exporter_is_alive() {
        if (const int64_t now = coarse_milliseconds(); now - checked_at_ > 100) {
            // A thread that has the mutex is watching the channel already.
            if (mutex_.try_lock()) {
                if (connection_.channel->peer_gone()) broken_.store(DOCA_ERROR_NOT_FOUND);
                checked_at_ = now;
                mutex_.unlock();
            }
        }
        const Status status = broken_;
        return status == DOCA_SUCCESS || status == DOCA_ERROR_TIME_OUT;
    }

    DirectAccessState* access_state = nullptr;
    pid_t pid = 0;

private:
    using Table = std::map<std::pair<uint32_t, Token>, std::weak_ptr<ExporterSession>>;
    static constinit inline ProcessMutex table_mutex;
    static Table& table() SOFTDPU_REQUIRES(table_mutex) {
        static auto& sessions = *new Table;
        return sessions;
    }

    Status open(const ExportDescriptor& descriptor, const NodeRoute* route) {
        const MutexLock lock(mutex_);
        SOFTDPU_TRY(connection_.open(descriptor.service(), route));
        access_state = static_cast<DirectAccessState*>(connection_.channel->shared_area());
        pid = connection_.channel->peer_pid();
        return DOCA_SUCCESS;
    }

    Status exchange(MemoryRequest& request, Bytes from, std::span<uint8_t> to, MemoryReply& reply)
        SOFTDPU_REQUIRES(mutex_) {
        Channel* channel = connection_.channel.get();
        do {
            const Bytes chunk = from.first(std::min(from.size(), kChunk));
            SOFTDPU_TRY(connection_.send(request, chunk));
            from = from.subspan(chunk.size());
            request.offset += chunk.size();
            request.length -= chunk.size();
        } while (!from.empty());
        do {
            std::optional<Bytes> message;
            SOFTDPU_TRY(connection_.wait_until([&] { return (message = channel->peek()).has_value(); }));
            if (message->size() < sizeof(reply) || message->size() - sizeof(reply) > to.size()) {
                return fail(DOCA_ERROR_CONNECTION_ABORTED, "{} sent a malformed reply", channel->peer_name());
            }
            std::memcpy(&reply, message->data(), sizeof(reply));
            std::ranges::copy(message->subspan(sizeof(reply)), to.begin());
            to = to.subspan(message->size() - sizeof(reply));
            channel->pop();
        } while (reply.status == DOCA_SUCCESS && !to.empty());
        return DOCA_SUCCESS;
    }

    const OwnerProcess origin_;
    Mutex mutex_;
    BlockingChannel connection_ SOFTDPU_GUARDED_BY(mutex_);
    std::atomic<Status> broken_{DOCA_SUCCESS};
    std::atomic<int64_t> checked_at_{0};
};

class DelegatedExport final : public Export {
public:
    DelegatedExport(std::shared_ptr<ExporterSession> session, const ExportDescriptor& descriptor)
        : session_(std::move(session)), descriptor_(descriptor) {}
    ~DelegatedExport() override {
        if (session_->inherited()) return;
        // A failure means that the export has already ended.
        std::ignore = session_->call({MemoryRequest::kRevoke, 0, descriptor_.key, 0, 0, 0, 0}, {}, {});
    }

    Bytes descriptor() const override { return bytes_of(descriptor_); }
    void notify(size_t /*offset*/, uint64_t /*value*/) override {}

private:
    std::shared_ptr<ExporterSession> session_;
    ExportDescriptor descriptor_;
};

class ImportImpl final : public Import {
public:
    Status open(Bytes bytes, const NodeRoute* route) {
        SOFTDPU_TRY(ExportDescriptor::parse(bytes, descriptor_));
        if (route != nullptr) exporter_token_ = route->maker;
        Status status = ExporterSession::find(descriptor_, route, session_);
        if (status == DOCA_SUCCESS) {
            status = session_->call({MemoryRequest::kAttach, 0, descriptor_.key, 0, 0, 0, 0}, {},
                                    {reinterpret_cast<uint8_t*>(&range_), sizeof(range_)});
        }
        if (status == DOCA_ERROR_NOT_FOUND) {
            return fail(status,
                        "the descriptor is stale: its export was stopped, or its process has gone or is on "
                        "another node (SOFTDPU_DIR, SOFTDPU_NODE)");
        }
        SOFTDPU_TRY(status);
        target_.state = session_->access_state;
        target_.thread = range_.thread;
        target_.export_number = static_cast<uint32_t>(range_.export_number);
        target_.key = descriptor_.key;
        target_.key_address = range_.key_address;
        // Direct access needs both processes in one namespace of ids.
        direct_ = target_.state != nullptr && session_->pid == range_.process && target_.check_key() == 0;
        debug("the import is reached {}", direct_ ? "directly" : "through the exporter's serving thread");
        return DOCA_SUCCESS;
    }

    uint64_t address() const override { return range_.address; }
    size_t length() const override { return range_.length; }
    uint32_t rights() const override { return range_.rights; }
    uint32_t label() const override { return range_.label; }
    const Token& exporter_token() const override { return exporter_token_; }

    Status read(size_t offset, void* to, size_t size) override {
        return transfer(MemoryRequest::kReadRange, offset, to, size);
    }
    Status write(size_t offset, const void* from, size_t size) override {
        return transfer(MemoryRequest::kWriteRange, offset, const_cast<void*>(from), size);
    }

    Status atomic(Atomic operation, size_t offset, size_t width, uint64_t operand, uint64_t expected,
                  uint64_t& old) override {
        const MemoryRequest request{MemoryRequest::kAtomicWord,
                                    static_cast<uint32_t>(operation),
                                    descriptor_.key,
                                    offset,
                                    width,
                                    operand,
                                    expected};
        SOFTDPU_TRY(check(request));
        return report_failure(session_->call(request, {}, {}, &old));
    }

    Status watch(size_t offset, std::unique_ptr<Channel>& changes) override {
        const MemoryRequest request{MemoryRequest::kWatchWord, 0, descriptor_.key, offset, 8, 0, 0};
        SOFTDPU_TRY(check(request));
        SOFTDPU_TRY(session_->check_not_inherited());
        BlockingChannel waiter;
        SOFTDPU_TRY(report_failure(waiter.open(descriptor_.service())));
        SOFTDPU_TRY(report_failure(waiter.send(request)));
        SOFTDPU_TRY(report_failure(waiter.wait_until([&] { return waiter.channel->flush(); })));
        waiter.channel->leave();
        changes = std::move(waiter.channel);
        return DOCA_SUCCESS;
    }

    Status delegate(uint32_t rights, uint32_t label, std::unique_ptr<Export>& made) override {
        const ExportDescriptor delegated = ExportDescriptor::make(descriptor_.exporter, random_token());
        SOFTDPU_TRY(report_failure(
            session_->call({MemoryRequest::kDelegate, 0, descriptor_.key, 0, 0, rights, label}, delegated.key, {})));
        made = std::make_unique<DelegatedExport>(session_, delegated);
        return DOCA_SUCCESS;
    }

private:
    Status check(const MemoryRequest& request) const {
        const Status status = check_access(request, range_);
        if (status == DOCA_SUCCESS) return status;
        constexpr const char* kVerbs[] = {"", "read", "write", "operate atomically on", "watch"};
        return fail(status, "cannot {} {} bytes at offset {} of an import of {} bytes: {}", kVerbs[request.operation],
                    request.length, request.offset, range_.length,
                    status == DOCA_ERROR_NOT_PERMITTED ? "it was exported without that permission"
                                                       : "that is out of range or misaligned");
    }

    static Status report_failure(Status status) {
        const bool logged =
            status == DOCA_ERROR_TIME_OUT || status == DOCA_ERROR_IO_FAILED || status == DOCA_ERROR_BAD_STATE;
        if (status == DOCA_SUCCESS || logged) return status;
        return fail(DOCA_ERROR_IO_FAILED, "the imported memory is gone: its export was stopped, or its process ended");
    }

    Status transfer(MemoryRequest::Operation operation, size_t offset, void* here, size_t size) {
        const MemoryRequest request{operation, 0, descriptor_.key, offset, size, 0, 0};
        SOFTDPU_TRY(check(request));
        const bool reads = operation == MemoryRequest::kReadRange;
        if (direct_ && !session_->inherited() && session_->exporter_is_alive()) {
            DirectAccessGuard guard(target_);
            const int error = kernel_copy(reads ? Direction::kRead : Direction::kWrite, target_.thread,
                                          range_.address + offset, here, size, &guard);
            if (error == 0 || error == ESRCH) return report_failure(error == 0 ? DOCA_SUCCESS : DOCA_ERROR_NOT_FOUND);
            if (error == EFAULT) return fail_unmapped();
            if (error != ECANCELED) direct_ = false;
        }
        const std::span bytes(static_cast<uint8_t*>(here), size);
        return report_failure(session_->call(request, bytes.first(reads ? 0 : size), bytes.first(reads ? size : 0)));
    }

    ExportDescriptor descriptor_;
    std::shared_ptr<ExporterSession> session_;
    Token exporter_token_{};
    ExportInfo range_{};
    std::atomic<bool> direct_{false};
    DirectAccessTarget target_;
};

}  // namespace

Status Import::open(Bytes descriptor, std::unique_ptr<Import>& made, const NodeRoute* route) {
    auto import = std::make_unique<ImportImpl>();
    SOFTDPU_TRY(import->open(descriptor, route));
    made = std::move(import);
    return DOCA_SUCCESS;
}

}  // namespace softdpu::link
