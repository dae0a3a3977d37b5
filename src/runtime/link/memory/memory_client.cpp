// SPDX-License-Identifier: Apache-2.0
// The importing side.
#include <sched.h>
#include <unistd.h>

#include <cstring>
#include <map>

#include "runtime/base/life_cycle.hpp"
#include "runtime/base/log.hpp"
#include "runtime/diag/finding.hpp"
#include "runtime/link/memory/descriptor.hpp"
#include "runtime/link/memory/gate.hpp"
#include "runtime/link/memory/kernel_copy.hpp"
#include "runtime/link/node/route.hpp"

namespace softdpu::link {
namespace {

Status fail_unmapped() {
    return fail(DOCA_ERROR_IO_FAILED, "some of the bytes were unmapped or protected, here or at the exporter");
}

/// A channel with a poller of its own, for waiting on.
class Line {
public:
    Status open(const std::string& service, const Route* route = nullptr) {
        SOFTDPU_TRY(Channel::connect(service, channel, route));
        poller_.add(*channel);
        return until([&] { return channel->status() == DOCA_SUCCESS; });
    }

    Status send(const Request& request, Bytes chunk = {}) {
        return until([&] { return channel->send(bytes_of(request), chunk) == DOCA_SUCCESS; });
    }

    /// NOT_FOUND if the peer goes first. Spins for about as long as an answer takes, and then sleeps.
    template <class Done>
    Status until(Done&& done) {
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

/// All imports from one process share a session.
class Session {
public:
    static Status find(const Descriptor& descriptor, const Route* route, std::shared_ptr<Session>& session) {
        const std::pair key(fork_depth, descriptor.exporter);
        if (const MutexLock lock(table_mutex); table().contains(key)) session = table()[key].lock();
        if (session != nullptr && session->broken_ == DOCA_SUCCESS) return DOCA_SUCCESS;

        session = std::make_shared<Session>();
        SOFTDPU_TRY(session->open(descriptor, route));
        const MutexLock lock(table_mutex);
        std::erase_if(table(), [](const auto& entry) { return entry.second.expired(); });
        table()[key] = session;
        return DOCA_SUCCESS;
    }

    /// Sends `from`, and fills `to` from the bodies of the replies.
    Status ask(Request request, Bytes from, std::span<uint8_t> to, uint64_t& value) {
        SOFTDPU_TRY(check_own());
        const MutexLock lock(mutex_);
        Reply reply{};
        if (broken_ == DOCA_SUCCESS) broken_ = exchange(request, from, to, reply);
        SOFTDPU_TRY(broken_);
        value = reply.value;
        if (reply.status == DOCA_ERROR_IO_FAILED) return fail_unmapped();
        return reply.status == DOCA_SUCCESS ? DOCA_SUCCESS : DOCA_ERROR_NOT_FOUND;
    }

    bool inherited() const { return origin_.inherited(); }

    Status check_own() const {
        if (!inherited()) return DOCA_SUCCESS;
        diag::report(diag::Rule::kInheritedHandle, {}, "a forked child used memory that its parent had imported");
        return fail(DOCA_ERROR_BAD_STATE, "the import is the parent process's; import the descriptor again after fork");
    }

    /// Looks now and then, so that a direct access never reaches a stranger who has got the exporter's thread id.
    bool exporter_lives() {
        if (const int64_t now = coarse_milliseconds(); now - checked_at_ > 100) {
            // A thread that has the mutex is watching the channel already.
            if (mutex_.try_lock()) {
                if (line_.channel->peer_gone()) broken_ = DOCA_ERROR_NOT_FOUND;
                checked_at_ = now;
                mutex_.unlock();
            }
        }
        const Status status = broken_;
        return status == DOCA_SUCCESS || status == DOCA_ERROR_TIME_OUT;
    }

    Gate* gate = nullptr;
    pid_t pid = 0;

private:
    using Table = std::map<std::pair<uint32_t, Token>, std::weak_ptr<Session>>;
    static constinit inline ProcessMutex table_mutex;
    static Table& table() SOFTDPU_REQUIRES(table_mutex) {
        static auto& sessions = *new Table;
        return sessions;
    }

    Status open(const Descriptor& descriptor, const Route* route) {
        const MutexLock lock(mutex_);
        SOFTDPU_TRY(line_.open(descriptor.service(), route));
        gate = static_cast<Gate*>(line_.channel->shared_area());
        pid = line_.channel->peer_pid();
        return DOCA_SUCCESS;
    }

    Status exchange(Request& request, Bytes from, std::span<uint8_t> to, Reply& reply) SOFTDPU_REQUIRES(mutex_) {
        Channel* channel = line_.channel.get();
        do {
            const Bytes chunk = from.first(std::min(from.size(), kChunk));
            SOFTDPU_TRY(line_.send(request, chunk));
            from = from.subspan(chunk.size());
            request.offset += chunk.size();
            request.length -= chunk.size();
        } while (!from.empty());
        do {
            std::optional<Bytes> message;
            SOFTDPU_TRY(line_.until([&] { return (message = channel->peek()).has_value(); }));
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

    const Origin origin_;
    Mutex mutex_;
    Line line_ SOFTDPU_GUARDED_BY(mutex_);
    std::atomic<Status> broken_{DOCA_SUCCESS};
    std::atomic<int64_t> checked_at_{0};
};

class DelegatedExport final : public Export {
public:
    DelegatedExport(std::shared_ptr<Session> session, const Descriptor& descriptor)
        : session_(std::move(session)), descriptor_(descriptor) {}
    ~DelegatedExport() override {
        uint64_t unused = 0;
        if (!session_->inherited()) session_->ask({Request::kRevoke, 0, descriptor_.key, 0, 0, 0, 0}, {}, {}, unused);
    }

    Bytes descriptor() const override { return bytes_of(descriptor_); }
    void notify(size_t /*offset*/, uint64_t /*value*/) override {}

private:
    std::shared_ptr<Session> session_;
    Descriptor descriptor_;
};

class AttachedImport final : public Import {
public:
    Status open(Bytes bytes, const Route* route) {
        SOFTDPU_TRY(Descriptor::parse(bytes, descriptor_));
        if (route != nullptr) maker_ = route->maker;
        Status status = Session::find(descriptor_, route, session_);
        if (uint64_t unused = 0; status == DOCA_SUCCESS) {
            status = session_->ask({Request::kAttach, 0, descriptor_.key, 0, 0, 0, 0}, {},
                                   {reinterpret_cast<uint8_t*>(&range_), sizeof(range_)}, unused);
        }
        if (status == DOCA_ERROR_NOT_FOUND) {
            return fail(status,
                        "the descriptor is stale: its export was stopped, or its process has gone or is on "
                        "another node (SOFTDPU_DIR, SOFTDPU_NODE)");
        }
        SOFTDPU_TRY(status);
        route_.gate = session_->gate;
        route_.thread = range_.thread;
        route_.export_number = static_cast<uint32_t>(range_.export_number);
        route_.key = descriptor_.key;
        route_.key_address = range_.key_address;
        // The two must know threads by the same ids.
        direct_ = route_.gate != nullptr && session_->pid == range_.process && route_.check_key() == 0;
        debug("the import is reached {}", direct_ ? "directly" : "through the exporter's serving thread");
        return DOCA_SUCCESS;
    }

    uint64_t address() const override { return range_.address; }
    size_t length() const override { return range_.length; }
    uint32_t rights() const override { return range_.rights; }
    uint32_t label() const override { return range_.label; }
    const Token& maker() const override { return maker_; }

    Status read(size_t offset, void* to, size_t size) override {
        return transfer(Request::kReadRange, offset, to, size);
    }
    Status write(size_t offset, const void* from, size_t size) override {
        return transfer(Request::kWriteRange, offset, const_cast<void*>(from), size);
    }

    Status atomic(Atomic operation, size_t offset, size_t width, uint64_t operand, uint64_t expected,
                  uint64_t& old) override {
        const Request request{
            Request::kAtomicWord, static_cast<uint32_t>(operation), descriptor_.key, offset, width, operand, expected};
        SOFTDPU_TRY(check(request));
        return explain(session_->ask(request, {}, {}, old));
    }

    Status watch(size_t offset, std::unique_ptr<Channel>& changes) override {
        const Request request{Request::kWatchWord, 0, descriptor_.key, offset, 8, 0, 0};
        SOFTDPU_TRY(check(request));
        SOFTDPU_TRY(session_->check_own());
        Line line;
        SOFTDPU_TRY(explain(line.open(descriptor_.service())));
        SOFTDPU_TRY(explain(line.send(request)));
        SOFTDPU_TRY(explain(line.until([&] { return line.channel->flush(); })));
        line.channel->leave();
        changes = std::move(line.channel);
        return DOCA_SUCCESS;
    }

    Status delegate(uint32_t rights, uint32_t label, std::unique_ptr<Export>& made) override {
        const Descriptor delegated = Descriptor::make(descriptor_.exporter, random_token());
        uint64_t unused = 0;
        SOFTDPU_TRY(explain(
            session_->ask({Request::kDelegate, 0, descriptor_.key, 0, 0, rights, label}, delegated.key, {}, unused)));
        made = std::make_unique<DelegatedExport>(session_, delegated);
        return DOCA_SUCCESS;
    }

private:
    Status check(const Request& request) const {
        const Status status = check_access(request, range_);
        if (status == DOCA_SUCCESS) return status;
        constexpr const char* kVerbs[] = {"", "read", "write", "operate atomically on", "watch"};
        return fail(status, "cannot {} {} bytes at offset {} of an import of {} bytes: {}", kVerbs[request.operation],
                    request.length, request.offset, range_.length,
                    status == DOCA_ERROR_NOT_PERMITTED ? "it was exported without that permission"
                                                       : "that is out of range or misaligned");
    }

    static Status explain(Status status) {
        const bool logged =
            status == DOCA_ERROR_TIME_OUT || status == DOCA_ERROR_IO_FAILED || status == DOCA_ERROR_BAD_STATE;
        if (status == DOCA_SUCCESS || logged) return status;
        return fail(DOCA_ERROR_IO_FAILED, "the imported memory is gone: its export was stopped, or its process ended");
    }

    Status transfer(Request::Operation operation, size_t offset, void* here, size_t size) {
        const Request request{operation, 0, descriptor_.key, offset, size, 0, 0};
        SOFTDPU_TRY(check(request));
        const bool reads = operation == Request::kReadRange;
        if (direct_ && !session_->inherited() && session_->exporter_lives()) {
            GatePass pass(route_);
            const int error = kernel_copy(reads ? Direction::kFromThere : Direction::kToThere, route_.thread,
                                          range_.address + offset, here, size, &pass);
            if (error == 0 || error == ESRCH) return explain(error == 0 ? DOCA_SUCCESS : DOCA_ERROR_NOT_FOUND);
            if (error == EFAULT) return fail_unmapped();
            if (error != ECANCELED) direct_ = false;
        }
        const std::span bytes(static_cast<uint8_t*>(here), size);
        uint64_t unused = 0;
        return explain(session_->ask(request, bytes.first(reads ? 0 : size), bytes.first(reads ? size : 0), unused));
    }

    Descriptor descriptor_;
    std::shared_ptr<Session> session_;
    Token maker_{};
    Attachment range_{};
    std::atomic<bool> direct_{false};
    DirectRoute route_;
};

}  // namespace

Status Import::open(Bytes descriptor, std::unique_ptr<Import>& made, const Route* route) {
    auto import = std::make_unique<AttachedImport>();
    SOFTDPU_TRY(import->open(descriptor, route));
    made = std::move(import);
    return DOCA_SUCCESS;
}

}  // namespace softdpu::link
