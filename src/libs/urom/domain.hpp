// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "libs/urom/gather.hpp"
#include "libs/urom/protocol/roster.hpp"
#include "libs/urom/worker.hpp"

namespace softdpu::urom {
class Domain;
}
struct doca_urom_domain : softdpu::Handle<doca_urom_domain, softdpu::urom::Domain> {};

namespace softdpu::urom {

/// Starts in five stages, three of them the program's allgather. A process that fails still takes part in the next of
/// those, so that all fail together. A worker knows the domain for as long as the domain's line to it is open.
class Domain final : public Context, public doca_urom_domain {
public:
    static constexpr size_t kMaxBuffers = 65536;
    static constexpr size_t kMaxWorkers = 4096;
    static constexpr std::chrono::seconds kWorkerTimeout{30};

    Status set_oob(const doca_urom_domain_oob_coll& oob);
    Status set_workers(const uint64_t* ids, doca_urom_worker* const* workers, size_t count);
    Status set_buffer_count(size_t count);
    Status add_buffer(const void* address, size_t length, link::Bytes memh, link::Bytes mkey);

private:
    enum class Stage : uint8_t { kAddresses, kSizes, kEntries, kTelling, kAgreeing };

    struct Member {
        Worker* worker;
        Mortal::Lifeline lifeline;
        std::unique_ptr<Line> line;
        bool answered = false;
    };

    bool needs_tasks() const override { return false; }
    Status on_start() override;
    Status check_stoppable() override;
    void on_stop() override;
    bool poll() override;
    bool arm_events() override;

    /// These give IN_PROGRESS until they are done.
    Status advance();
    Status hear_workers();
    Status hear_worker(size_t index);

    Status share_size(bool failed);
    Status share_entry();
    Status tell_workers();
    Status share_outcome(bool failed);
    /// The numbers that the processes shared, unless one is a failure's.
    Status read_numbers(std::vector<uint64_t>& numbers) const;

    std::optional<doca_urom_domain_oob_coll> oob_;
    std::vector<Member> members_;
    RosterEntry entry_;
    std::optional<size_t> buffer_count_;

    Stage stage_ = Stage::kAddresses;
    std::vector<uint64_t> sizes_;
    Gather gather_;
    link::Poller poller_;
    Alarm alarm_;
};

}  // namespace softdpu::urom
