// SPDX-License-Identifier: Apache-2.0
#include "runtime/core/task/memory_checks.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <utility>

#include "runtime/diag/finding.hpp"

namespace softdpu {
namespace {

/// A range that a completed task wrote. It is kept while tasks that overlapped it in time may still be in flight.
struct PastWrite {
    const uint8_t* end;
    uint64_t ended;
    const doca_task* task;
    const char* kind;
    const Buf* buf;
    std::optional<diag::HandleHistory> history;
};
using PastWrites = std::map<std::pair<const Mmap*, const uint8_t*>, PastWrite>;
constexpr size_t kMaxPastWrites = 1 << 16;

PastWrites& past_writes() {
    static auto& writes = *new PastWrites;
    return writes;
}

constinit IntrusiveQueue<MemoryChecks> checks_in_flight;
constinit uint64_t logical_clock = 0;

constexpr size_t kDiscardUnit = 64;
constexpr std::string_view kDiscardedLine = "softdpu --check: a cache invalidation has discarded these bytes\n";
static_assert(kDiscardedLine.size() == kDiscardUnit);
constinit std::atomic<bool> any_discarded{false};

template <class Byte, class Visit>
void each_cache_line(Byte* bytes, size_t length, Visit&& visit) {
    for (size_t at = -reinterpret_cast<uintptr_t>(bytes) % kDiscardUnit; at + kDiscardUnit <= length;
         at += kDiscardUnit)
        visit(bytes + at);
}

using TwoLanes = uint64_t __attribute__((vector_size(16)));
using EightLanes = uint64_t __attribute__((vector_size(64)));
using FourLanes = uint64_t __attribute__((vector_size(32)));

/// A vectorised Fletcher checksum. It detects changed and moved bytes at the speed of the cache, which no hash does.
template <class Lanes>
[[gnu::always_inline]] inline uint64_t sum_lanes(const uint8_t* bytes, size_t length) {
    constexpr size_t kVectorBytes = sizeof(Lanes);
    constexpr size_t kVectors = 4;
    constexpr size_t kStep = kVectors * kVectorBytes;
    Lanes sums[kVectors]{};
    Lanes sums_of_sums[kVectors]{};
    uint8_t rest[kStep]{};
    std::memcpy(rest, bytes + length / kStep * kStep, length % kStep);
    for (const auto& [from, size] : {std::pair(bytes, length / kStep * kStep), {rest, kStep}}) {
        // Go backwards, for the cache: start with the bytes that a task read last, and end with those it reads first.
        for (size_t offset = size; offset > 0;) {
            offset -= kStep;
#pragma GCC unroll 4
            for (size_t i = 0; i < kVectors; ++i) {
                Lanes next;
                std::memcpy(&next, from + offset + i * kVectorBytes, kVectorBytes);
                // The shift keeps changes of the top bits from cancelling.
                sums_of_sums[i] += sums[i] += next ^ next >> 32;
            }
        }
    }
    uint64_t total = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < kVectors; ++i) {
        for (size_t lane = 0; lane < kVectorBytes / sizeof(uint64_t); ++lane)
            total = (total ^ total >> 29) * 0x9E3779B97F4A7C15 +
                    (sums[i][lane] ^ sums_of_sums[i][lane] * 0xBF58476D1CE4E5B9);
    }
    return total;
}

#ifdef __x86_64__
[[gnu::target("avx2")]] uint64_t sum_with_avx2(const uint8_t* bytes, size_t length) {
    return sum_lanes<FourLanes>(bytes, length);
}

[[gnu::target("avx512f")]] uint64_t sum_with_avx512(const uint8_t* bytes, size_t length) {
    return sum_lanes<EightLanes>(bytes, length);
}
#endif

uint64_t checksum_of(const uint8_t* bytes, size_t length) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f")) return sum_with_avx512(bytes, length);
    if (__builtin_cpu_supports("avx2")) return sum_with_avx2(bytes, length);
#endif
    return sum_lanes<TwoLanes>(bytes, length);
}

}  // namespace

void MemoryChecks::collect(const Buf* first, bool written, std::vector<BufRange>& ranges) {
    for (const Buf* buf = first; buf != nullptr && buf->live(); buf = buf->next()) {
        ranges.push_back({buf, buf->mmap().imported() != nullptr ? &buf->mmap() : nullptr,
                          written ? buf->tail() : buf->data(), written ? buf->room() : buf->data_length()});
        ++buf->checked_uses;
    }
}

uint64_t MemoryChecks::source_checksum() const {
    uint64_t sum = 0;
    for (const BufRange& range : read_) {
        if (range.space == nullptr) sum = diag::splitmix64(sum) + checksum_of(range.start, range.length);
    }
    return sum;
}

void MemoryChecks::discard(const Buf& first) {
    any_discarded = true;
    for (const Buf* buf = &first; buf != nullptr; buf = buf->next()) {
        if (!buf->mmap().writable()) continue;
        each_cache_line(buf->data(), buf->data_length(),
                        [](uint8_t* line) { std::memcpy(line, kDiscardedLine.data(), kDiscardUnit); });
    }
}

void MemoryChecks::check_not_discarded() const {
    for (const BufRange& range : read_) {
        size_t lines = 0;
        each_cache_line(range.start, range.space == nullptr ? range.length : 0, [&](const uint8_t* line) {
            lines += std::memcmp(line, kDiscardedLine.data(), kDiscardUnit) == 0;
        });
        if (lines == 0) continue;
        diag::report(diag::Rule::kInvalidatedDataRead, {handle_of<doca_task>(task_), handle_of<doca_buf>(range.buf)},
                     "{} bytes of the {} task's source were invalidated, and not written since", lines * kDiscardUnit,
                     task_->kind().name);
    }
}

