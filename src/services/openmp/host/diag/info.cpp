// SPDX-License-Identifier: Apache-2.0
#include "services/openmp/host/diag/info.hpp"

#include <fmt/format.h>

#include <cstdio>
#include <cstdlib>

#include "runtime/base/text.hpp"

namespace softdpu::openmp::info {

constinit std::atomic<uint32_t> flags{0};

namespace {

enum Topic : uint8_t {
    kItems = 0x01,
    kFound = 0x02,
    kTable = 0x04,
    kChanges = 0x08,
    kLaunches = 0x10,
    kCopies = 0x20,
    kAbsent = 0x40,
};

constinit std::atomic<bool> set_by_program{false};

bool wanted(Topic topic) { return (flags.load(std::memory_order_relaxed) & topic) != 0; }

template <class... Args>
std::string line(fmt::format_string<Args...> format, Args&&... args) {
    return "omptarget device 0 info: " + fmt::format(format, std::forward<Args>(args)...) + "\n";
}

/// One call for all the lines of an event, so that threads and ranks do not mix theirs.
void print(const std::string& lines) { std::fwrite(lines.data(), 1, lines.size(), stderr); }

std::string references_of(const MapEntry& mapping) {
    return mapping.permanent ? "INF" : std::to_string(mapping.references);
}

const char* clause_of(const MapItem& item) {
    if (item.is(kPrivate)) return item.is(kTo) ? "firstprivate" : "private";
    if (item.is(kLiteral)) return "firstprivate";
    if (item.is(kAttach)) return "attach";
    if (item.is(kTo)) return item.is(kFrom) ? "tofrom" : "to";
    if (item.is(kFrom)) return "from";
    if (item.is(kDelete)) return "delete";
    return item.size == 0 ? "use_address" : "alloc";
}

}  // namespace

void read_environment() {
    const char* setting = std::getenv("LIBOMPTARGET_INFO");
    const std::string text(trimmed(setting != nullptr ? setting : ""));
    if (text.empty() || set_by_program) return;
    char* end = nullptr;
    const long long value = std::strtoll(text.c_str(), &end, lowercase(text).starts_with("0x") ? 16 : 10);
    if (*end != '\0' || value < INT32_MIN || value > UINT32_MAX) {
        throw Error(DOCA_ERROR_INVALID_VALUE,
                    "LIBOMPTARGET_INFO is {}; use -1 for everything, or a sum of 1 (items), 2 (mappings found), 4 (the "
                    "table), 8 (mappings made and removed), 16 (kernels), 32 (copies) and 64 (items not mapped)",
                    quote(text));
    }
    flags = static_cast<uint32_t>(value);
}

void set_flags(uint32_t value) {
    set_by_program = true;
    flags = value;
}

void print_items(ConstructKind kind, const ConstructPlace& place, std::span<const MapItem> items) {
    if (!wanted(kItems)) return;
    constexpr const char* kTitles[] = {"Target region", "Start of a data region", "End of a data region",
                                       "Target update"};
    std::string text = line("{} at {}, Items={}", kTitles[static_cast<size_t>(kind)], place.position(), items.size());
    for (const MapItem& item : items) {
        text += line("{}({})[{}]{}", clause_of(item), item_name(item.name), item.size,
                     item.is(kImplicit) ? " (implicit)" : "");
    }
    print(text);
}

void print_created(const MapEntry& mapping, uintptr_t base) {
    if (!wanted(kChanges)) return;
    print(
        line("Mapping created: HstPtrBase={:#018x}, HstPtrBegin={:#018x}, TgtAllocBegin={:#018x}, "
             "TgtPtrBegin={:#018x}, Size={}, DynRefCount={}, HoldRefCount={}, Name={}",
             base, mapping.begin, mapping.associated ? mapping.device : mapping.block.address, mapping.device,
             mapping.end - mapping.begin, references_of(mapping), mapping.holds, item_name(mapping.name)));
}

void print_found(const MapEntry& mapping, const MapItem& item, CountChange change) {
    if (!wanted(kFound)) return;
    constexpr const char* kNotes[] = {"", " (raised)", " (lowered)", " (reset)"};
    const char* note = mapping.permanent ? "" : kNotes[static_cast<size_t>(change)];
    print(
        line("Mapping found{}: HstPtrBegin={:#018x}, TgtPtrBegin={:#018x}, Size={}, DynRefCount={}{}, "
             "HoldRefCount={}{}, Name={}",
             item.is(kImplicit) ? " (implicit)" : "", item.begin, mapping.translate(item.begin), item.size,
             references_of(mapping), item.is(kHold) ? "" : note, mapping.holds, item.is(kHold) ? note : "",
             item_name(item.name)));
}

void print_absent(const MapItem& item) {
    if (!wanted(kAbsent) || item.begin == 0) return;
    print(line("Not mapped: HstPtrBegin={:#018x}, Size={}, Name={}", item.begin, item.size, item_name(item.name)));
}

void print_removed(const MapEntry& mapping) {
    if (!wanted(kChanges)) return;
    print(line("Mapping removed: HstPtrBegin={:#018x}, TgtPtrBegin={:#018x}, Size={}, Name={}", mapping.begin,
               mapping.device, mapping.end - mapping.begin, item_name(mapping.name)));
}

void print_copy(const DataCopy& copy) {
    if (!wanted(kCopies)) return;
    const std::string rest = fmt::format("Size={}, Name={}", copy.size, item_name(copy.name));
    print(copy.to_device
              ? line("Copy from host to device: HstPtr={:#018x}, TgtPtr={:#018x}, {}", copy.host, copy.device, rest)
              : line("Copy from device to host: TgtPtr={:#018x}, HstPtr={:#018x}, {}", copy.device, copy.host, rest));
}

void print_launch(std::string_view kernel, const ConstructPlace& place) {
    if (wanted(kLaunches)) print(line("Launch of kernel {} for {}", quote(kernel), place.label()));
}

void print_table(const MappingTable& mappings, const ConstructPlace& place) {
    if (!wanted(kTable)) return;
    const auto row = [](const auto&... cells) { return line("{:18} {:18} {:<10} {:<11} {:<12} {}", cells...); };
    std::string text = line("Mappings after {}, Count={}", place.position(), mappings.entries().size());
    if (!mappings.entries().empty())
        text += row("HstPtrBegin", "TgtPtrBegin", "Size", "DynRefCount", "HoldRefCount", "Name");
    for (const auto& [end, mapping] : mappings.entries()) {
        const std::string declaration = declaration_of(mapping.name);
        text += row(fmt::format("{:#018x}", mapping.begin), fmt::format("{:#018x}", mapping.device),
                    end - mapping.begin, references_of(mapping), mapping.holds,
                    item_name(mapping.name) + (declaration.empty() ? "" : " at " + declaration));
    }
    print(text);
}

}  // namespace softdpu::openmp::info
