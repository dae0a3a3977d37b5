// SPDX-License-Identifier: Apache-2.0
#include "runtime/core/task/memory_checks.hpp"

#include <algorithm>
#include <cstring>
#include <map>
#include <utility>

#include "runtime/diag/finding.hpp"

namespace softdpu {
namespace {

/// What the tasks that have ended wrote, while others that were in flight with them still are.
struct PastWrite {
    const uint8_t* end;
    uint64_t ended;
    const doca_task* task;
    const char* kind;
    const Buf* buf;
    std::optional<diag::Biography> life;
};
using PastWrites = std::map<std::pair<const Mmap*, const uint8_t*>, PastWrite>;
constexpr size_t kMostPastWrites = 1 << 16;

PastWrites& past_writes() {
    static auto& writes = *new PastWrites;
    return writes;
}

constinit IntrusiveQueue<Footprint> flying_footprints;
constinit uint64_t footprint_clock = 0;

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

/// Fletcher's two sums, in many lanes. They see changed and moved bytes as fast as the cache delivers them, which no
/// hash does.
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
        // Backwards, so that it begins with the bytes that a task has read last, and ends with those that it reads
        // first.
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

uint64_t sum_of(const uint8_t* bytes, size_t length) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f")) return sum_with_avx512(bytes, length);
    if (__builtin_cpu_supports("avx2")) return sum_with_avx2(bytes, length);
#endif
    return sum_lanes<TwoLanes>(bytes, length);
}

}  // namespace

void Footprint::collect(const Buf* first, bool written, std::vector<Run>& runs) {
    runs.clear();
    for (const Buf* buf = first; buf != nullptr && buf->live(); buf = buf->next()) {
        runs.push_back({buf, buf->mmap().imported() != nullptr ? &buf->mmap() : nullptr,
                        written ? buf->tail() : buf->data(), written ? buf->room() : buf->data_length()});
        ++buf->checked_uses;
    }
}

uint64_t Footprint::source_sum() const {
    uint64_t sum = 0;
    for (const Run& run : read_) {
        if (run.space == nullptr) sum = diag::scramble(sum) + sum_of(run.start, run.length);
    }
    return sum;
}

void Footprint::discard(const Buf& first) {
    any_discarded = true;
    for (const Buf* buf = &first; buf != nullptr; buf = buf->next()) {
        if (!buf->mmap().writable()) continue;
        each_cache_line(buf->data(), buf->data_length(),
                        [](uint8_t* line) { std::memcpy(line, kDiscardedLine.data(), kDiscardUnit); });
    }
}

void Footprint::check_not_discarded() const {
    for (const Run& run : read_) {
        size_t lines = 0;
        each_cache_line(run.start, run.space == nullptr ? run.length : 0, [&](const uint8_t* line) {
            lines += std::memcmp(line, kDiscardedLine.data(), kDiscardUnit) == 0;
        });
        if (lines == 0) continue;
        diag::report(diag::Rule::kInvalidatedDataRead, {handle_of<doca_task>(task_), handle_of<doca_buf>(run.buf)},
                     "{} bytes of the {} task's source were invalidated, and not written since", lines * kDiscardUnit,
                     task_->kind().name);
    }
}

void Footprint::begin(const Task& task) {
    auto held = diag::lock();
    task_ = &task;
    collect(task.source, false, read_);
    collect(task.destination, true, written_);
    began_ = ++footprint_clock;
    flying_footprints.push(*this);
    summed_ = diag::checking(diag::Rule::kSourceChanged) && !task.kind().discards_source;
    held.unlock();
    const SubjectScope access(task.kind());
    if (any_discarded && !task.kind().discards_source) check_not_discarded();
    if (summed_) sum_ = source_sum();
    if (Registration::has_lent()) Registration::take_back_pages();
}

