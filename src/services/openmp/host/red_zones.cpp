// SPDX-License-Identifier: Apache-2.0
#include "services/openmp/host/red_zones.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "runtime/diag/finding.hpp"

namespace softdpu::openmp {
namespace {

constexpr size_t kLargestZone = 4096;
using Zone = std::array<uint8_t, kLargestZone>;

/// The bytes vary, so that copying one element of a zone to another shows too.
constexpr Zone kPattern = [] {
    Zone pattern{};
    for (size_t i = 0; i < pattern.size(); ++i) pattern[i] = static_cast<uint8_t>(0x80 | (0x25 + i * 7 % 61));
    return pattern;
}();

}  // namespace

size_t red_zone_size(size_t item_size) {
    return diag::checking(diag::Rule::kMapOverrun) ? std::bit_ceil(std::clamp<size_t>(item_size, 1024, kLargestZone))
                                                   : 0;
}

void fill_red_zones(CommandQueue& queue, const MapEntry& mapping) {
    queue.write(mapping.device - mapping.red_zone, kPattern.data(), mapping.red_zone);
    queue.write(mapping.translate(mapping.end), kPattern.data(), mapping.red_zone);
}

void check_red_zones(CommandQueue& queue, const MapEntry& mapping, const MapItem& item,
                     const SourceLocation* location) {
    Zone before = kPattern;
    Zone after = kPattern;
    queue.read(before.data(), mapping.device - mapping.red_zone, mapping.red_zone);
    queue.read(after.data(), mapping.translate(mapping.end), mapping.red_zone);
    queue.finish();
    if (before == kPattern && after == kPattern) return;
    const std::string written = location_field(item.name, 0);
    diag::report(diag::Rule::kMapOverrun, {}, "{}a region wrote {} of the {} bytes that are mapped for {}",
                 location_prefix(location), after != kPattern ? "past the end" : "before the start",
                 mapping.end - mapping.begin, written.empty() ? "an item" : "'" + written + "'");
    fill_red_zones(queue, mapping);
}

}  // namespace softdpu::openmp
