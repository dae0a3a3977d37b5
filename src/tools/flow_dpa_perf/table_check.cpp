// SPDX-License-Identifier: Apache-2.0
#include "tools/flow_dpa_perf/table_check.hpp"

#include <bitset>

namespace softdpu::dpa_perf {
namespace {

// A round has as many probes as the table has entries. Under the random algorithm, kMinRounds miss an entry that is
// wrongly enabled with a chance of e^-8, and kMaxRounds miss a correct one with a chance of e^-50.
constexpr int kMinRounds = 8;
constexpr int kMaxRounds = 50;

template <class... Args>
[[noreturn]] void wrong_table(uint32_t table, fmt::format_string<Args...> format, Args&&... args) {
    throw Error(DOCA_ERROR_UNEXPECTED, "the table check failed: in table {}, {}", table,
                fmt::format(format, std::forward<Args>(args)...));
}

/// `selectors` holds each entry's expected path selector, or nothing for a disabled entry. Returns the probes sent.
uint64_t check_table(const Pipeline& pipeline, uint32_t table, std::span<const std::optional<uint16_t>> selectors,
                     PcapBuffer* capture) {
    std::bitset<1 << 16> expected;
    for (const auto& selector : selectors) {
        if (selector) expected.set(*selector);
    }
    const bool by_identity = pipeline.workload.algorithm == HashAlgorithm::kIdentity;
    const size_t wanted = expected.any() ? selectors.size() : 0;
    std::bitset<1 << 16> unseen = expected;
    std::vector<PacketMonitor::UdpPorts> answers;
    PacketMonitor monitor(pipeline.ports, capture, [&](PacketMonitor::UdpPorts seen) { answers.push_back(seen); });
    PacketSender sender(pipeline.ports, probe_meta(table));
    int round = 0;
    for (; round < (by_identity ? 1 : kMinRounds) || unseen.any(); ++round) {
        if (round == kMaxRounds) wrong_table(table, "no packet got {} of the selectors", unseen.count());
        answers.clear();
        check(sender.send(static_cast<uint32_t>(selectors.size()), 0));
        if (answers.size() != wanted) wrong_table(table, "{} probes came back, and not {}", answers.size(), wanted);
        for (const auto [selector, index] : answers) {
            if (by_identity && (index >= selectors.size() || selectors[index] != selector)) {
                wrong_table(table, "entry {} has the wrong selector, {}", index, selector);
            }
            if (!expected[selector]) wrong_table(table, "a packet got {}, which no enabled entry has", selector);
            unseen.reset(selector);
        }
    }
    return round * selectors.size();
}

}  // namespace

TableCheck check_tables(const Pipeline& pipeline, std::span<const uint64_t> visits, PcapBuffer* capture) {
    const Workload& workload = pipeline.workload;
    const bool updates = workload.operation == EntryOperation::kUpdate;
    TableCheck result;
    std::vector<std::optional<uint16_t>> selectors(workload.table_size);
    for (uint32_t table = 0, entry = 0; table < workload.all_tables(); ++table) {
        for (std::optional<uint16_t>& selector : selectors) {
            selector = selector_of(entry, updates ? visits[entry] : 0);
            if (!updates && is_disabled(entry, visits[entry])) selector.reset();
            ++(selector ? result.enabled : result.disabled);
            ++entry;
        }
        result.probes += check_table(pipeline, table, selectors, capture);
    }
    return result;
}

}  // namespace softdpu::dpa_perf
