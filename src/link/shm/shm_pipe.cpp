// SPDX-License-Identifier: Apache-2.0
// Two rings in a sealed memory file. A side that sleeps says so in the ring, and the other then writes a byte to the
// control socket.
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.hpp"
#include "link/ring.hpp"
#include "link/transport.hpp"

namespace softdpu::link {
namespace {

struct SharedArea {
    alignas(kCacheLine) uint8_t line[kCacheLine];
    Ring rings[2];
};

class ShmPipe final : public Pipe {
public:
    ShmPipe(SharedArea& area, int side, int control)
        : area_(area), out_(area.rings[side]), in_(area.rings[1 - side]), control_(control) {}
    ~ShmPipe() override { ::munmap(&area_, sizeof(area_)); }

    Status send(Bytes head, Bytes body) override {
        if (!writer_.push(head, body)) {
            refused_size_ = head.size() + body.size();
            return DOCA_ERROR_AGAIN;
        }
        wake(out_.reader_sleeps);
        return DOCA_SUCCESS;
    }

    std::optional<Bytes> peek() override { return reader_.peek(violation); }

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
        return writer_.has_room(refused_size_);
    }

    void* shared_line() override { return area_.line; }

private:
    void wake(std::atomic<bool>& sleeps) const {
        // The peer may have written any byte there.
        auto& flag = reinterpret_cast<std::atomic<uint8_t>&>(sleeps);
        if (flag != 0 && flag.exchange(0) != 0) ::send(control_, "", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
    }

    SharedArea& area_;
    Ring& out_;
    Ring& in_;
    RingWriter writer_{out_};
    RingReader reader_{in_};
    int control_;
    size_t refused_size_ = 0;
};

Status map_area(Meeting& meeting, int side, std::unique_ptr<Pipe>& pipe) {
    void* area = ::mmap(nullptr, sizeof(SharedArea), PROT_READ | PROT_WRITE, MAP_SHARED, meeting.passed.get(), 0);
    if (area == MAP_FAILED) return fail_system("mapping shared memory");
    pipe = std::make_unique<ShmPipe>(*static_cast<SharedArea*>(area), side, meeting.control);
    return DOCA_SUCCESS;
}

Status offer_shm(Meeting& meeting, std::unique_ptr<Pipe>& pipe) {
    meeting.passed = Socket(::memfd_create("softdpu-link", MFD_CLOEXEC | MFD_ALLOW_SEALING));
    if (!meeting.passed || ::ftruncate(meeting.passed.get(), sizeof(SharedArea)) != 0 ||
        ::fcntl(meeting.passed.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0) {
        return fail_system("making shared memory");
    }
    return map_area(meeting, 0, pipe);
}

Status answer_shm(Meeting& meeting, std::unique_ptr<Pipe>& pipe) {
    // A file that can shrink would let the peer cause a SIGBUS.
    struct stat facts{};
    const int seals = ::fcntl(meeting.passed.get(), F_GET_SEALS);
    if (seals < 0 || (seals & F_SEAL_SHRINK) == 0 || ::fstat(meeting.passed.get(), &facts) != 0 ||
        facts.st_size != sizeof(SharedArea)) {
        return fail(DOCA_ERROR_CONNECTION_ABORTED, "the peer passed no sealed memory of {} bytes", sizeof(SharedArea));
    }
    return map_area(meeting, 1, pipe);
}

}  // namespace

constinit const Transport kShmTransport{"shm", false, offer_shm, answer_shm};

}  // namespace softdpu::link
