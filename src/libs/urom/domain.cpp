// SPDX-License-Identifier: Apache-2.0
#include "libs/urom/domain.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "runtime/base/life_cycle.hpp"
#include "runtime/base/log.hpp"

namespace softdpu::urom {
namespace {

/// A process that has failed contributes this value to the allgather, in place of a size or an outcome.
constexpr uint64_t kFailed = UINT64_MAX;

}  // namespace

Status OobAllgather::begin(const doca_urom_domain_oob_coll& oob, std::string part) {
    oob_ = oob;
    const size_t size = part.size();
    buffers_ = std::make_unique<Buffers>(std::move(part), std::string(size * oob.n_oob_indexes, '\0'));
    request_ = nullptr;
    const Status status =
        call(oob.allgather, buffers_->sent.data(), buffers_->received.data(), size, oob.coll_info, &request_);
    pending_ = status == DOCA_SUCCESS || status == DOCA_ERROR_IN_PROGRESS;
    return pending_ ? DOCA_ERROR_IN_PROGRESS : fail(status, "the domain's allgather callback failed");
}

Status OobAllgather::test() {
    const Status status = call(oob_.req_test, request_);
    if (status == DOCA_ERROR_IN_PROGRESS) return status;
    pending_ = false;
    std::ignore = call(oob_.req_free, request_);
    return status == DOCA_SUCCESS ? status : fail(status, "the domain's req_test callback failed");
}

std::string_view OobAllgather::part(size_t index) const {
    const size_t size = buffers_->sent.size();
    return std::string_view(buffers_->received).substr(index * size, size);
}

void OobAllgather::reset() {
    if (std::exchange(pending_, false)) {
        // The program's allgather may go on using the buffers for any time, so they are never freed.
        std::ignore = call(oob_.req_free, request_);
        keep_forever(buffers_.release());
    }
    buffers_.reset();
}

Status UromDomain::set_oob(const doca_urom_domain_oob_coll& oob) {
    SOFTDPU_TRY(check_idle());
    if (oob.allgather == nullptr || oob.req_test == nullptr || oob.req_free == nullptr) {
        return fail(DOCA_ERROR_INVALID_VALUE, "one of the callbacks allgather, req_test and req_free is null");
    }
    if (oob.oob_index >= oob.n_oob_indexes || oob.n_oob_indexes > kMaxTableSize / 64) {
        return fail(DOCA_ERROR_INVALID_VALUE,
                    "oob_index is {} and n_oob_indexes {}; the first must be below the second, "
                    "which is at most {}",
                    oob.oob_index, oob.n_oob_indexes, kMaxTableSize / 64);
    }
    oob_ = oob;
    return DOCA_SUCCESS;
}

Status UromDomain::set_workers(const uint64_t* ids, doca_urom_worker* const* workers, size_t count) {
    SOFTDPU_TRY(check_idle());
    if (count == 0 || count > kMaxWorkers) {
        return fail(DOCA_ERROR_INVALID_VALUE, "the number of workers is {}; it must be from 1 to {}", count,
                    kMaxWorkers);
    }
    std::set<uint64_t> seen;
    for (size_t i = 0; i < count; ++i) {
        if (workers[i] == nullptr) return fail(DOCA_ERROR_INVALID_VALUE, "worker {} is null", i);
        if (!seen.insert(ids[i]).second) return fail(DOCA_ERROR_INVALID_VALUE, "two workers have the id {}", ids[i]);
    }
    members_.clear();
    entry_.workers.clear();
    for (size_t i = 0; i < count; ++i) {
        members_.push_back({&self(workers[i]), self(workers[i]).weak_ref(), nullptr});
        entry_.workers.emplace_back(ids[i], PluginAddresses());
    }
    return DOCA_SUCCESS;
}

Status UromDomain::set_buffer_count(size_t count) {
    SOFTDPU_TRY(check_idle());
    if (count > kMaxBuffers) {
        return fail(DOCA_ERROR_INVALID_VALUE, "the number of buffers is {}; the limit is {}", count, kMaxBuffers);
    }
    buffer_count_ = count;
    entry_.segments.clear();
    return DOCA_SUCCESS;
}

Status UromDomain::add_buffer(const void* address, size_t length, link::Bytes memh, link::Bytes mkey) {
    SOFTDPU_TRY(check_idle());
    if (!buffer_count_) return fail(DOCA_ERROR_BAD_STATE, "call doca_urom_domain_set_buffers_count first");
    if (entry_.segments.size() == *buffer_count_) {
        return fail(DOCA_ERROR_FULL, "the domain has all of its {} buffers", *buffer_count_);
    }
    const auto start = reinterpret_cast<uintptr_t>(address);
    if (length == 0 || length > UINTPTR_MAX - start) {
        return fail(DOCA_ERROR_INVALID_VALUE, "the length is {}; it must be at least 1 and fit in the address space",
                    length);
    }
    for (const link::Bytes key : {memh, mkey}) {
        if (key.size() <= kMaxMessageSize && (key.empty() || key.data() != nullptr)) continue;
        return fail(DOCA_ERROR_INVALID_VALUE, "a memh or mkey of {} bytes is {}", key.size(),
                    key.data() == nullptr ? "null" : fmt::format("above the limit of {}", kMaxMessageSize));
    }
    entry_.segments.push_back({start, length, std::string(as_text(memh)), std::string(as_text(mkey))});
    return DOCA_SUCCESS;
}

Status UromDomain::on_start() {
    if (!oob_) return fail(DOCA_ERROR_BAD_STATE, "the domain has no allgather; call doca_urom_domain_set_oob");
    if (members_.empty())
        return fail(DOCA_ERROR_BAD_STATE, "the domain has no workers; call doca_urom_domain_set_workers");
    for (size_t i = 0; i < members_.size(); ++i) {
        if (members_[i].weak_ref.expired() || !members_[i].worker->has_run()) {
            return fail(DOCA_ERROR_BAD_STATE, "the domain's worker {} is not RUNNING", entry_.workers[i].first);
        }
    }
    SOFTDPU_TRY(timer_.open(*this));
    SOFTDPU_TRY(watch(poller_.fd()));
    for (DomainWorker& member : members_) {
        member.replied = false;
        // A lost worker gets no connection. Its failure is reported later, so that the other processes learn of it.
        if (!member.worker->running() ||
            MessageConnection::connect(member.worker->address(), poller_, member.connection) != DOCA_SUCCESS) {
            continue;
        }
        member.connection->post(message(MessageType::kJoin, member.worker->ticket()));
    }
    for (auto& worker : entry_.workers) worker.second.clear();
    stage_ = Stage::kAddresses;
    timer_.set(kWorkerTimeout);
    return DOCA_ERROR_IN_PROGRESS;
}

Status UromDomain::check_stoppable() {
    if (!allgather_.in_callback()) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_IN_USE, "the domain is in its allgather callback; return an error from that to stop it");
}

