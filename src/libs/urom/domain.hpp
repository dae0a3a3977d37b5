// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <memory>
#include <string>

#include "libs/urom/protocol/domain_table.hpp"
#include "libs/urom/worker.hpp"

namespace softdpu::urom {
class UromDomain;
}
struct doca_urom_domain : softdpu::Handle<doca_urom_domain, softdpu::urom::UromDomain> {};

namespace softdpu::urom {

/// Runs the program's out-of-band allgather, one call at a time.
class OobAllgather {
public:
    Status begin(const doca_urom_domain_oob_coll& oob, std::string part);
    /// Returns IN_PROGRESS until the allgather is complete.
    Status test();
    /// The contribution of process `index`.
    std::string_view part(size_t index) const;
    /// Frees the buffers, and abandons an allgather that is still in progress.
    void reset();
    /// The program's callbacks may drive the progress engine that they were called from.
    bool in_callback() const { return in_callback_; }

private:
    struct Buffers {
        std::string sent;
        std::string received;
    };

    template <class Callback, class... Arguments>
    Status call(Callback callback, Arguments... arguments) {
        in_callback_ = true;
        const Status status = callback(arguments...);
        in_callback_ = false;
        return status;
    }

    bool in_callback_ = false;
    doca_urom_domain_oob_coll oob_{};
    std::unique_ptr<Buffers> buffers_;
    void* request_ = nullptr;
    bool pending_ = false;
};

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
    Status gather_number(Stage stage, uint64_t number);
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
