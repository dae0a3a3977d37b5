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
constexpr Zone kPaint = [] {
    Zone paint{};
    for (size_t i = 0; i < paint.size(); ++i) paint[i] = static_cast<uint8_t>(0x80 | (0x25 + i * 7 % 61));
    return paint;
}();

}  // namespace

size_t red_zone_size(size_t item_size) {
    return diag::checking(diag::Rule::kMapOverrun) ? std::bit_ceil(std::clamp<size_t>(item_size, 1024, kLargestZone))
                                                   : 0;
}

void paint_red_zones(HostLane& lane, const Mapping& mapping) {
    lane.write(mapping.device - mapping.red_zone, kPaint.data(), mapping.red_zone);
    lane.write(mapping.translate(mapping.end), kPaint.data(), mapping.red_zone);
}

void inspect_red_zones(HostLane& lane, const Mapping& mapping, const Item& item, const SourceLocation* place) {
    Zone before = kPaint;
    Zone after = kPaint;
    lane.read(before.data(), mapping.device - mapping.red_zone, mapping.red_zone);
    lane.read(after.data(), mapping.translate(mapping.end), mapping.red_zone);
    lane.finish();
    if (before == kPaint && after == kPaint) return;
    const std::string written = location_field(item.name, 0);
    diag::report(diag::Rule::kMapOverrun, {}, "{}a region wrote {} of the {} bytes that are mapped for {}",
                 prefix_for(place), after != kPaint ? "past the end" : "before the start", mapping.end - mapping.begin,
                 written.empty() ? "an item" : "'" + written + "'");
    paint_red_zones(lane, mapping);
}

}  // namespace softdpu::openmp
