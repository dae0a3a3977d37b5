// SPDX-License-Identifier: Apache-2.0
#include <dlfcn.h>
#include <pthread.h>
#include <stdio_ext.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <future>
#include <memory>

#include "runtime/base/mutex.hpp"
#include "runtime/base/text.hpp"
#include "runtime/base/thread.hpp"
#include "services/openmp/descriptors.hpp"
#include "services/openmp/device/device.hpp"
#include "services/openmp/device_process.hpp"

namespace softdpu::openmp {
namespace {

std::atomic<uint64_t> kernels_begun[kMaxLanes];
const pid_t kParent = ::getppid();

template <class T = void>
T* pointer(uint64_t address) {
    return reinterpret_cast<T*>(address);
}

class Lane {
public:
    Lane(Stream& host, const std::string& device_name, uint64_t index, bool collects_output)
        : host_(host), device_name_(device_name), index_(index), collects_output_(collects_output) {}

    void run(const Command& command) {
        const auto [kind, a, b, c] = command;
        switch (kind) {
            case Command::kReply:
                return reply();
            case Command::kOpenLane:
                return host_.put(open_lane(a));
            case Command::kLoad: {
                std::string problem;
                host_.put(load_image({pointer<char>(a), b}, host_.get_text(), problem));
                return host_.put_text(problem);
            }
            case Command::kUnload:
                return unload_image(a);
            case Command::kFinish:
                return finish(a != 0);
            case Command::kLookUp:
                return host_.put(::dlsym(pointer(a), host_.get_text().c_str()));
            case Command::kAllocate:
                return host_.put(allocate_block(a));
            case Command::kRelease:
                return release_block(a, b);
            case Command::kWrite:
                return host_.read(pointer(a), b);
            case Command::kRead:
                return host_.write(pointer(a), b);
            case Command::kPull:
            case Command::kPush:
                return copy(host_.get_text(), pointer<char>(a), b, kind == Command::kPush);
            case Command::kMove:
                std::memmove(pointer(a), pointer(c), b);
                return;
            case Command::kAwait:
                while (kernels_begun[a % kMaxLanes] < b) ::sched_yield();
                return;
            case Command::kLaunch:
                words_.resize(b);
                host_.read(words_.data(), b * sizeof(uint64_t));
                ++kernels_begun[index_];
                return call_with_words(a, words_);
        }
        throw Failure("the host sent an unknown command");
    }

private:
    /// The kernel copies between processes at about half of memcpy's speed, so a large copy is shared among threads.
    void copy(const std::string& descriptor, char* here, size_t size, bool to_host) {
        constexpr size_t kLeastShare = 4 << 20;
        const size_t parts =
            std::clamp<size_t>(size / kLeastShare, 1, std::min<size_t>(usable_cpu_count(), copiers_.size()));
        const auto copy_part = [&](size_t part) {
            const size_t begin = size / parts * part;
            if (!copiers_[part]) copiers_[part].emplace();
            copiers_[part]->copy(descriptor, begin, here + begin, part + 1 == parts ? size - begin : size / parts,
                                 to_host);
        };
        std::vector<std::future<void>> others;
        for (size_t part = 1; part < parts; ++part) others.push_back(std::async(std::launch::async, copy_part, part));
        copy_part(0);
        for (std::future<void>& other : others) other.get();
    }

    void reply() {
        if (::__fpending(stdout) > 0) std::fflush(stdout);
        host_.put(collects_output_);
        if (collects_output_) {
            static constinit Mutex mutex;
            const MutexLock lock(mutex);
            for (const int fd : {kCollectedOutFd, kCollectedErrFd}) host_.put_text(take_collected(fd));
        }
        host_.flush();
    }

    /// What exit would do for the program's code. Our own objects stay, as other lanes' threads are inside them.
    static void finish(bool ends) {
        unload_images();
        if (std::fflush(nullptr) != 0)
            std::fprintf(stderr, "softdpu openmp device: cannot flush a region's output: %s\n", errno_text().c_str());
        if (ends) std::_Exit(0);
    }

    bool open_lane(uint64_t index) {
        if (index >= kMaxLanes) throw Failure("the host asked for too many lanes");
        // Any lane may yet make its copiers, and regions open files.
        if (!make_spare_descriptors(64 + 8 * index) && index > 1) return false;
        using Body = std::function<void()>;
        const auto stream = std::make_shared<Stream>(Stream::Role::kServer, lane_name(device_name_, index));
        auto* body = new Body([=, name = device_name_, collects = collects_output_] {
            serve_lane(*stream, name, index, collects);
            // The first lane ends the process. Tearing this one down meanwhile would race with that.
            while (true) ::pause();
        });
        pthread_attr_t attributes;
        ::pthread_attr_init(&attributes);
        ::pthread_attr_setstacksize(&attributes, 256 << 20);  // Kernels put whole arrays on the stack.
        pthread_t thread{};
        const auto enter = [](void* own) -> void* { return (*static_cast<Body*>(own))(), nullptr; };
        if (::pthread_create(&thread, &attributes, enter, body) != 0) throw Failure("cannot start a thread");
        return true;
    }

    Stream& host_;
    const std::string& device_name_;
    uint64_t index_;
    bool collects_output_;
    std::array<std::optional<Copier>, 4> copiers_;
    std::vector<uint64_t> words_;
};

}  // namespace

void serve_lane(Stream& host, const std::string& device_name, uint64_t index, bool collects_output) {
    Lane lane(host, device_name, index, collects_output);
    try {
        // The host may be stopped for any time.
        while (!host.connects_within(std::chrono::seconds(1))) {
            if (::getppid() != kParent) return;
        }
        while (true) lane.run(host.get<Command>());
    } catch (const Disconnected&) {
        return;
    } catch (const Failure& failure) {
        std::fprintf(stderr, "softdpu openmp device: %s\n", failure.what());
        std::_Exit(1);
    }
}

}  // namespace softdpu::openmp
