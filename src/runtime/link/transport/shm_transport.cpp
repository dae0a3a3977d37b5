// SPDX-License-Identifier: Apache-2.0
// Two rings in a sealed memory file. A side that sleeps says so in the ring, and is woken through the control socket.
#include "runtime/link/transport/ring.hpp"
#include "runtime/link/transport/transport.hpp"

namespace softdpu::link {
namespace {

struct SharedArea {
    alignas(kCacheLine) uint8_t users[kSharedAreaSize];
    Ring rings[2];
};

class ShmEndpoint final : public TransportEndpoint {
public:
    ShmEndpoint(SharedPages pages, int side, int control)
        : pages_(std::move(pages)), out_(area_.rings[side]), in_(area_.rings[1 - side]), control_(control) {}

    Status send(Bytes head, Bytes body, bool /*more*/) override {
        if (!writer_.push(head, body)) {
            wanted_size_ = head.size() + body.size();
            return DOCA_ERROR_AGAIN;
        }
        wake(out_.reader);
        return DOCA_SUCCESS;
    }

    Peeked peek() override { return reader_.peek(protocol_error); }

    void pop() override {
        reader_.pop();
        if (++popped_since_arming_ % WakeFlag::kStreak == 0) in_.reader.promise();
        if (reader_.unreleased() < kReleaseStep) return;
        reader_.release();
        wake(in_.writer);
    }

    bool arm_for_message() override {
        popped_since_arming_ = 0;
        in_.reader.arm();
        return static_cast<bool>(peek());
    }

    bool arm_for_room() override {
        out_.writer.arm();
        return writer_.has_room(wanted_size_);
    }

    std::shared_ptr<void> shared_area() override { return {pages_, area_.users}; }
    /// Small enough that the reader copies one fragment out while the writer copies the next in.
    size_t fragment_size() const override { return Ring::kSize / 8; }

private:
    /// A writer that waits for room polls the reader's position, so that should seldom change.
    static constexpr size_t kReleaseStep = Ring::kSize / 16;
    static_assert(2 * Ring::record_size(kMaxMessage) + kCacheLine + kReleaseStep <= Ring::kSize,
                  "once all is popped, any message must fit, wherever the ring wraps");

    void wake(WakeFlag& flag) const {
        if (flag.take()) ::send(control_, "", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
    }

    std::shared_ptr<void> pages_;
    SharedArea& area_ = *static_cast<SharedArea*>(pages_.get());
    Ring& out_;
    Ring& in_;
    RingWriter writer_{out_};
    RingReader reader_{in_};
    uint32_t popped_since_arming_ = 0;
    int control_;
    size_t wanted_size_ = 0;
};

template <int kSide>
Status make_shm_endpoint(Bootstrap& bootstrap, std::unique_ptr<TransportEndpoint>& endpoint) {
    SharedPages pages;
    SOFTDPU_TRY((kSide == 0 ? offer_pages(bootstrap, sizeof(SharedArea), pages)
                            : accept_pages(bootstrap, sizeof(SharedArea), pages)));
    endpoint = std::make_unique<ShmEndpoint>(std::move(pages), kSide, bootstrap.control);
    return DOCA_SUCCESS;
}

}  // namespace

constinit const Transport kShmTransport{"shm", false, make_shm_endpoint<0>, make_shm_endpoint<1>};

}  // namespace softdpu::link
