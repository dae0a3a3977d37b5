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
#include "services/openmp/common/descriptors.hpp"
#include "services/openmp/common/device_process.hpp"
#include "services/openmp/common/dma.hpp"
#include "services/openmp/device/device.hpp"

namespace softdpu::openmp {
namespace {

std::atomic<uint64_t> kernels_begun[kMaxQueues];
const pid_t kParent = ::getppid();

template <class T = void>
T* pointer(uint64_t address) {
    return reinterpret_cast<T*>(address);
}

/// The device's end of a command queue.
class CommandExecutor {
public:
    CommandExecutor(ComchStream& host, const std::string& device_name, uint64_t index, bool collects_output)
        : host_(host), device_name_(device_name), index_(index), collects_output_(collects_output) {}

    void run(const DeviceCommand& command) {
        const auto [kind, a, b, c] = command;
        switch (kind) {
            case DeviceCommand::kReply:
                return reply();
            case DeviceCommand::kOpenQueue:
                host_.put(open_queue(a));
                return;
            case DeviceCommand::kLoad: {
                std::string problem;
                host_.put(load_image({pointer<char>(a), b}, host_.get_string(), problem));
                host_.put_text(problem);
                return;
            }
            case DeviceCommand::kUnload:
                return unload_image(a);
            case DeviceCommand::kFinish:
                return finish(a != 0);
            case DeviceCommand::kLookUp:
                host_.put(::dlsym(pointer(a), host_.get_string().c_str()));
                return;
            case DeviceCommand::kAllocate:
                host_.put(allocate_block(a));
                return;
            case DeviceCommand::kRelease:
                return release_block(a, b);
            case DeviceCommand::kWrite:
                return host_.read(pointer(a), b);
            case DeviceCommand::kRead:
                return host_.write(pointer(a), b);
            case DeviceCommand::kDmaWrite:
            case DeviceCommand::kDmaRead:
                return copy(host_.get_string(), pointer<char>(a), b, kind == DeviceCommand::kDmaRead);
            case DeviceCommand::kMove:
                std::memmove(pointer(a), pointer(c), b);
                return;
            case DeviceCommand::kAwait:
                while (kernels_begun[a % kMaxQueues] < b) ::sched_yield();
                return;
            case DeviceCommand::kLaunch:
                words_.resize(b);
                host_.read(words_.data(), b * sizeof(uint64_t));
                ++kernels_begun[index_];
                return call_with_words(a, words_);
        }
        throw Error(DOCA_ERROR_INVALID_VALUE, "the host sent an unknown command");
    }

private:
    /// The kernel copies between processes at about half of memcpy's speed, so a large copy is shared among threads.
    void copy(const std::string& descriptor, char* device_bytes, size_t size, bool to_host) {
        constexpr size_t kMinPartSize = 4 << 20;
        const size_t parts =
            std::clamp<size_t>(size / kMinPartSize, 1, std::min<size_t>(usable_cpu_count(), copiers_.size()));
        const auto copy_part = [&](size_t part) {
            const size_t begin = size / parts * part;
            if (!copiers_[part]) copiers_[part].emplace();
            copiers_[part]->copy(descriptor, begin, device_bytes + begin,
                                 part + 1 == parts ? size - begin : size / parts, to_host);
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

    /// Does what exit would do for the program's code. Our own objects stay, since other threads still use them.
    static void finish(bool ends) {
        unload_images();
        if (std::fflush(nullptr) != 0)
            std::fprintf(stderr, "softdpu openmp device: cannot flush a region's output: %s\n", errno_text().c_str());
        if (ends) std::_Exit(0);
    }

    bool open_queue(uint64_t index) {
        if (index >= kMaxQueues) throw Error(DOCA_ERROR_INVALID_VALUE, "the host asked for too many queues");
        // Each queue may still create its copiers, and regions open files.
        if (!make_spare_descriptors(64 + 8 * index) && index > 1) return false;
        using Body = std::function<void()>;
        const auto stream = std::make_shared<ComchStream>(ComchStream::Role::kServer, queue_name(device_name_, index));
        auto* body = new Body([=, name = device_name_, collects = collects_output_] {
            serve_queue(*stream, name, index, collects);
            // Queue 0's thread ends the process. Destroying this stream would race with that.
            while (true) ::pause();
        });
        pthread_attr_t attributes;
        ::pthread_attr_init(&attributes);
        ::pthread_attr_setstacksize(&attributes, 256 << 20);  // Kernels put whole arrays on the stack.
        pthread_t thread{};
        const auto enter = [](void* own) -> void* { return (*static_cast<Body*>(own))(), nullptr; };
        if (::pthread_create(&thread, &attributes, enter, body) != 0)
            throw Error(DOCA_ERROR_OPERATING_SYSTEM, "cannot start a thread");
        return true;
    }

    ComchStream& host_;
    const std::string& device_name_;
    uint64_t index_;
    bool collects_output_;
    std::array<std::optional<DmaCopier>, 4> copiers_;
    std::vector<uint64_t> words_;
};

}  // namespace

void serve_queue(ComchStream& host, const std::string& device_name, uint64_t index, bool collects_output) {
    CommandExecutor executor(host, device_name, index, collects_output);
    try {
        // There is no time-out, since the host may be suspended.
        while (!host.connects_within(std::chrono::seconds(1))) {
            if (::getppid() != kParent) return;
        }
        while (true) executor.run(host.get<DeviceCommand>());
    } catch (const Error& error) {
        if (is_disconnect(error)) return;
        std::fprintf(stderr, "softdpu openmp device: %s\n", error.what());
        std::_Exit(1);
    }
}

}  // namespace softdpu::openmp
