// SPDX-License-Identifier: Apache-2.0
#pragma once

#include "libs/urom/oob_allgather.hpp"
#include "libs/urom/protocol/domain_table.hpp"
#include "libs/urom/worker.hpp"

namespace softdpu::urom {
class UromDomain;
}
struct doca_urom_domain : softdpu::Handle<doca_urom_domain, softdpu::urom::UromDomain> {};

namespace softdpu::urom {

/// A domain context. It starts in five stages, three of which run the program's allgather. A process that fails still
/// joins the next allgather, so that all processes fail together. A worker keeps the domain for as long as the domain's
/// connection to it is open.
class UromDomain final : public Context, public doca_urom_domain {
public:
    static constexpr size_t kMaxBuffers = 65536;
    static constexpr size_t kMaxWorkers = 4096;
    static constexpr std::chrono::seconds kWorkerTimeout{30};

    Status set_oob(const doca_urom_domain_oob_coll& oob);
    Status set_workers(const uint64_t* ids, doca_urom_worker* const* workers, size_t count);
    Status set_buffer_count(size_t count);
    Status add_buffer(const void* address, size_t length, link::Bytes memh, link::Bytes mkey);

private:
    enum class Stage : uint8_t { kAddresses, kSizes, kEntries, kSendingTable, kOutcomes };

    struct DomainWorker {
        UromWorker* worker;
        SupportsWeakRef::WeakRef weak_ref;
        std::unique_ptr<MessageConnection> connection;
        bool replied = false;
    };

    bool needs_tasks() const override { return false; }
    Status on_start() override;
    Status check_stoppable() override;
    void on_stop() override;
    bool poll() override;
    bool arm_events() override;

    /// The steps of the start. Each returns IN_PROGRESS until it is done.
    Status advance();
    Status poll_workers();
    Status poll_worker(size_t index);

    Status gather_sizes(bool failed);
    Status gather_entries();
    Status send_table();
    Status gather_outcomes(bool failed);
    /// Reads one number for each process from the allgather. Fails if any process reported a failure.
    Status read_numbers(std::vector<uint64_t>& numbers) const;

    std::optional<doca_urom_domain_oob_coll> oob_;
    std::vector<DomainWorker> members_;
    DomainTableEntry entry_;
    std::optional<size_t> buffer_count_;

    Stage stage_ = Stage::kAddresses;
    std::vector<uint64_t> sizes_;
    OobAllgather allgather_;
    link::Poller poller_;
    DeadlineTimer timer_;
};

}  // namespace softdpu::urom
