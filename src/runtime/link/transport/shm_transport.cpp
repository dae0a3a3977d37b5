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

    Status send(Bytes head, Bytes body) override {
        if (!writer_.push(head, body)) {
            wanted_size_ = head.size() + body.size();
            return DOCA_ERROR_AGAIN;
        }
        wake(out_.reader_sleeps);
        return DOCA_SUCCESS;
    }

    std::optional<Bytes> peek() override { return reader_.peek(protocol_error); }

    void pop() override {
        reader_.pop();
        wake(in_.writer_sleeps);
    }

    bool arm_for_message() override {
        in_.reader_sleeps = true;
        return peek().has_value();
    }

    bool arm_for_room() override {
        out_.writer_sleeps = true;
        return writer_.has_room(wanted_size_);
    }

    void* shared_area() override { return area_.users; }

private:
    void wake(std::atomic<bool>& sleeps) const {
        // Read the flag as a byte, since the peer may have written a value that is no bool.
        auto& flag = reinterpret_cast<std::atomic<uint8_t>&>(sleeps);
        if (flag != 0 && flag.exchange(0) != 0) ::send(control_, "", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
    }

    SharedPages pages_;
    SharedArea& area_ = *static_cast<SharedArea*>(pages_.get());
    Ring& out_;
    Ring& in_;
    RingWriter writer_{out_};
    RingReader reader_{in_};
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
