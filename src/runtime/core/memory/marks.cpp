// SPDX-License-Identifier: Apache-2.0
#include "runtime/core/memory/marks.hpp"

#include <linux/mempolicy.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <map>

#include "runtime/base/mutex.hpp"

namespace softdpu {
namespace {

/// Addresses, up to the key, that one marking was the last to mark.
struct MarkedRun {
    uintptr_t begin;
    uint64_t serial;
    std::weak_ptr<Marks::Marking> marking;
};

constinit ProcessMutex marks_mutex;
constinit uint64_t latest_serial SOFTDPU_GUARDED_BY(marks_mutex) = 0;

std::map<uintptr_t, MarkedRun>& marked_runs() SOFTDPU_REQUIRES(marks_mutex) {
    static auto& runs = *new std::map<uintptr_t, MarkedRun>;
    return runs;
}

/// Afterwards no run has bytes on both sides of `address`.
void cut_runs_at(uintptr_t address) SOFTDPU_REQUIRES(marks_mutex) {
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

/// One call that marked a mapping. It lasts as long as a registration relies on it.
class Marks::Marking {
public:
    /// Null if the kernel refuses. An emulator may accept the call and do nothing.
    static std::shared_ptr<Marking> make(const Mapping& mapping) SOFTDPU_REQUIRES(marks_mutex) {
        if (!set_policy(mapping.begin, mapping.end, MPOL_LOCAL)) return nullptr;
        const int policy = policy_at(mapping.begin).value_or(MPOL_DEFAULT);
        if (policy == MPOL_DEFAULT) return nullptr;
        auto made = std::make_shared<Marking>(mapping, policy, ++latest_serial);
        cut_runs_at(mapping.begin);
        cut_runs_at(mapping.end);
        auto& runs = marked_runs();
        runs.erase(runs.upper_bound(mapping.begin), runs.upper_bound(mapping.end));
        runs.emplace(mapping.end, MarkedRun{mapping.begin, latest_serial, made});
        return made;
    }

    Marking(const Mapping& mapping, int policy, uint64_t serial)
        : begin_(mapping.begin), end_(mapping.end), policy_(policy), serial_(serial) {}
    Marking(const Marking&) = delete;
    Marking& operator=(const Marking&) = delete;

    ~Marking() {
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

bool Marks::are_free() {
    static const bool kOneNode = [] {
        std::array<unsigned long, 16> nodes{};
        ::syscall(SYS_get_mempolicy, nullptr, nodes.data(), sizeof(nodes) * 8, 0UL, 0UL + MPOL_F_MEMS_ALLOWED);
        int count = 0;
        for (const unsigned long word : nodes) count += std::popcount(word);
        return count == 1;
    }();
    return kOneNode;
}

bool Marks::add(const Mapping& mapping, uintptr_t begin, uintptr_t end, bool may_mark) {
    const MutexLock lock(marks_mutex);
    const auto policy = may_mark && !mapping.of_file() ? policy_at(begin) : std::nullopt;
    const auto& runs = marked_runs();
    const auto older = runs.upper_bound(begin);
    const bool displaces =
        (policy == MPOL_DEFAULT || mapping.of_file()) && older != runs.end() && older->second.begin < end;
    const auto made = policy == MPOL_DEFAULT ? Marking::make(mapping) : nullptr;
    const bool marked = policy == MPOL_DEFAULT ? made != nullptr : policy.has_value();
    pieces_.push_back({end, mapping.file, marked, latest_serial});
    for (auto run = runs.upper_bound(begin); marked && run != runs.end() && run->second.begin < end; ++run)
        markings_.push_back(run->second.marking.lock());
    return displaces;
}

/// Under the lock, so that `add` never meets a marking that is about to end.
void Marks::clear() {
    pieces_.clear();
    if (markings_.empty()) return;
    const MutexLock lock(marks_mutex);
    markings_.clear();
}

std::vector<Marks::Piece>::const_iterator Marks::piece_at(uintptr_t address) const {
    return std::ranges::upper_bound(pieces_, address, {}, &Piece::end);
}

bool Marks::is_other_file(uintptr_t address, const Mapping& now) const {
    const auto piece = piece_at(address);
    return piece != pieces_.end() && piece->file != now.file;
}

bool Marks::replaced(uintptr_t begin, uintptr_t end, const Mapping* now) const {
    for (auto piece = piece_at(begin); piece != pieces_.end() && begin < end; begin = piece++->end) {
        if (now != nullptr && now->file != piece->file) return true;
        if (!piece->marked) continue;
        const uintptr_t until = std::min(end, piece->end);
        if (policy_at(begin) == MPOL_DEFAULT || (now == nullptr && policy_at(until - 1) == MPOL_DEFAULT)) return true;
        // A later registration may have marked the newcomer.
        const MutexLock lock(marks_mutex);
        const auto& runs = marked_runs();
        for (auto run = runs.upper_bound(begin); run != runs.end() && run->second.begin < until; ++run) {
            if (run->second.serial > piece->serial) return true;
        }
    }
    return false;
}

}  // namespace softdpu