void UromDomain::on_stop() {
    for (DomainWorker& member : members_) {
        // The worker sees this message before any later command. A plain close has no such ordering.
        if (member.connection != nullptr) member.connection->post(message(MessageType::kLeave));
        member.connection.reset();
    }
    allgather_.reset();
    timer_.clear();
    engine()->unwatch(poller_.fd());
}

Status UromDomain::poll_worker(size_t index) {
    DomainWorker& member = members_[index];
    auto& [id, addresses] = entry_.workers[index];
    while (const auto received = member.connection != nullptr ? member.connection->take() : std::nullopt) {
        MessageReader reader(*received);
        const MessageType type = reader.type();
        if (type == MessageType::kRefusal) return reader.refusal();
        if (type == MessageType::kDone) {
            member.replied = true;
        } else if (type == MessageType::kAddress && stage_ == Stage::kAddresses) {
            const std::string_view name = reader.text();
            addresses.emplace(name, reader.text());
        } else {
            throw_unexpected_message();
        }
    }
    if (member.connection == nullptr || member.connection->ended()) {
        return fail(DOCA_ERROR_IO_FAILED, "the domain's worker {} has gone", id);
    }
    if (member.replied) return DOCA_SUCCESS;
    if (member.connection->take_activity()) timer_.set(kWorkerTimeout);
    if (!timer_.expired()) return DOCA_ERROR_IN_PROGRESS;
    return fail(DOCA_ERROR_TIME_OUT, "the domain's worker {} did not answer in {} s", id, kWorkerTimeout.count());
}

Status UromDomain::poll_workers() {
    poller_.refresh();
    Status outcome = DOCA_SUCCESS;
    for (size_t i = 0; i < members_.size(); ++i) {
        const Status status = poll_worker(i);
        if (status != DOCA_SUCCESS) outcome = status;
        if (status != DOCA_SUCCESS && status != DOCA_ERROR_IN_PROGRESS) break;
    }
    if (outcome != DOCA_ERROR_IN_PROGRESS) timer_.clear();
    return outcome;
}

