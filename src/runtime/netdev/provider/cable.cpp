// SPDX-License-Identifier: Apache-2.0
// The netdev for memory:NAME, one end of a cable between two ports of this process.
#include <sys/eventfd.h>

#include <map>
#include <vector>

#include "runtime/base/log.hpp"
#include "runtime/base/mutex.hpp"
#include "runtime/base/private_descriptor.hpp"
#include "runtime/base/text.hpp"
#include "runtime/netdev/netdev.hpp"

namespace softdpu::netdev {
namespace {

/// Frames, and the memory that they lie in. It never grows.
struct CableLoad {
    static constexpr size_t kMostFrames = 4096;
    static constexpr size_t kMostBytes = 2 << 20;

    struct Item {
        Frame frame;
        bool is_lossless;  ///< A replay's frame stays one that waits for room.
    };

    CableLoad() { items.reserve(kMostFrames); }

    bool add(const Frame& frame, bool is_lossless) {
        if (items.size() == kMostFrames || used + frame.length > kMostBytes) return false;
        std::copy_n(frame.data, frame.length, bytes.get() + used);
        items.push_back({{bytes.get() + used, frame.length}, is_lossless});
        used += frame.length;
        return true;
    }

    std::vector<Item> items;
    std::unique_ptr<uint8_t[]> bytes = std::make_unique_for_overwrite<uint8_t[]>(kMostBytes);
    size_t used = 0;
};

/// One direction of a cable. Senders fill one load while the reader passes on another.
class CableLane {
public:
    /// While no one reads, a replay finds the lane full, and other frames are refused.
    WriteResult write(std::span<const Frame> frames, bool can_wait) {
        const MutexLock lock(mutex_);
        if (!has_reader_) return can_wait ? WriteResult() : WriteResult{frames.size(), frames.size()};
        WriteResult result;
        while (result.taken < frames.size() && load_.add(frames[result.taken], can_wait)) ++result.taken;
        if (std::exchange(reader_sleeps_, false)) ::eventfd_write(doorbell_.get(), 1);
        return result;
    }

    void open() {
        const MutexLock lock(mutex_);
        has_reader_ = true;
    }

    void read(FrameReceiver& receiver) {
        CableLoad load;
        for (bool is_last = false; !is_last;) {
            is_last = !receiver.goes_on();
            exchange(load, is_last);
            if (load.items.empty() && receiver.await_input(doorbell_.get())) {
                eventfd_t rings = 0;
                ::eventfd_read(doorbell_.get(), &rings);
            }
            for (const auto& [frame, is_lossless] : load.items) {
                receiver.set_lossless(is_lossless);
                receiver.add(frame);
            }
            receiver.flush();
        }
    }

    /// Swaps `load`, which has been passed on, for the one that the senders have filled.
    void exchange(CableLoad& load, bool is_last) {
        load.items.clear();
        load.used = 0;
        const MutexLock lock(mutex_);
        std::swap(load, load_);
        reader_sleeps_ = load.items.empty();
        has_reader_ = !is_last;
    }

    void close() {
        const MutexLock lock(mutex_);
        has_reader_ = false;
    }

private:
    const PrivateDescriptor doorbell_ = PrivateDescriptor::make_event();
    Mutex mutex_;
    CableLoad load_ SOFTDPU_GUARDED_BY(mutex_);
    bool has_reader_ SOFTDPU_GUARDED_BY(mutex_) = false;
    bool reader_sleeps_ SOFTDPU_GUARDED_BY(mutex_) = false;
};

struct Cable {
    OwnerProcess origin;
    std::atomic<bool> is_plugged[2] = {};
    CableLane to_end[2];
};

class CableNetdev final : public Netdev {
public:
    CableNetdev(std::shared_ptr<Cable> cable, size_t end) : cable_(std::move(cable)), end_(end) {}
    CableNetdev(const CableNetdev&) = delete;
    CableNetdev& operator=(const CableNetdev&) = delete;
    ~CableNetdev() override {
        cable_->to_end[end_].close();
        cable_->is_plugged[end_] = false;
    }

    Status commit() override {
        cable_->to_end[end_].open();
        return DOCA_SUCCESS;
    }
    void read(FrameReceiver& receiver) override { cable_->to_end[end_].read(receiver); }
    WriteResult write(std::span<const Frame> frames, bool can_wait) override {
        return cable_->to_end[1 - end_].write(frames, can_wait);
    }

private:
    std::shared_ptr<Cable> cable_;
    size_t end_;
};

std::shared_ptr<Cable> find_cable(const std::string& name) {
    static constinit ProcessMutex mutex;
    const MutexLock lock(mutex);
    static auto& cables = *new std::map<std::string, std::weak_ptr<Cable>>;
    std::erase_if(cables, [](const auto& entry) { return entry.second.expired(); });
    std::shared_ptr<Cable> cable = cables[name].lock();
    if (!cable || cable->origin.inherited()) cables[name] = cable = std::make_shared<Cable>();
    return cable;
}

}  // namespace

Status open_cable(const std::string& name, std::unique_ptr<Netdev>& netdev) {
    const std::shared_ptr<Cable> cable = find_cable(name);
    for (const size_t end : {0, 1}) {
        if (cable->is_plugged[end].exchange(true)) continue;
        netdev = std::make_unique<CableNetdev>(cable, end);
        return DOCA_SUCCESS;
    }
    return fail(DOCA_ERROR_IN_USE, "both ends of the cable {} have a port already", quote(name));
}

}  // namespace softdpu::netdev
