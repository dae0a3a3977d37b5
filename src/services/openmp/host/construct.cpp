// SPDX-License-Identifier: Apache-2.0
#include "services/openmp/host/construct.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "runtime/base/branch_hint.hpp"
#include "runtime/diag/trace.hpp"
#include "services/openmp/host/diag/device_pointers.hpp"
#include "services/openmp/host/red_zones.hpp"
#include "services/openmp/host/update.hpp"

namespace softdpu::openmp {
namespace {

constexpr bool kToDevice = true;
constexpr bool kToHost = false;

void* host_pointer(uintptr_t address) { return reinterpret_cast<void*>(address); }

uintptr_t base_of(const MapItem& item) { return item.is(kPointerAndObject) ? pointer_at(item.base) : item.base; }

bool is_captured_by_lambda(const MapItem& item) {
    constexpr uint64_t kMarks = kPointerAndObject | kLiteral | kImplicit;
    return (item.type & kMarks) == kMarks && item.is_member();
}

[[noreturn]] void throw_cannot_grow(const MapItem& item, const MapEntry& mapping) {
    throw Error(DOCA_ERROR_INVALID_VALUE,
                "an item ({}) is only partly inside the {} bytes mapped at {:#x}; a mapping cannot grow, "
                "so map the whole range first",
                item.describe(), mapping.end - mapping.begin, mapping.begin);
}

}  // namespace

TargetConstruct::TargetConstruct(OffloadRuntime& runtime, const SourceLocation* location, const MapList& list,
                                 std::vector<MapItem> items)
    : runtime_(runtime), location_(location), list_(list), items_(std::move(items)), queue_(runtime.connection()) {
    for (const MapItem& item : items_) {
        if (seldom(is_in_device_window(item.begin)) && item.is(kTo | kFrom) && !item.is(kLiteral) && item.size != 0)
            require_host_pointer(item.begin, fmt::format("the copy of '{}'", item_name(item.name)));
    }
}

void TargetConstruct::observe(ConstructKind kind, std::string_view kernel) {
    if (seldom(is_observed()))
        observer_ = std::make_unique<ConstructObserver>(runtime_, kind, location_, items_, std::string(kernel));
}

MapEntry* TargetConstruct::find(uintptr_t begin, size_t size) {
    MapEntry* mapping = size == 0 ? runtime_.mappings.match(begin) : runtime_.mappings.find(begin, size);
    if (mapping != nullptr && mapping->filling_kernel != 0 && mapping->filling_queue != queue_->index) {
        queue_->send({DeviceCommand::kAwait, mapping->filling_queue, mapping->filling_kernel});
    }
    return mapping;
}

MapEntry* TargetConstruct::find_for(const MapItem& item) {
    MapEntry* mapping = find(item.begin, item.size);
    const bool whole = mapping != nullptr && (item.size == 0 || mapping->contains(item.begin, item.size));
    if (item.is(kPresent) && !whole && (mapping == nullptr || !item.is(kImplicit))) {
        throw Error(DOCA_ERROR_INVALID_VALUE, "a `present` item ({}) is not mapped; map it first", item.describe());
    }
    if (mapping != nullptr && !whole && item.begin + item.size > mapping->end &&
        runtime_.mappings.find(mapping->end, item.begin + item.size - mapping->end) != nullptr) {
        throw Error(DOCA_ERROR_INVALID_VALUE,
                    "an item ({}) spans parts that were mapped apart, which lie apart on the device; name one part, or "
                    "map them as one",
                    item.describe());
    }
    return mapping;
}

/// The copy is as aligned as the original, which matters when that is a member of something larger.
DeviceHeap::Block TargetConstruct::allocate(const MapItem& item, uint64_t& address, size_t red_zone) {
    const size_t lead = red_zone + item.begin % 64;
    const DeviceHeap::Block block = runtime_.heap.allocate(*queue_, lead + item.size + red_zone);
    if (block.address == 0)
        throw Error(DOCA_ERROR_NO_MEMORY, "the device has no memory for an item ({})", item.describe());
    address = block.address + lead;
    return block;
}

inline void TargetConstruct::transfer(const DataCopy& copy) {
    const int64_t start = seldom(observer_ != nullptr) ? diag::trace_clock() : 0;
    void* const host = host_pointer(copy.host);
    if (copy.to_device) {
        queue_->write(copy.device, host, copy.size);
    } else if (const auto early = std::ranges::lower_bound(prefetched_, copy.host, {}, &Prefetched::host);
               early != prefetched_.end() && early->host == copy.host && early->size == copy.size) {
        std::memcpy(host, &prefetched_bytes_[early->offset], copy.size);
    } else {
        queue_->read(host, copy.device, copy.size);
    }
    if (seldom(observer_ != nullptr)) observer_->copied(copy, start);
}

void TargetConstruct::copy_range(bool to_device, const MapEntry& mapping, uintptr_t begin, size_t size,
                                 const MapItem& item) {
    mapping.each_run(begin, size, [&](uintptr_t at, size_t length) {
        transfer({to_device, at, mapping.translate(at), length, item.name});
    });
}

/// Clang lists the range of a struct's members just before them, without a name.
const char* TargetConstruct::name_for(const MapItem& item) {
    const MapItem* next = &item + 1;
    const bool is_range = !item.is(kTo | kFrom) && !item.is_member() && next != std::to_address(items_.end()) &&
                          next->is_member() && location_field(item.name, 0).empty();
    return is_range ? runtime_.names.keep_span(next->name) : runtime_.names.keep(item.name);
}

MapEntry& TargetConstruct::create(const MapItem& item, const char* name) {
    if (constexpr uintptr_t kFirstPage = 4096; item.begin < kFirstPage) {
        throw Error(DOCA_ERROR_INVALID_VALUE, "an item ({}) is behind a null pointer", item.describe());
    }
    MapEntry made{item.begin, item.begin + item.size};
    made.red_zone = red_zone_size(item.size);
    made.block = allocate(item, made.device, made.red_zone);
    if (made.red_zone != 0) fill_red_zones(*queue_, made);
    made.created_in = step_;
    made.name = name;
    return runtime_.mappings.add(made);
}

/// Creates a span's mapping without counting it. Its items do that, or else the kernel's pointer to the struct.
void TargetConstruct::reserve(const StructSpan& span) {
    const MapItem& range = span.range;
    if (const MapEntry* found = find(range.begin, range.size)) {
        if (!span.has_pointers && !found->contains(range.begin, range.size)) throw_cannot_grow(range, *found);
    } else if (span.has_members || (range.base != 0 && runtime_.mappings.match(range.base) == nullptr)) {
        runtime_.mappings.add_base(create(range, runtime_.names.keep_span(range.name)), base_of(range));
    }
}

void TargetConstruct::map(const MapItem& item) {
    MapEntry* mapping = find_for(item);
    if (item.size == 0 && mapping == nullptr) {
        if (seldom(observer_ != nullptr)) info::print_absent(item);
        return;
    }
    if (mapping == nullptr) mapping = &create(item, name_for(item));
    if (item.size != 0 && !mapping->contains(item.begin, item.size) && !item.is(kImplicit))
        throw_cannot_grow(item, *mapping);
    if (item.size != 0) runtime_.mappings.add_base(*mapping, base_of(item));
    const bool counts = std::exchange(mapping->counted_in, step_) != step_;
    if (counts) ++(item.is(kHold) ? mapping->holds : mapping->references);
    if (seldom(observer_ != nullptr)) {
        counts && mapping->created_in == step_
            ? observe_created(*mapping, base_of(item))
            : info::print_found(*mapping, item, counts ? CountChange::kRaised : CountChange::kNone);
    }
    if (launches_ && mapping->created_in == step_) {
        mapping->filling_queue = queue_->index;
        mapping->filling_kernel = queue_->kernels_launched + 1;
    }
    if (item.is(kTo) && (mapping->created_in == step_ || item.is(kAlways)))
        copy_range(kToDevice, *mapping, item.begin, item.size, item);
}

void TargetConstruct::attach(const MapItem& item) {
    MapEntry* holder = find(item.base, sizeof(void*));
    const MapEntry* target = find(item.begin, item.is(kAttach) ? 0 : item.size);
    if (holder == nullptr || !holder->contains(item.base, sizeof(void*))) {
        if (!launches_ || !item.is(kAttach) || target == nullptr || !needs_pointer(items_, item)) return;
        throw Error(DOCA_ERROR_INVALID_VALUE,
                    "the region cannot reach '{}', since a pointer on the way to it is not mapped; clang 22 does "
                    "not do that by itself, so map what holds the pointer too",
                    location_field(item.name, 0));
    }
    if (target == nullptr) {
        if (holder->created_in == step_) copy_range(kToDevice, *holder, item.base, sizeof(void*), item);
        return;
    }
    if (item.is(kAttach) && !item.is(kAlways) && holder->created_in != step_ && target->created_in != step_) return;
    const uint64_t value = target->translate(pointer_at(item.base));
    const auto [entry, is_new] = holder->attached.try_emplace(item.base, value);
    if (!is_new && std::exchange(entry->second, value) == value) return;
    changed_older_mapping_ |= holder->created_in != step_;
    queue_->write(holder->translate(item.base), &value, sizeof(value));
}

void TargetConstruct::map_all() {
    step_ = ++runtime_.steps;
    // Larger items are mapped first, so a struct precedes its members whatever the order of the clauses.
    std::vector<const MapItem*> order;
    order.reserve(items_.size());
    for (const MapItem& item : items_) {
        if (item.maps()) order.push_back(&item);
    }
    std::ranges::sort(order, [](const MapItem* a, const MapItem* b) {
        return std::tuple(a->size == 0, b->size, a) < std::tuple(b->size == 0, a->size, b);
    });
    const std::vector<StructSpan> spans = missing_spans(items_);
    auto span = spans.begin();
    for (const MapItem* item : order) {
        for (; span != spans.end() && span->range.size > item->size; ++span) reserve(*span);
        map(*item);
    }
    for (const MapItem& item : items_) {
        if (item.is(kPointerAndObject | kAttach) && !item.is(kLiteral | kPrivate)) attach(item);
    }
}

/// A pointer into no mapping keeps its host value.
uint64_t TargetConstruct::device_base(const MapItem& item) {
    const uintptr_t base = base_of(item);
    const MapEntry* mapping = find(item.begin, item.size);
    return mapping != nullptr ? mapping->translate(base) : base;
}

void TargetConstruct::enter_data() {
    observe(ConstructKind::kEnterData);
    const MutexLock lock(runtime_.mutex);
    map_all();
    for (const MapItem& item : items_) {
        if (!item.is(kReturnAddress) || item.position < 0) continue;
        list_.bases[item.position] = host_pointer(device_base(item));
        note_pointer_given();
    }
    queue_->finish();
}

/// Checks in the order of the device's addresses, since a long overrun damages what follows too.
void TargetConstruct::check_overruns() {
    std::map<uint64_t, std::pair<const MapEntry*, const MapItem*>> watched;
    for (const MapItem& item : items_) {
        const MapEntry* mapping = item.maps() ? find(item.begin, item.size) : nullptr;
        if (mapping != nullptr && mapping->red_zone != 0) watched.try_emplace(mapping->device, mapping, &item);
    }
    for (const auto& [address, what] : watched) check_red_zones(*queue_, *what.first, *what.second, location_);
}

void TargetConstruct::unmap_all() {
    if (red_zone_size(0) != 0) check_overruns();
    step_ = ++runtime_.steps;
    std::vector<MapEntry*> counted;
    for (const MapItem& item : items_) {
        if (!item.maps()) continue;
        MapEntry* mapping = find_for(item);
        if (mapping == nullptr) {
            if (seldom(observer_ != nullptr) && !launches_) info::print_absent(item);
            continue;
        }
        CountChange change = CountChange::kNone;
        uint64_t& count = item.is(kHold) ? mapping->holds : mapping->references;
        if (mapping->counted_in != step_) {
            // The prefetched bytes are valid only if no other thread has used the mapping since.
            if (mapping->created_in == entry_step_ && mapping->counted_in != entry_step_) prefetched_.clear();
            mapping->counted_in = step_;
            counted.push_back(mapping);
            count -= count > 0 ? 1 : 0;
            change = CountChange::kLowered;
        }
        if (item.is(kDelete)) count = 0;
        if (seldom(observer_ != nullptr))
            info::print_found(*mapping, item, item.is(kDelete) ? CountChange::kReset : change);
    }
    for (const MapItem& item : items_) {
        const MapEntry* mapping =
            item.maps() && item.is(kFrom) ? runtime_.mappings.find(item.begin, item.size) : nullptr;
        if (mapping != nullptr && (mapping->unused() || item.is(kAlways)))
            copy_range(kToHost, *mapping, item.begin, item.size, item);
    }
    // The mutex is held until the queue has finished, so nobody reuses a block before then.
    for (const MapEntry* mapping : counted) {
        if (!mapping->unused()) continue;
        if (seldom(observer_ != nullptr)) observe_removed(*mapping);
        runtime_.heap.release(*queue_, mapping->block);
        runtime_.mappings.remove(*mapping);
    }
    for (const DeviceHeap::Block& block : private_copies_) runtime_.heap.release(*queue_, block);
    queue_->finish();
}

void TargetConstruct::exit_data() {
    observe(ConstructKind::kExitData);
    const MutexLock lock(runtime_.mutex);
    unmap_all();
}

std::vector<uint64_t> TargetConstruct::make_arguments(bool has_leading_argument) {
    std::vector<uint64_t> words;
    words.reserve(items_.size() + 1);
    if (has_leading_argument) words.push_back(0);
    uint64_t last_shift = 0;  // From the host's addresses to the device's, in the latest parameter.
    for (const MapItem& item : items_) {
        if (item.position < 0) continue;
        if (is_captured_by_lambda(item)) {
            const MapEntry* variable = find(item.begin, item.size);
            const uint64_t value = variable != nullptr ? variable->translate(item.begin) : 0;
            MapEntry* lambda = find(item.base, sizeof(value));
            if (variable != nullptr) queue_->write(item.base + last_shift, &value, sizeof(value));
            if (variable != nullptr && lambda != nullptr) lambda->attached[item.base] = value;
        }
        if (!item.is(kParameter)) continue;
        uint64_t address = 0;
        if (item.is(kLiteral)) {
            words.push_back(item.base);
        } else if (item.is(kPrivate)) {
            private_copies_.push_back(allocate(item, address));
            if (item.is(kTo)) transfer({kToDevice, item.begin, address, item.size, item.name});
            words.push_back(address - (item.begin - item.base));
        } else {
            words.push_back(device_base(item));
        }
        last_shift = words.back() - item.base;
    }
    return words;
}

void TargetConstruct::prefetch() {
    size_t total = 0;

    for (const MapItem& item : items_) {
        const MapEntry* mapping =
            item.maps() && item.is(kFrom) ? runtime_.mappings.find(item.begin, item.size) : nullptr;
        if (mapping == nullptr || mapping->created_in != step_ || item.size > kInlineLimit || total > 16 * kInlineLimit)
            continue;
        mapping->each_run(item.begin, item.size, [&](uintptr_t at, size_t length) {
            prefetched_.push_back({at, length, std::exchange(total, total + length), mapping->translate(at)});
        });
    }
    prefetched_bytes_.resize(total);
}

void TargetConstruct::run(uintptr_t host_kernel, bool has_leading_argument) {
    MutexLock lock(runtime_.mutex);
    const auto found = runtime_.kernels.find(host_kernel);
    if (found == runtime_.kernels.end()) {
        throw Error(
            DOCA_ERROR_INVALID_VALUE,
            "no device image has this region; compile and link every file with `softdpu cc` and the same --dpu-arch "
            "(stock clang may leave out the regions of a static library)");
    }
    const uint64_t kernel = found->second.address;
    observe(ConstructKind::kTarget, found->second.symbol);
    launches_ = true;
    map_all();
    entry_step_ = step_;
    const std::vector<uint64_t> words = make_arguments(has_leading_argument);
    prefetch();
    // Other queues wait only for mappings that this region created, so changes to older ones must complete first.
    if (changed_older_mapping_) queue_->finish();
    ++queue_->kernels_launched;
    lock.unlock();

    if (seldom(observer_ != nullptr)) observer_->kernel_begins();
    queue_->launch(kernel, words);
    for (const Prefetched& run : prefetched_) queue_->read(&prefetched_bytes_[run.offset], run.device, run.size);
    queue_->finish();
    if (seldom(observer_ != nullptr)) observer_->kernel_ended();
    if (items_.empty()) return;
    std::ranges::sort(prefetched_, {}, &Prefetched::host);
    lock.lock();
    unmap_all();
}

void TargetConstruct::update_range(const MapItem& item) {
    if (item.is(kPresent)) find_for(item);
    const uintptr_t end = item.begin + item.size;
    for (uintptr_t at = item.begin; at < end;) {
        const MapEntry* mapping = find(at, end - at);
        if (seldom(observer_ != nullptr)) {
            if (mapping != nullptr) info::print_found(*mapping, item, CountChange::kNone);
            if (mapping == nullptr && at == item.begin) info::print_absent(item);
        }
        if (mapping == nullptr) return;
        if (item.is(kTo)) copy_range(kToDevice, *mapping, at, end - at, item);
        if (item.is(kFrom)) copy_range(kToHost, *mapping, at, end - at, item);
        at = mapping->end;
    }
}

void TargetConstruct::update_strided(MapItem item, std::span<const Dimension> dimensions, size_t element_size) {
    const auto [offset, count, stride] = dimensions[0];
    // Clang counts an offset in indices, and folds the step into the stride. Only for the elements is the step
    // known.
    const size_t unit = dimensions.size() == 1 ? element_size : stride;
    item.begin += offset * unit;
    if (dimensions.size() == 1 && stride == element_size) {
        item.size = count * element_size;
        return update_range(item);
    }
    item.size = element_size;
    for (uint64_t i = 0; i < count; ++i, item.begin += stride) {
        dimensions.size() == 1 ? update_range(item) : update_strided(item, dimensions.subspan(1), element_size);
    }
}

void TargetConstruct::update() {
    observe(ConstructKind::kUpdate);
    const MutexLock lock(runtime_.mutex);
    for (MapItem item : items_) {
        if (!item.maps()) continue;
        const std::span dimensions = dimensions_of(item);
        if (dimensions.empty()) {
            update_range(item);
            continue;
        }
        // The last dimension stands for the bytes of one element.
        item.begin = base_of(item);
        update_strided(item, dimensions.first(dimensions.size() - 1),
                       dimensions.back().count * dimensions.back().stride);
    }
    queue_->finish();
}

}  // namespace softdpu::openmp