Status UromDomain::gather_number(Stage stage, uint64_t number) {
    stage_ = stage;
    return allgather_.begin(*oob_, std::string(as_text(link::bytes_of(number))));
}

Status UromDomain::gather_sizes(bool failed) {
    const size_t size = entry_.bytes().size();
    if (size > kMaxEntrySize) {
        log_error(DOCA_ERROR_TOO_BIG, "this process's addresses and keys take {} bytes; the limit is {}", size,
                  kMaxEntrySize);
    }
    return gather_number(Stage::kSizes, failed || size > kMaxEntrySize ? kFailed : size);
}

Status UromDomain::read_numbers(std::vector<uint64_t>& numbers) const {
    numbers.clear();
    for (size_t i = 0; i < oob_->n_oob_indexes; ++i) {
        if (numbers.emplace_back(MessageReader(allgather_.part(i)).number()) > kMaxEntrySize) {
            return fail(DOCA_ERROR_IO_FAILED, "the domain failed to start in its process {}", i);
        }
    }
    return DOCA_SUCCESS;
}

Status UromDomain::gather_entries() {
    SOFTDPU_TRY(read_numbers(sizes_));
    const uint64_t largest = std::ranges::max(sizes_);
    if (largest * sizes_.size() > kMaxTableSize) {
        return fail(DOCA_ERROR_TOO_BIG, "the domain's addresses and keys take {} bytes; the limit is {}",
                    largest * sizes_.size(), kMaxTableSize);
    }
    std::string part = entry_.bytes();
    part.resize(largest);
    stage_ = Stage::kEntries;
    return allgather_.begin(*oob_, std::move(part));
}

Status UromDomain::send_table() {
    std::string bytes;
    for (size_t i = 0; i < sizes_.size(); ++i) bytes += allgather_.part(i).substr(0, sizes_[i]);
    const DomainTable checked(bytes);
    for (DomainWorker& member : members_) {
        member.replied = false;
        for (size_t at = 0; at < bytes.size(); at += kMaxMessageSize) {
            member.connection->post(
                message(MessageType::kTablePart, std::string_view(bytes).substr(at, kMaxMessageSize)));
        }
        member.connection->post(message(MessageType::kDone));
    }
    stage_ = Stage::kSendingTable;
    timer_.set(kWorkerTimeout);
    return DOCA_ERROR_IN_PROGRESS;
}

Status UromDomain::advance() {
    if (stage_ == Stage::kAddresses || stage_ == Stage::kSendingTable) {
        const Status polled = poll_workers();
        if (polled == DOCA_ERROR_IN_PROGRESS) return polled;
        return stage_ == Stage::kAddresses ? gather_sizes(polled != DOCA_SUCCESS)
                                           : gather_number(Stage::kOutcomes, polled != DOCA_SUCCESS ? kFailed : 0);
    }
    SOFTDPU_TRY(allgather_.test());
    if (stage_ == Stage::kSizes) return gather_entries();
    return stage_ == Stage::kEntries ? send_table() : read_numbers(sizes_);
}

bool UromDomain::poll() {
    if (state() != DOCA_CTX_STATE_STARTING || allgather_.in_callback()) return false;
    Status status = DOCA_SUCCESS;
    try {
        status = advance();
    } catch (const Error& error) {
        status = fail(DOCA_ERROR_INVALID_VALUE, "the domain cannot start: {}", error.what());
    }
    if (status == DOCA_ERROR_IN_PROGRESS) return false;
    if (status == DOCA_SUCCESS) {
        allgather_.reset();
        engine()->unwatch(poller_.fd());
        become_running();
    } else {
        stop_after_failure();
    }
    report_state();
    return true;
}

bool UromDomain::arm_events() {
    if (state() != DOCA_CTX_STATE_STARTING || allgather_.in_callback()) return false;
    // Only polling shows the end of the program's allgather.
    if (stage_ != Stage::kAddresses && stage_ != Stage::kSendingTable) return true;
    const auto unreachable = [](const DomainWorker& member) { return member.connection == nullptr; };
    return std::ranges::any_of(members_, unreachable) || poller_.arm() || timer_.expired();
}

}  // namespace softdpu::urom
