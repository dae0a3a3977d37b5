// SPDX-License-Identifier: Apache-2.0
// Messages on a TCP connection of their own, each after its 32-bit size. The control socket stays idle, so its probes
// find a partition even while a slow receiver holds this one up.
#include <linux/sockios.h>
#include <sys/ioctl.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cstring>

#include "base/log.hpp"
#include "link/transport.hpp"

namespace softdpu::link {
namespace {

class TcpPipe final : public Pipe {
public:
    explicit TcpPipe(Socket socket) : socket_(std::move(socket)) { allow_stalls(socket_); }
    ~TcpPipe() override {
        // Input that is unread at closing, or comes later, resets the connection and drops what is yet to be sent.
        const Deadline deadline = in(kLinger);
        for (int unsent = 0; ::recv(socket_.get(), nullptr, INT32_MAX, MSG_DONTWAIT | MSG_TRUNC) != 0; ::usleep(200)) {
            if (peer_gone || ::ioctl(socket_.get(), SIOCOUTQNSD, &unsent) != 0 || unsent == 0 || in({}) > deadline)
                break;
        }
    }

    Status send(Bytes head, Bytes body) override {
        if (!flush()) return DOCA_ERROR_AGAIN;
        const auto size = static_cast<uint32_t>(head.size() + body.size());
        const Bytes parts[] = {bytes_of(size), head, body};
        size_t sent = 0;
        if (size > kCopyLimit) {
            iovec vectors[std::size(parts)];
            for (size_t i = 0; i < std::size(parts); ++i) {
                vectors[i] = {const_cast<uint8_t*>(parts[i].data()), parts[i].size()};
            }
            msghdr message{};
            message.msg_iov = vectors;
            message.msg_iovlen = std::size(vectors);
            sent = count_sent(::sendmsg(socket_.get(), &message, kFlags));
        }
        for (const Bytes part : parts) {
            const size_t skipped = std::min(sent, part.size());
            sent -= skipped;
            out_end_ = static_cast<size_t>(std::ranges::copy(part.subspan(skipped), &out_[out_end_]).out - out_.get());
        }
        flush();
        return peer_gone ? DOCA_ERROR_CONNECTION_RESET : DOCA_SUCCESS;
    }

    bool flush() override {
        if (out_end_ == 0) return true;
        out_begin_ += count_sent(::send(socket_.get(), &out_[out_begin_], out_end_ - out_begin_, kFlags));
        if (out_begin_ < out_end_ && !peer_gone) return false;
        out_begin_ = out_end_ = 0;
        return true;
    }

    std::optional<Bytes> peek() override {
        do {
            uint32_t size = 0;
            if (in_end_ - in_begin_ < sizeof(size)) continue;
            std::memcpy(&size, &in_[in_begin_], sizeof(size));
            if (size > kMaxMessage) {
                violation = "it sent an oversize message";
                break;
            }
            peeked_ = sizeof(size) + size;
            if (in_end_ - in_begin_ >= peeked_) return Bytes(&in_[in_begin_ + sizeof(size)], size);
        } while (receive());
        return std::nullopt;
    }

    void pop() override { in_begin_ += peeked_; }
    bool exhausted() override { return ended_; }
    bool arm_for_message() override { return peek().has_value(); }
    bool arm_for_room() override { return flush(); }
    std::vector<int> descriptors() const override { return {socket_.get()}; }

private:
    static constexpr int kFlags = MSG_NOSIGNAL | MSG_DONTWAIT;
    static constexpr size_t kCopyLimit = 2048;  // Below it, one buffer is quicker than three vectors.
    static constexpr size_t kRecord = sizeof(uint32_t) + kMaxMessage;
    static constexpr size_t kInputSize = 4 * kRecord;

    /// This socket's probes may find a partition before the control socket's do.
    void note_error() {
        peer_gone = true;
        cut_off |= errno == ETIMEDOUT || errno == EHOSTUNREACH || errno == ENETUNREACH;
    }

    size_t count_sent(ssize_t result) {
        if (result < 0 && errno != EAGAIN) note_error();
        return std::max<ssize_t>(result, 0);
    }

    bool receive() {
        if (in_begin_ == in_end_ || kInputSize - in_begin_ < kRecord) {
            std::memmove(in_.get(), in_.get() + in_begin_, in_end_ - in_begin_);
            in_end_ -= std::exchange(in_begin_, 0);
        }
        const ssize_t count = ::recv(socket_.get(), &in_[in_end_], kInputSize - in_end_, MSG_DONTWAIT);
        if (count > 0) in_end_ += count;
        if (count < 0 && errno != EAGAIN) note_error();
        if (count == 0 || (count < 0 && errno != EAGAIN)) peer_gone = ended_ = true;
        return count > 0;
    }

    Socket socket_;
    std::unique_ptr<uint8_t[]> out_ = std::make_unique_for_overwrite<uint8_t[]>(kRecord + 1);
    std::unique_ptr<uint8_t[]> in_ = std::make_unique_for_overwrite<uint8_t[]>(kInputSize + 1);
    size_t out_begin_ = 0;
    size_t out_end_ = 0;
    size_t in_begin_ = 0;
    size_t in_end_ = 0;
    size_t peeked_ = 0;
    bool ended_ = false;
};

Status answer_tcp(Meeting& meeting, std::unique_ptr<Pipe>& pipe) {
    if (!meeting.passed) return fail(DOCA_ERROR_CONNECTION_ABORTED, "the peer passed no socket");
    pipe = std::make_unique<TcpPipe>(std::move(meeting.passed));
    return DOCA_SUCCESS;
}

Status offer_tcp(Meeting& meeting, std::unique_ptr<Pipe>& pipe) {
    if (meeting.remote) return answer_tcp(meeting, pipe);
    Socket own;
    SOFTDPU_TRY(make_loopback_pair(own, meeting.passed));
    pipe = std::make_unique<TcpPipe>(std::move(own));
    return DOCA_SUCCESS;
}

}  // namespace

constinit const Transport kTcpTransport{"tcp", true, offer_tcp, answer_tcp};

}  // namespace softdpu::link
