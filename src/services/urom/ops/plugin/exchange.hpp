// SPDX-License-Identifier: Apache-2.0
// What a collective's algorithm works with: ordered segments to and from the other ranks, and its host's memory.
#pragma once

#include <list>

#include "services/urom/ops/plugin/buffers.hpp"
#include "services/urom/ops/plugin/mesh.hpp"
#include "services/urom/ops/plugin/routine.hpp"

namespace softdpu::urom::ops {

/// How many segments an algorithm may send before it waits for one.
inline constexpr size_t kAhead = 2;

class Exchange {
public:
    Exchange(Mesh& mesh, Buffers& buffers) : mesh_(mesh), buffers_(buffers), lines_(mesh.size()) {}

    uint32_t rank() const { return mesh_.rank(); }
    uint32_t size() const { return mesh_.size(); }
    uint64_t steps() const { return steps_; }
    size_t staging_bytes() const { return staging_.bytes(); }

    /// Does not wait. The slot must not change afterwards.
    void send(uint32_t to, Slot slot, size_t bytes);
    bool has_sent_all();
    /// For kStep and kCredit.
    void deliver(Message message);

    // Await these for a slot.
    Until<Slot> take() {
        return until([this] { return staging_.take(); });
    }
    /// Unless it is `to_keep`, the slot may be the sender's own: only read it, and drop it before the next wait.
    Until<Slot> receive(uint32_t from, size_t bytes, bool to_keep = true) {
        return until([=, this] { return try_receive(from, bytes, to_keep); });
    }
    Until<Slot> borrow(uint32_t from, size_t bytes) { return receive(from, bytes, false); }

    void load(Place from, const Slot& slot, size_t bytes) { buffers_.read(from, slot.get(), bytes); }
    void store(const Slot& slot, Place to, size_t bytes) { buffers_.write(slot.get(), to, bytes); }

private:
    /// A rank that runs ahead may leave this many steps with another.
    static constexpr uint32_t kWindow = 16;

    struct Line {
        std::list<Message> inbox;
        uint32_t unconfirmed = 0;  ///< Steps sent, less those credited.
        uint32_t consumed = 0;     ///< Since the last credit.
    };
    struct Held {
        uint32_t to;
        Slot slot;
        size_t bytes;
    };

    void send_held();
    Slot try_receive(uint32_t from, size_t bytes, bool to_keep);

    Mesh& mesh_;
    Buffers& buffers_;
    Staging staging_{mesh_.arena(), 2 * kAhead + 4};
    std::vector<Line> lines_;
    std::deque<Held> held_;  ///< For want of credit.
    Slot filling_;
    Flight fetch_;
    uint64_t steps_ = 0;
};

}  // namespace softdpu::urom::ops
