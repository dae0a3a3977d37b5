// SPDX-License-Identifier: Apache-2.0
// Ports as Flow, DPDK and Ethernet queues use them, with stand-ins for those.
#pragma once

#include <mutex>
#include <numeric>

#include "runtime/base/api.hpp"
#include "runtime/netdev/captures.hpp"
#include "runtime/netdev/nic.hpp"

namespace softdpu::test {

using netdev::Drop;
using netdev::Exit;
using netdev::Frame;
using netdev::Nic;
using testing::ElementsAre;
using testing::HasSubstr;

inline Frame frame_of(const std::string& bytes) {
    return {reinterpret_cast<const uint8_t*>(bytes.data()), static_cast<uint32_t>(bytes.size())};
}

inline std::vector<Frame> frames_of(const Frames& all) {
    std::vector<Frame> frames;
    for (const std::string& bytes : all) frames.push_back(frame_of(bytes));
    return frames;
}

/// Frames of 60 bytes that all differ.
inline Frames short_frames(size_t count) {
    Frames frames;
    for (size_t i = 0; i < count; ++i) frames.push_back(std::to_string(i).append(60, '.').substr(0, 60));
    return frames;
}

class BoundedQueue final : public netdev::RxQueue {
public:
    explicit BoundedQueue(size_t room = SIZE_MAX) : room_(room) {}

    size_t deliver(std::span<const Frame> frames) override {
        const std::scoped_lock lock(mutex_);
        const size_t taken = std::min(frames.size(), room_ - (all_.size() - consumed_));
        for (const Frame& frame : frames.first(taken)) {
            EXPECT_EQ(frame.offload, nullptr);
            all_.emplace_back(frame.data, frame.data + frame.length);
        }
        return taken;
    }
    void count_missed(size_t frames) override { missed += frames; }
    size_t unread() const override {
        const std::scoped_lock lock(mutex_);
        return all_.size() - consumed_;
    }

    /// Makes room, and returns how many frames have ever arrived.
    size_t consume() {
        const std::scoped_lock lock(mutex_);
        return consumed_ = all_.size();
    }
    Frames all() const {
        const std::scoped_lock lock(mutex_);
        return all_;
    }

    std::atomic<size_t> missed{0};

private:
    mutable std::mutex mutex_;
    size_t room_;
    size_t consumed_ = 0;
    Frames all_;
};

/// Sends what it receives to one exit of some port, and what is transmitted to its own wire. Queues take turns by
/// the frames' lengths.
class FixedSteering final : public netdev::Steering {
public:
    FixedSteering(Nic& own, Nic& target, Exit exit, uint16_t queues = 1)
        : own_(own), target_(target), exit_(exit), queues_(queues) {}

    void receive(std::span<const Frame> given) override {
        std::vector<Frame> frames(given.begin(), given.end());
        for (Frame& frame : frames) {
            frame.queue = static_cast<uint16_t>(frame.length % queues_);
            offloads_seen += frame.offload != nullptr ? 1 : 0;
        }
        EXPECT_LE(frames.size(), netdev::kBurst);
        sent += target_.output(exit_, frames);
        received += netdev::segments_in(frames);
    }
    void transmit(std::span<const Frame> frames) override { own_.output(Exit::kWire, frames); }
    bool takes_offloads() const override { return wants_offloads; }
    RuleState rule_state() const override { return {changes, has_root, is_waiting}; }

    std::atomic<uint64_t> changes{0};
    std::atomic<bool> has_root{true};
    std::atomic<bool> is_waiting{false};
    std::atomic<bool> wants_offloads{false};
    std::atomic<size_t> received{0};
    std::atomic<size_t> sent{0};
    std::atomic<size_t> offloads_seen{0};

private:
    Nic& own_;
    Nic& target_;
    Exit exit_;
    uint16_t queues_;
};

/// Three ports, in a scratch folder. It stops what a test has left running.
class Ports : public testing::Test {
protected:
    Ports() { std::filesystem::current_path(folder.path()); }
    ~Ports() override {
        reset();
        std::filesystem::current_path(home_);
    }

    void reset() {
        for (Nic* nic : {&a, &b, &c}) {
            nic->stop_steering();
            nic->stop();
            nic->set_default_queue(nullptr);
            for (uint16_t number = 0; number < 4; ++number) nic->detach_queue(number);
            nic->drops.clear();
        }
        Nic::expect_steering(false);
    }
    void set_ports(const std::string& setting) { setting_.emplace("SOFTDPU_PORTS", setting); }
    void write_capture(const std::string& name, const Frames& frames) const {
        folder.write(name, file_header() + records(frames));
    }
    BoundedQueue& queue(size_t room = SIZE_MAX) { return queues_.emplace_back(room); }
    BoundedQueue& start_with_queue(Nic& nic, std::optional<uint16_t> id, size_t room = SIZE_MAX) {
        BoundedQueue& made = queue(room);
        nic.set_default_queue(&made);
        ok(nic.start(id));
        return made;
    }
    FixedSteering& steering(Nic& own, Nic& target, Exit exit, uint16_t queues = 1) {
        return steerings_.emplace_back(own, target, exit, queues);
    }

    static uint64_t drops_of(const Nic& nic) {
        uint64_t sum = 0;
        for (size_t cause = 0; cause < static_cast<size_t>(Drop::kCount); ++cause)
            sum += nic.drops[static_cast<Drop>(cause)];
        return sum;
    }

    ScratchFolder folder;

private:
    const std::filesystem::path home_ = std::filesystem::current_path();
    Bench benches_[3] = {Bench("03:00.0"), Bench("03:00.1"), Bench("b1:00.0")};
    std::optional<ScopedVariable> setting_;
    std::deque<BoundedQueue> queues_;
    std::deque<FixedSteering> steerings_;

protected:
    Nic& a = Nic::of(self(benches_[0].device));
    Nic& b = Nic::of(self(benches_[1].device));
    Nic& c = Nic::of(self(benches_[2].device));
};

}  // namespace softdpu::test