void Footprint::end(size_t written) {
    const bool succeeded = task_->status() == DOCA_SUCCESS;
    auto held = diag::lock();
    flying_footprints.remove(*this);
    for (const auto* runs : {&read_, &written_}) {
        for (const Run& run : *runs) {
            if (run.buf != nullptr) --run.buf->checked_uses;
        }
    }
    for (const Run& run : written_) {
        const size_t length = succeeded ? std::min(written, run.length) : 0;
        if (length == 0) continue;
        written -= length;
        // A task that works in place changes its own source.
        summed_ &= std::ranges::none_of(read_, [&](const Run& read) {
            return run.start < read.start + read.length && read.start < run.start + length;
        });
        // A reliable connection keeps the order of its writes.
        if (run.buf != nullptr && !run.buf->mmap().remote()) check_write(run, length);
    }
    if (flying_footprints.empty() || past_writes().size() > kMostPastWrites) past_writes().clear();
    held.unlock();
    const SubjectScope access(task_->kind());
    const bool changed = summed_ && succeeded && source_sum() != sum_;
    if (Registration::has_lent()) Registration::take_back_pages();
    if (changed) {
        diag::report(diag::Rule::kSourceChanged, {handle_of<doca_task>(task_), handle_of<doca_buf>(task_->source)},
                     "the source of the {} task changed while the task was in flight", task_->kind().name);
    }
}

void Footprint::check_write(const Run& run, size_t length) const {
    PastWrites& writes = past_writes();
    const uint8_t* end = run.start + length;
    auto past = writes.lower_bound({run.space, run.start});
    if (past != writes.begin()) --past;
    while (past != writes.end() && past->first < std::pair(run.space, end)) {
        const auto [space, start] = past->first;
        const PastWrite other = past->second;
        if (space != run.space || other.end <= run.start) {
            ++past;
            continue;
        }
        if (other.ended > began_ && other.task != task_) {
            const uint8_t* first = std::max(start, run.start);
            const std::string message =
                other.buf == run.buf
                    ? fmt::format(
                          "tasks of {} and {} were in flight together with one destination buffer, so a card may write "
                          "both to the same place",
                          task_->kind().name, other.kind)
                    : fmt::format("tasks of {} and {} were in flight together, and both wrote the {} bytes at {}",
                                  task_->kind().name, other.kind, std::min(end, other.end) - first,
                                  static_cast<const void*>(first));
            const void* const tasks[] = {handle_of<doca_task>(task_), other.task};
            diag::report_at(diag::here(), diag::Rule::kOverlappingWrites, message, tasks, other.life);
        }
        past = writes.erase(past);
        if (start < run.start) writes.insert({{space, start}, other}).first->second.end = run.start;
        if (other.end > end) writes.insert({{space, end}, other});
    }
    if (flying_footprints.empty()) return;
    writes[{run.space, run.start}] = {
        end, ++footprint_clock, task_, task_->kind().name, run.buf, diag::biography_of(handle_of<doca_task>(task_))};
}

/// Gives one of the footprints that had such a run, or null.
template <class Matches>
const Footprint* Footprint::forget_runs(Matches&& matches) {
    const Footprint* found = nullptr;
    for (Footprint* print = flying_footprints.front(); print != nullptr; print = print->queue_next) {
        for (auto* runs : {&print->read_, &print->written_}) {
            for (Run& run : *runs) {
                if (run.buf == nullptr || !matches(*run.buf)) continue;
                --std::exchange(run.buf, nullptr)->checked_uses;
                print->summed_ = false;  // Its memory may go too.
                found = print;
            }
        }
    }
    return found;
}

void Footprint::check_release(const Buf& buf) {
    const auto held = diag::lock();
    if (buf.checked_uses == 0) return;
    if (const Footprint* user = forget_runs([&](const Buf& used) { return &used == &buf; })) {
        diag::report(diag::Rule::kReleasedInUse, {handle_of<doca_buf>(&buf), handle_of<doca_task>(user->task_)},
                     "a buffer was released while the {} task in flight uses it", user->task_->kind().name);
    }
}

bool Footprint::check_release(const Mmap& mmap) {
    const auto held = diag::lock();
    const Footprint* user = forget_runs([&](const Buf& used) { return &used.mmap() == &mmap; });
    if (user == nullptr) return false;
    diag::report(diag::Rule::kReleasedInUse, {handle_of<doca_mmap>(&mmap), handle_of<doca_task>(user->task_)},
                 "an mmap was stopped or destroyed while the {} task in flight uses it", user->task_->kind().name);
    return true;
}

}  // namespace softdpu
