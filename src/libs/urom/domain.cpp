// SPDX-License-Identifier: Apache-2.0
#include "libs/urom/domain.hpp"

#include <algorithm>
#include <set>

namespace softdpu::urom {
namespace {

/// What a process that has failed shares in place of a number.
constexpr uint64_t kFailed = UINT64_MAX;

}  // namespace

Status Domain::set_oob(const doca_urom_domain_oob_coll& oob) {
    SOFTDPU_TRY(check_idle());
    if (oob.allgather == nullptr || oob.req_test == nullptr || oob.req_free == nullptr) {
        return fail(DOCA_ERROR_INVALID_VALUE, "one of the callbacks allgather, req_test and req_free is null");
    }
    if (oob.oob_index >= oob.n_oob_indexes || oob.n_oob_indexes > kMaxRosterSize / 64) {
        return fail(DOCA_ERROR_INVALID_VALUE,
                    "oob_index is {} and n_oob_indexes {}; the first must be below the second, "
                    "which is at most {}",
                    oob.oob_index, oob.n_oob_indexes, kMaxRosterSize / 64);
    }
    oob_ = oob;
    return DOCA_SUCCESS;
}

Status Domain::set_workers(const uint64_t* ids, doca_urom_worker* const* workers, size_t count) {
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
        members_.push_back({&self(workers[i]), self(workers[i]).lifeline(), nullptr});
        entry_.workers.emplace_back(ids[i], Addresses());
    }
    return DOCA_SUCCESS;
}

Status Domain::set_buffer_count(size_t count) {
    SOFTDPU_TRY(check_idle());
    if (count > kMaxBuffers) {
        return fail(DOCA_ERROR_INVALID_VALUE, "the number of buffers is {}; the limit is {}", count, kMaxBuffers);
    }
    buffer_count_ = count;
    entry_.segments.clear();
    return DOCA_SUCCESS;
}

Status Domain::add_buffer(const void* address, size_t length, link::Bytes memh, link::Bytes mkey) {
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
        if (key.size() <= kLargestMessage && (key.empty() || key.data() != nullptr)) continue;
        return fail(DOCA_ERROR_INVALID_VALUE, "a memh or mkey of {} bytes is {}", key.size(),
                    key.data() == nullptr ? "null" : fmt::format("above the limit of {}", kLargestMessage));
    }
    entry_.segments.push_back({start, length, std::string(as_text(memh)), std::string(as_text(mkey))});
    return DOCA_SUCCESS;
}

Status Domain::on_start() {
    if (!oob_) return fail(DOCA_ERROR_BAD_STATE, "the domain has no allgather; call doca_urom_domain_set_oob");
    if (members_.empty())
        return fail(DOCA_ERROR_BAD_STATE, "the domain has no workers; call doca_urom_domain_set_workers");
    for (size_t i = 0; i < members_.size(); ++i) {
        if (members_[i].lifeline.expired() || !members_[i].worker->has_run()) {
            return fail(DOCA_ERROR_BAD_STATE, "the domain's worker {} is not RUNNING", entry_.workers[i].first);
        }
    }
    SOFTDPU_TRY(alarm_.open(*engine()));
    SOFTDPU_TRY(engine()->watch(poller_.fd()));
    for (Member& member : members_) {
        member.answered = false;
        // A worker that was lost is left without a line, so that the other processes hear of it.
        if (!member.worker->running() ||
            Line::connect(member.worker->address(), poller_, member.line) != DOCA_SUCCESS) {
            continue;
        }
        member.line->post(message(Kind::kJoin, member.worker->ticket()));
    }
    for (auto& worker : entry_.workers) worker.second.clear();
    stage_ = Stage::kAddresses;
    alarm_.set(kWorkerTimeout);
    return DOCA_ERROR_IN_PROGRESS;
}

Status Domain::check_stoppable() {
    if (!gather_.in_callback()) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_IN_USE, "the domain is in its allgather callback; return an error from that to stop it");
}

void Domain::on_stop() {
    for (Member& member : members_) {
        // A worker hears this before any later command, which is not so of the line's closing.
        if (member.line != nullptr) member.line->post(message(Kind::kLeave));
        member.line.reset();
    }
    gather_.reset();
    alarm_.clear();
    engine()->unwatch(poller_.fd());
}

Status Domain::hear_worker(size_t index) {
    Member& member = members_[index];
    auto& [id, addresses] = entry_.workers[index];
    while (const auto news = member.line != nullptr ? member.line->take() : std::nullopt) {
        MessageReader reader(*news);
        const Kind kind = reader.kind();
        if (kind == Kind::kRefusal) return reader.refusal();
        if (kind == Kind::kDone) {
            member.answered = true;
        } else if (kind == Kind::kAddress && stage_ == Stage::kAddresses) {
            const std::string_view name = reader.text();
            addresses.emplace(name, reader.text());
        } else {
            throw_out_of_turn();
        }
    }
    if (member.line == nullptr || member.line->ended()) {
        return fail(DOCA_ERROR_IO_FAILED, "the domain's worker {} has gone", id);
    }
    if (member.answered) return DOCA_SUCCESS;
    if (member.line->moved()) alarm_.set(kWorkerTimeout);
    if (!alarm_.due()) return DOCA_ERROR_IN_PROGRESS;
    return fail(DOCA_ERROR_TIME_OUT, "the domain's worker {} did not answer in {} s", id, kWorkerTimeout.count());
}

