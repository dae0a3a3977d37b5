// SPDX-License-Identifier: Apache-2.0
// Messages on a TCP connection of their own, each after its 32-bit size. The control socket stays idle, so its probes
// find a partition even while a slow receiver holds this one up.
//
// A socket that is closed with input unread, as at a kill, resets its connection and drops what it has yet to send. So
// on one machine each end also holds the other's socket open, and between machines a message is not flushed until it
// has left for the peer's receive window.
#include <fcntl.h>
#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/ioctl.h>

#include <cstring>

#include "runtime/base/log.hpp"
#include "runtime/link/transport/coalescing.hpp"
#include "runtime/link/transport/message_batch.hpp"
#include "runtime/link/transport/transport.hpp"

namespace softdpu::link {
namespace {

class TcpEndpoint final : public TransportEndpoint {
public:
    /// `peer_socket` is the other end of the connection on one machine, and empty between machines.
    TcpEndpoint(Stream stream, Socket peer_socket) : stream_(std::move(stream)), peer_socket_(std::move(peer_socket)) {
        allow_stalls(stream_.socket());
        stream_.reserve(kRecord);
    }

    bool has_handshake() const override { return stream_.encrypted(); }
    Status handshake() override { return stream_.handshake(); }

    Status send(Bytes head, Bytes body, bool more) override {
        const size_t size = head.size() + body.size();
        const bool joins_batch = size <= kMaxBatched && (more || !batch_.empty());
        const bool fits_batch = joins_batch && !batch_.empty() && batch_.size_with(size) <= MessageBatch::kCapacity;
        if (!fits_batch && !hand_to_kernel()) return DOCA_ERROR_AGAIN;
        if (joins_batch) {
            batch_.add(head, body, coalescing_.flag());
            if (!more) write({batch_.take()});
        } else {
            const auto prefix = static_cast<MessageBatch::Prefix>(size) | coalescing_.flag();
            write({bytes_of(prefix), head, body});
        }
        return peer_gone ? DOCA_ERROR_CONNECTION_RESET : DOCA_SUCCESS;
    }

    bool flush() override {
        if (!hand_to_kernel() || (may_be_unsent_ && !peer_gone && queued_bytes(SIOCOUTQNSD) != 0)) return false;
        may_be_unsent_ = false;
        if (std::exchange(wakes_when_sent_, false)) set_option(stream_.socket(), IPPROTO_TCP, TCP_NOTSENT_LOWAT, 0);
        return true;
    }

    /// What lies within the peer's receive window needs only the network to get there.
    bool has_room() override {
        return flush() || (hand_to_kernel() && static_cast<uint32_t>(queued_bytes(SIOCOUTQ)) < peers_window() &&
                           await(stream_.fd(), POLLOUT, {}));
    }

    bool acknowledged() override { return queued_bytes(SIOCOUTQ) == queued_bytes(SIOCOUTQNSD); }

    Peeked peek() override {
        do {
            uint32_t size = 0;
            if (in_end_ - in_begin_ < sizeof(size)) continue;
            std::memcpy(&size, &in_[in_begin_], sizeof(size));
            size = coalescing_.strip_flag(size);
            if (size > kMaxMessage) {
                protocol_error = "it sent an oversize message";
                break;
            }
            peeked_ = sizeof(size) + size;
            if (in_end_ - in_begin_ >= peeked_) return {Bytes(&in_[in_begin_ + sizeof(size)], size)};
        } while (receive());
        return {};
    }

    void pop() override { in_begin_ += peeked_; }

    bool exhausted(std::chrono::milliseconds /*silence*/) override {
        if (peer_socket_ && !ended_)
            ::shutdown(peer_socket_.get(), SHUT_WR);  // Its end of file follows its last message.
        return ended_;
    }

    bool arm_for_message() override { return static_cast<bool>(peek()); }

    bool arm_for_room() override {
        if (flush()) return true;
        if (peer_socket_) return false;
        // Make the socket writable only once it has sent everything. The kernel wakes only those who have found it
        // unwritable, hence the poll.
        if (!std::exchange(wakes_when_sent_, true)) set_option(stream_.socket(), IPPROTO_TCP, TCP_NOTSENT_LOWAT, 1);
        return await(stream_.fd(), POLLOUT, {});
    }

