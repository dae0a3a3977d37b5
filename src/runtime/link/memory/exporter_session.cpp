// SPDX-License-Identifier: Apache-2.0
#include "runtime/link/memory/exporter_session.hpp"

#include <cstring>
#include <map>

#include "runtime/diag/finding.hpp"

namespace softdpu::link {
namespace {

using SessionTable = std::map<std::pair<uint32_t, Token>, std::weak_ptr<ExporterSession>>;
constinit ProcessMutex sessions_mutex;

SessionTable& sessions() SOFTDPU_REQUIRES(sessions_mutex) {
    static auto& table = *new SessionTable;
    return table;
}

/// How many segments, from the first on, are complete once `bytes` bytes have moved.
size_t whole_segments(Segments segments, size_t bytes) {
    size_t count = 0;
    for (; count < segments.size() && segments[count].length <= bytes; ++count) bytes -= segments[count].length;
    return count;
}

Status status_of_reply(const MemoryReply& reply) {
    if (reply.status == DOCA_ERROR_IO_FAILED) return fail_unmapped();
    return reply.status == DOCA_SUCCESS ? DOCA_SUCCESS : DOCA_ERROR_NOT_FOUND;
}

}  // namespace

Status fail_unmapped() {
    return fail(DOCA_ERROR_IO_FAILED, "some of the bytes were unmapped or protected, here or at the exporter");
}

Status ExporterSession::find(const ExportDescriptor& descriptor, const NodeRoute* route,
                             std::shared_ptr<ExporterSession>& session) {
    const std::pair key(fork_depth, descriptor.exporter);
    if (const MutexLock lock(sessions_mutex); sessions().contains(key)) session = sessions()[key].lock();
    if (session != nullptr && session->broken_ == DOCA_SUCCESS) return DOCA_SUCCESS;

    session = std::make_shared<ExporterSession>();
    SOFTDPU_TRY(session->open(descriptor, route));
    const MutexLock lock(sessions_mutex);
    std::erase_if(sessions(), [](const auto& entry) { return entry.second.expired(); });
    sessions()[key] = session;
    return DOCA_SUCCESS;
}

Status ExporterSession::open(const ExportDescriptor& descriptor, const NodeRoute* route) {
    const MutexLock lock(mutex_);
    SOFTDPU_TRY(connection_.open(descriptor.service(), route));
    access_state = static_cast<DirectAccessState*>(connection_.channel->shared_area());
    pid = connection_.channel->peer_pid();
    return DOCA_SUCCESS;
}

Status ExporterSession::call(const MemoryRequest& request, Bytes body, std::span<uint8_t> to, uint64_t* value) {
    SOFTDPU_TRY(check_not_inherited());
    const MutexLock lock(mutex_);
    const Segment whole{0, to.data(), to.size()};
    MemoryReply reply{};
    size_t received = 0;
    if (broken_ == DOCA_SUCCESS) broken_.store(connection_.send(bytes_of(request), body));
    if (broken_ == DOCA_SUCCESS) broken_.store(receive({&whole, 1}, reply, received));
    SOFTDPU_TRY(broken_);
    if (value != nullptr) *value = reply.value;
    return status_of_reply(reply);
}

Status ExporterSession::transfer(Direction direction, const Token& key, Segments segments, size_t& done) {
    SOFTDPU_TRY(check_not_inherited());
    const MutexLock lock(mutex_);
    const bool reads = direction == Direction::kRead;
    MemoryReply reply{};
    size_t received = 0;
    if (broken_ == DOCA_SUCCESS) broken_.store(reads ? send_reads(key, segments) : send_writes(key, segments));
    if (broken_ == DOCA_SUCCESS) broken_.store(receive(reads ? segments : Segments(), reply, received));
    SOFTDPU_TRY(broken_);
    done = reply.status == DOCA_SUCCESS
               ? segments.size()
               : whole_segments(segments.first(segments.size() - 1), reads ? received : reply.value);
    return done > 0 ? DOCA_SUCCESS : status_of_reply(reply);
}

Status ExporterSession::send_reads(const Token& key, Segments segments) {
    const MemoryRequest request{MemoryRequest::kReadRange, 0, key, segments[0].offset, segments[0].length, 0, 0};
    ReadExtent further[kMaxSegments];
    size_t count = 0;
    for (const Segment& segment : segments.subspan(1)) further[count++] = {segment.offset, segment.length};
    return connection_.send(bytes_of(request), {reinterpret_cast<uint8_t*>(further), count * sizeof(ReadExtent)});
}

Status ExporterSession::send_writes(const Token& key, Segments segments) {
    size_t used = 0;
    for (const Segment& segment : segments) {
        const bool is_last = &segment == &segments.back();
        Bytes rest(static_cast<const uint8_t*>(segment.here), segment.length);
        do {
            const size_t offset = segment.offset + segment.length - rest.size();
            const MemoryRequest request{MemoryRequest::kWriteRange, 0, key, offset, rest.size(), is_last ? 0U : 1U, 0};
            const Bytes chunk = rest.first(std::min(rest.size(), kChunk));
            rest = rest.subspan(chunk.size());
            if (used + sizeof(request) + chunk.size() > kMaxMessage)
                SOFTDPU_TRY(connection_.send({packed_.get(), std::exchange(used, 0)}));
            std::memcpy(&packed_[used], &request, sizeof(request));
            used += sizeof(request);
            // The chunk that ends a message need not be copied.
            if (is_last || used + 2 * chunk.size() > kMaxMessage) {
                SOFTDPU_TRY(connection_.send({packed_.get(), std::exchange(used, 0)}, chunk));
            } else {
                std::ranges::copy(chunk, &packed_[used]);
                used += chunk.size();
            }
        } while (!rest.empty());
    }
    return DOCA_SUCCESS;
}

Status ExporterSession::receive(Segments to, MemoryReply& reply, size_t& received) {
    Channel* channel = connection_.channel.get();
    size_t expected = 0;
    for (const Segment& segment : to) expected += segment.length;
    size_t filled = 0;  // Of the first segment in `to`.
    do {
        std::optional<Bytes> message;
        SOFTDPU_TRY(connection_.wait_until([&] { return (message = channel->peek()).has_value(); }));
        if (message->size() < sizeof(reply) || message->size() - sizeof(reply) > expected - received)
            return fail(DOCA_ERROR_CONNECTION_ABORTED, "{} sent a malformed reply", channel->peer_name());
        std::memcpy(&reply, message->data(), sizeof(reply));
        for (Bytes body = message->subspan(sizeof(reply)); !body.empty();) {
            const size_t size = std::min(body.size(), to.front().length - filled);
            std::ranges::copy(body.first(size), static_cast<uint8_t*>(to.front().here) + filled);
            body = body.subspan(size);
            received += size;
            filled += size;
            if (filled < to.front().length) continue;
            to = to.subspan(1);
            filled = 0;
        }
        channel->pop();
    } while (reply.status == DOCA_SUCCESS && received < expected);
    return DOCA_SUCCESS;
}

Status ExporterSession::check_not_inherited() const {
    if (!inherited()) return DOCA_SUCCESS;
    diag::report(diag::Rule::kInheritedHandle, {}, "a forked child used memory that its parent had imported");
    return fail(DOCA_ERROR_BAD_STATE, "the import is the parent process's; import the descriptor again after fork");
}

bool ExporterSession::exporter_is_alive() {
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

std::shared_ptr<ExporterWatch> ExporterSession::watch_exporter(const ExportInfo& range) {
    const MutexLock lock(mutex_);
    std::shared_ptr<ExporterWatch> watch = watch_.lock();
    if (watch == nullptr) watch_ = watch = ExporterWatch::open(range.thread, static_cast<int>(range.lifeline));
    return watch;
}

}  // namespace softdpu::link