void MemoryChecks::begin(const Task& task) {
    auto held = diag::lock();
    task_ = &task;
    read_.clear();
    written_.clear();
    collect(task.source, false, read_);
    for (const doca_buf* buf : task.batch_sources()) collect(self_or_null(buf), false, read_);
    collect(task.destination, true, written_);
    began_ = ++logical_clock;
    checks_in_flight.push(*this);
    has_checksum_ = diag::checking(diag::Rule::kSourceChanged) && !task.kind().discards_source;
    held.unlock();
    const SubjectScope access(task.kind());
    if (any_discarded && !task.kind().discards_source) check_not_discarded();
    if (has_checksum_) checksum_ = source_checksum();
    if (Registration::has_patched_pages()) Registration::undo_patches();
}

void MemoryChecks::end(size_t written) {
    const bool succeeded = task_->status() == DOCA_SUCCESS;
    auto held = diag::lock();
    checks_in_flight.remove(*this);
    for (const auto* ranges : {&read_, &written_}) {
        for (const BufRange& range : *ranges) {
            if (range.buf != nullptr) --range.buf->checked_uses;
        }
    }
    for (const BufRange& range : written_) {
        const size_t length = succeeded ? std::min(written, range.length) : 0;
        if (length == 0) continue;
        written -= length;
        // A task that works in place changes its own source.
        has_checksum_ &= std::ranges::none_of(read_, [&](const BufRange& read) {
            return range.start < read.start + read.length && read.start < range.start + length;
        });
        // A reliable connection keeps the order of its writes.
        if (range.buf != nullptr && !range.buf->mmap().remote()) check_write(range, length);
    }
    if (checks_in_flight.empty() || past_writes().size() > kMaxPastWrites) past_writes().clear();
    held.unlock();
    const SubjectScope access(task_->kind());
    const bool changed = has_checksum_ && succeeded && source_checksum() != checksum_;
    if (Registration::has_patched_pages()) Registration::undo_patches();
    if (changed) {
        diag::report(diag::Rule::kSourceChanged, {handle_of<doca_task>(task_), handle_of<doca_buf>(task_->source)},
                     "the source of the {} task changed while the task was in flight", task_->kind().name);
    }
}

void MemoryChecks::check_write(const BufRange& range, size_t length) const {
    PastWrites& writes = past_writes();
    const uint8_t* end = range.start + length;
    auto past = writes.lower_bound({range.space, range.start});
    if (past != writes.begin()) --past;
    while (past != writes.end() && past->first < std::pair(range.space, end)) {
        const auto [space, start] = past->first;
        const PastWrite other = past->second;
        if (space != range.space || other.end <= range.start) {
            ++past;
            continue;
        }
        if (other.ended > began_ && other.task != task_) {
            const uint8_t* first = std::max(start, range.start);
            const std::string message =
                other.buf == range.buf
                    ? fmt::format(
                          "tasks of {} and {} were in flight together with one destination buffer, so a card may write "
                          "both to the same place",
                          task_->kind().name, other.kind)
                    : fmt::format("tasks of {} and {} were in flight together, and both wrote the {} bytes at {}",
                                  task_->kind().name, other.kind, std::min(end, other.end) - first,
                                  static_cast<const void*>(first));
            const void* const tasks[] = {handle_of<doca_task>(task_), other.task};
            diag::report_at(diag::call_site(), diag::Rule::kOverlappingWrites, message, tasks, other.history);
        }
        past = writes.erase(past);
        if (start < range.start) writes.insert({{space, start}, other}).first->second.end = range.start;
        if (other.end > end) writes.insert({{space, end}, other});
    }
    if (checks_in_flight.empty()) return;
    writes[{range.space, range.start}] = {
        end, ++logical_clock, task_, task_->kind().name, range.buf, diag::history_of(handle_of<doca_task>(task_))};
}

/// Stops tracking the ranges whose buffer `matches`. Returns the checks of one task that had such a range, or null.
template <class Matches>
const MemoryChecks* MemoryChecks::forget_ranges(Matches&& matches) {
    const MemoryChecks* found = nullptr;
    for (MemoryChecks* checks = checks_in_flight.front(); checks != nullptr; checks = checks->queue_next) {
        for (auto* ranges : {&checks->read_, &checks->written_}) {
            for (BufRange& range : *ranges) {
                if (range.buf == nullptr || !matches(*range.buf)) continue;
                --std::exchange(range.buf, nullptr)->checked_uses;
                checks->has_checksum_ = false;  // The memory may be freed too.
                found = checks;
            }
        }
    }
    return found;
}

void MemoryChecks::check_release(const Buf& buf) {
    const auto held = diag::lock();
    if (buf.checked_uses == 0) return;
    if (const MemoryChecks* user = forget_ranges([&](const Buf& used) { return &used == &buf; })) {
        diag::report(diag::Rule::kReleasedInUse, {handle_of<doca_buf>(&buf), handle_of<doca_task>(user->task_)},
                     "a buffer was released while the {} task in flight uses it", user->task_->kind().name);
    }
}

bool MemoryChecks::check_release(const Mmap& mmap) {
    const auto held = diag::lock();
    const MemoryChecks* user = forget_ranges([&](const Buf& used) { return &used.mmap() == &mmap; });
    if (user == nullptr) return false;
    diag::report(diag::Rule::kReleasedInUse, {handle_of<doca_mmap>(&mmap), handle_of<doca_task>(user->task_)},
                 "an mmap was stopped or destroyed while the {} task in flight uses it", user->task_->kind().name);
    return true;
}

}  // namespace softdpu