    std::vector<int> descriptors() const override { return {stream_.fd()}; }
    size_t fragment_size() const override { return kMaxMessage; }

private:
    /// Up to this size, copying a message into the batch costs less than a system call of its own.
    static constexpr size_t kMaxBatched = 16384;
    static constexpr size_t kRecord = MessageBatch::kCapacity;
    static constexpr size_t kInputSize = 4 * kRecord;

    int queued_bytes(unsigned long queue) const {
        int bytes = 0;
        ::ioctl(stream_.fd(), queue, &bytes);
        return bytes;
    }

    /// The peer's receive window; 0 before Linux 5.4.
    uint32_t peers_window() const {
        struct {
            uint8_t before[228];  // The C library's tcp_info ends before the field.
            uint32_t send_window;
        } info{};
        socklen_t size = sizeof(info);
        ::getsockopt(stream_.fd(), IPPROTO_TCP, TCP_INFO, &info, &size);
        return info.send_window;
    }

    /// This socket's probes may find a partition before the control socket's do.
    void note_error(int error) {
        if (error == 0) return;
        peer_gone = true;
        partitioned |= error == ETIMEDOUT || error == EHOSTUNREACH || error == ENETUNREACH;
        if (error == EBADMSG) protocol_error = kAlteredTraffic;
    }

    void write(std::initializer_list<Bytes> parts) {
        stream_.write(parts);
        note_error(stream_.send_error());
        may_be_unsent_ = !peer_socket_;
        // Between machines, a message that the kernel holds back would not count as flushed.
        if (peer_socket_) coalescing_.after_write(stream_.socket());
    }

    bool hand_to_kernel() {
        if (!batch_.empty()) write({batch_.take()});
        const bool taken = stream_.flush();
        note_error(stream_.send_error());
        return taken;
    }

    bool receive() {
        if (in_begin_ == in_end_ || kInputSize - in_begin_ < kRecord) {
            std::memmove(in_.get(), in_.get() + in_begin_, in_end_ - in_begin_);
            in_end_ -= std::exchange(in_begin_, 0);
        }
        coalescing_.before_read(stream_.socket());
        const ssize_t size = stream_.receive({&in_[in_end_], kInputSize - in_end_});
        if (size > 0) {
            in_end_ += size;
            coalescing_.after_read();
        }
        if (size < 0 && errno != EAGAIN) note_error(errno);
        if (size == 0 || (size < 0 && errno != EAGAIN)) peer_gone = ended_ = true;
        return size > 0;
    }

    Stream stream_;
    Socket peer_socket_;
    MessageBatch batch_;  // Empty while the stream has output of its own.
    Coalescing coalescing_;
    std::unique_ptr<uint8_t[]> in_ = std::make_unique_for_overwrite<uint8_t[]>(kInputSize + 1);
    size_t in_begin_ = 0;
    size_t in_end_ = 0;
    size_t peeked_ = 0;
    bool ended_ = false;
    bool may_be_unsent_ = false;
    bool wakes_when_sent_ = false;
};

Status answer_tcp(Bootstrap& bootstrap, std::unique_ptr<TransportEndpoint>& endpoint) {
    if (bootstrap.remote) {
        endpoint = std::make_unique<TcpEndpoint>(std::move(bootstrap.data), Socket());
    } else if (bootstrap.passed_fds.size() == 2) {
        endpoint = std::make_unique<TcpEndpoint>(Stream(std::move(bootstrap.passed_fds[1])),
                                                 std::move(bootstrap.passed_fds[0]));
    } else {
        return fail(DOCA_ERROR_CONNECTION_ABORTED, "the peer passed no pair of sockets");
    }
    return DOCA_SUCCESS;
}

Status offer_tcp(Bootstrap& bootstrap, std::unique_ptr<TransportEndpoint>& endpoint) {
    if (bootstrap.remote) return answer_tcp(bootstrap, endpoint);
    Socket ends[2];
    SOFTDPU_TRY(make_loopback_pair(ends[0], ends[1]));
    for (const Socket& end : ends) {
        if (!bootstrap.passed_fds.emplace_back([&] { return ::fcntl(end.get(), F_DUPFD_CLOEXEC, 0); }))
            return fail_system("making a socket");
    }
    endpoint = std::make_unique<TcpEndpoint>(Stream(std::move(ends[0])), std::move(ends[1]));
    return DOCA_SUCCESS;
}

}  // namespace

constinit const Transport kTcpTransport{"tcp", true, offer_tcp, answer_tcp};

}  // namespace softdpu::link