Status Domain::hear_workers() {
    poller_.refresh();
    Status outcome = DOCA_SUCCESS;
    for (size_t i = 0; i < members_.size(); ++i) {
        const Status status = hear_worker(i);
        if (status != DOCA_SUCCESS) outcome = status;
        if (status != DOCA_SUCCESS && status != DOCA_ERROR_IN_PROGRESS) break;
    }
    if (outcome != DOCA_ERROR_IN_PROGRESS) alarm_.clear();
    return outcome;
}

Status Domain::share_size(bool failed) {
    const size_t size = entry_.bytes().size();
    if (size > kMaxEntrySize) {
        fail(DOCA_ERROR_TOO_BIG, "this process's addresses and keys take {} bytes; the limit is {}", size,
             kMaxEntrySize);
    }
    std::string part;
    put(part, failed || size > kMaxEntrySize ? kFailed : size);
    stage_ = Stage::kSizes;
    return gather_.begin(*oob_, std::move(part));
}

Status Domain::read_numbers(std::vector<uint64_t>& numbers) const {
    numbers.clear();
    for (size_t i = 0; i < oob_->n_oob_indexes; ++i) {
        if (numbers.emplace_back(MessageReader(gather_.part(i)).number()) > kMaxEntrySize) {
            return fail(DOCA_ERROR_IO_FAILED, "the domain failed to start in its process {}", i);
        }
    }
    return DOCA_SUCCESS;
}

Status Domain::share_entry() {
    SOFTDPU_TRY(read_numbers(sizes_));
    const uint64_t largest = std::ranges::max(sizes_);
    if (largest * sizes_.size() > kMaxRosterSize) {
        return fail(DOCA_ERROR_TOO_BIG, "the domain's addresses and keys take {} bytes; the limit is {}",
                    largest * sizes_.size(), kMaxRosterSize);
    }
    std::string part = entry_.bytes();
    part.resize(largest);
    stage_ = Stage::kEntries;
    return gather_.begin(*oob_, std::move(part));
}

Status Domain::tell_workers() {
    std::string bytes;
    for (size_t i = 0; i < sizes_.size(); ++i) bytes += gather_.part(i).substr(0, sizes_[i]);
    const Roster checked(bytes);
    for (Member& member : members_) {
        member.answered = false;
        for (size_t at = 0; at < bytes.size(); at += kLargestMessage) {
            member.line->post(message(Kind::kRosterPart, std::string_view(bytes).substr(at, kLargestMessage)));
        }
        member.line->post(message(Kind::kDone));
    }
    stage_ = Stage::kTelling;
    alarm_.set(kWorkerTimeout);
    return DOCA_ERROR_IN_PROGRESS;
}

Status Domain::share_outcome(bool failed) {
    std::string part;
    put(part, failed ? kFailed : 0);
    stage_ = Stage::kAgreeing;
    return gather_.begin(*oob_, std::move(part));
}

Status Domain::advance() {
    if (stage_ == Stage::kAddresses || stage_ == Stage::kTelling) {
        const Status heard = hear_workers();
        if (heard == DOCA_ERROR_IN_PROGRESS) return heard;
        return stage_ == Stage::kAddresses ? share_size(heard != DOCA_SUCCESS) : share_outcome(heard != DOCA_SUCCESS);
    }
    SOFTDPU_TRY(gather_.test());
    if (stage_ == Stage::kSizes) return share_entry();
    return stage_ == Stage::kEntries ? tell_workers() : read_numbers(sizes_);
}

bool Domain::poll() {
    if (state() != DOCA_CTX_STATE_STARTING || gather_.in_callback()) return false;
    Status status = DOCA_SUCCESS;
    try {
        status = advance();
    } catch (const Error& error) {
        status = fail(DOCA_ERROR_INVALID_VALUE, "the domain cannot start: {}", error.what());
    }
    if (status == DOCA_ERROR_IN_PROGRESS) return false;
    if (status == DOCA_SUCCESS) {
        gather_.reset();
        engine()->unwatch(poller_.fd());
        become_running();
    } else {
        stop_after_failure();
    }
    report_state();
    return true;
}

bool Domain::arm_events() {
    if (state() != DOCA_CTX_STATE_STARTING || gather_.in_callback()) return false;
    // Only polling shows the end of the program's allgather.
    if (stage_ != Stage::kAddresses && stage_ != Stage::kTelling) return true;
    const auto unreachable = [](const Member& member) { return member.line == nullptr; };
    return std::ranges::any_of(members_, unreachable) || poller_.arm() || alarm_.due();
}

}  // namespace softdpu::urom
