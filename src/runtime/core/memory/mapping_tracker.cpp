// SPDX-License-Identifier: Apache-2.0
#include "runtime/core/memory/mapping_tracker.hpp"

#include <linux/mempolicy.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <map>
#include <utility>

#include "runtime/base/mutex.hpp"

namespace softdpu {
namespace {

/// A range of addresses, which ends at its key in `marked_runs`, and the latest mark applied to it.
struct MarkedRun {
    uintptr_t begin;
    uint64_t serial;
    std::weak_ptr<MappingTracker::PolicyMark> mark;
};

constinit ProcessMutex marks_mutex;
constinit uint64_t latest_serial SOFTDPU_GUARDED_BY(marks_mutex) = 0;

std::map<uintptr_t, MarkedRun>& marked_runs() SOFTDPU_REQUIRES(marks_mutex) {
    static auto& runs = *new std::map<uintptr_t, MarkedRun>;
    return runs;
}

/// Splits the run that spans `address`, if there is one.
void split_runs_at(uintptr_t address) SOFTDPU_REQUIRES(marks_mutex) {
    const auto run = marked_runs().upper_bound(address);
    if (run == marked_runs().end() || run->second.begin >= address) return;
    marked_runs().emplace_hint(run, address, run->second);
    run->second.begin = address;
}

std::optional<int> policy_at(uintptr_t address) {
    int mode = MPOL_DEFAULT;
    if (::syscall(SYS_get_mempolicy, &mode, nullptr, 0UL, address, 0UL + MPOL_F_ADDR) != 0) return std::nullopt;
    return mode;
}

bool set_policy(uintptr_t begin, uintptr_t end, unsigned long mode) {
    return ::syscall(SYS_mbind, begin, end - begin, mode, nullptr, 0UL, 0UL) == 0;
}

}  // namespace

/// A NUMA policy set on one mapping. It is removed when the last registration that relies on it ends.
class MappingTracker::PolicyMark {
public:
    /// Null if the kernel refuses. An emulator may accept the call and do nothing. `own` is a registered address, since
    /// other threads may replace the rest of the mapping.
    static std::shared_ptr<PolicyMark> make(const Vma& mapping, uintptr_t own) SOFTDPU_REQUIRES(marks_mutex) {
        if (!set_policy(mapping.begin, mapping.end, MPOL_LOCAL)) return nullptr;
        const int policy = policy_at(own).value_or(MPOL_DEFAULT);
        if (policy == MPOL_DEFAULT) return nullptr;
        auto made = std::make_shared<PolicyMark>(mapping, policy, ++latest_serial);
        split_runs_at(mapping.begin);
        split_runs_at(mapping.end);
        auto& runs = marked_runs();
        runs.erase(runs.upper_bound(mapping.begin), runs.upper_bound(mapping.end));
        runs.emplace(mapping.end, MarkedRun{mapping.begin, latest_serial, made});
        return made;
    }

    PolicyMark(const Vma& mapping, int policy, uint64_t serial)
        : begin_(mapping.begin), end_(mapping.end), policy_(policy), serial_(serial) {}
    PolicyMark(const PolicyMark&) = delete;
    PolicyMark& operator=(const PolicyMark&) = delete;

    ~PolicyMark() {
        const MutexLock lock(marks_mutex);
        auto& runs = marked_runs();
        for (auto run = runs.upper_bound(begin_); run != runs.end() && run->first <= end_;) {
            const bool ours = run->second.serial == serial_;
            // The program may since have chosen a policy of its own.
            const int policy = ours ? policy_at(run->second.begin).value_or(policy_) : -1;
            if (policy == policy_ || policy == MPOL_DEFAULT) set_policy(run->second.begin, run->first, MPOL_DEFAULT);
            run = ours ? runs.erase(run) : std::next(run);
        }
    }

private:
    uintptr_t begin_;
    uintptr_t end_;
    int policy_;  // As the kernel reports it.
    uint64_t serial_;
};

bool MappingTracker::marking_is_harmless() {
    static const bool kOneNode = [] {
        std::array<unsigned long, 16> nodes{};
        ::syscall(SYS_get_mempolicy, nullptr, nodes.data(), sizeof(nodes) * 8, 0UL, 0UL + MPOL_F_MEMS_ALLOWED);
        int count = 0;
        for (const unsigned long word : nodes) count += std::popcount(word);
        return count == 1;
    }();
    return kOneNode;
}

MappingTracker::Survey MappingTracker::track(uintptr_t begin, uintptr_t end, bool may_mark) {
    // Marks split and merge mappings. If another thread set or removed one after the lookup, ours could cover its mark,
    // or miss some of our own pages.
    const MutexLock lock(marks_mutex);
    Survey survey;
    VmaReader vmas(VmaReader::Method::kQueryOrParse);
    for (uintptr_t at = begin; at < end;) {
        const auto mapping = vmas.at(at);
        if (!mapping) break;
        survey.mappings.push_back(*mapping);
        if (!mapping->mapped) break;
        const uintptr_t first = std::exchange(at, std::min(mapping->end, end));
        survey.displaces |= add(*mapping, first, at, may_mark);
    }
    return survey;
}

/// Tracks the part of `mapping` from `begin` to `end`. Returns whether it has replaced a mapping that is still marked.
bool MappingTracker::add(const Vma& mapping, uintptr_t begin, uintptr_t end, bool may_mark) {
    const MutexLock lock(marks_mutex);
    const auto policy = may_mark && !mapping.is_file_backed() ? policy_at(begin) : std::nullopt;
    const auto& runs = marked_runs();
    const auto older = runs.upper_bound(begin);
    const bool is_default = policy.value_or(-1) == MPOL_DEFAULT;
    const bool displaces = (is_default || mapping.is_file_backed()) && older != runs.end() && older->second.begin < end;
    const auto made = is_default ? PolicyMark::make(mapping, begin) : nullptr;
    const bool marked = is_default ? made != nullptr : policy.has_value();
    ranges_.push_back({end, mapping.file, marked, latest_serial});
    for (auto run = runs.upper_bound(begin); marked && run != runs.end() && run->second.begin < end; ++run)
        marks_.push_back(run->second.mark.lock());
    return displaces;
}

/// Drops the marks under the lock, so that `add` never sees one that is being destroyed.
void MappingTracker::clear() {
    ranges_.clear();
    if (marks_.empty()) return;
    const MutexLock lock(marks_mutex);
    marks_.clear();
}

std::vector<MappingTracker::TrackedRange>::const_iterator MappingTracker::range_at(uintptr_t address) const {
    return std::ranges::upper_bound(ranges_, address, {}, &TrackedRange::end);
}

bool MappingTracker::is_other_file(uintptr_t address, const Vma& now) const {
    const auto range = range_at(address);
    return range != ranges_.end() && range->file != now.file;
}

bool MappingTracker::replaced(uintptr_t begin, uintptr_t end, const Vma* now) const {
    for (auto range = range_at(begin); range != ranges_.end() && begin < end; begin = range++->end) {
        if (now != nullptr && now->file != range->file) return true;
        if (!range->marked) continue;
        const uintptr_t until = std::min(end, range->end);
        if (policy_at(begin) == MPOL_DEFAULT || (now == nullptr && policy_at(until - 1) == MPOL_DEFAULT)) return true;
        // A later registration may have marked the replacement mapping.
        const MutexLock lock(marks_mutex);
        const auto& runs = marked_runs();
        for (auto run = runs.upper_bound(begin); run != runs.end() && run->second.begin < until; ++run) {
            if (run->second.serial > range->serial) return true;
        }
    }
    return false;
}

}  // namespace softdpu
