// SPDX-License-Identifier: Apache-2.0
// A rank, in its worker: the order of its operations, and what becomes of them when the group fails.
#pragma once

#include <functional>

#include "services/urom/ops/plugin/exchange.hpp"
#include "services/urom/ops/plugin/failure.hpp"
#include "services/urom/ops/plugin/one_sided.hpp"

namespace softdpu::urom::ops {

class Member {
public:
    /// Answers the command that had `context`.
    using Answer = std::function<void(uint64_t context, Status status, link::Bytes body)>;

    Member(Mesh mesh, Buffers buffers, Answer answer);

    /// Throws a Failure to refuse it.
    void submit(uint64_t context, const Operation& operation);
    softdpu_urom_counters counters() const;
    /// Answers once the other ranks have all that this one sent.
    void leave(uint64_t context);
    void host_gone();
    void worker_ends();
    bool has_left() const { return has_left_; }

    bool is_for_me(const Header& header) const { return mesh_.is_for_me(header); }
    void deliver(Message message);
    /// Whether anything happened.
    bool progress();
    /// Whether `progress` is due within Mesh::kTickMilliseconds.
    bool watches() const { return !failure_ && mesh_.watches(); }

private:
    /// All that stops at a failure.
    struct Work {
        Work(Mesh& mesh, Buffers& buffers) : exchange(mesh, buffers), one_sided(mesh, buffers) {}

        Exchange exchange;
        OneSided one_sided;
        std::deque<Job*> collectives;
        std::optional<Routine> running;  ///< The first of them.
    };

    template <class Body>
    void guarded(Body&& body);
    void give_up(const Failure& failure, bool tell_others);
    bool begin_jobs();
    bool advance_collective();
    void answer_finished_jobs();

    Mesh mesh_;
    Buffers buffers_;
    Answer answer_;
    std::list<Job> queued_;  ///< Behind a fence.
    std::list<Job> begun_;
    std::optional<Work> work_;
    std::optional<Operation> latest_collective_;
    std::optional<Failure> failure_;  ///< As the host hears it.
    std::string cause_;               ///< As the other ranks do.
    std::optional<uint64_t> leaving_;
    bool has_left_ = false;
};

}  // namespace softdpu::urom::ops
