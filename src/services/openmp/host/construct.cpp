// SPDX-License-Identifier: Apache-2.0
#include "services/openmp/host/construct.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "services/openmp/host/red_zones.hpp"
#include "services/openmp/host/update.hpp"

namespace softdpu::openmp {
namespace {

void* host_pointer(uintptr_t address) { return reinterpret_cast<void*>(address); }

uintptr_t base_of(const Item& item) { return item.is(kPointerAndObject) ? pointer_at(item.base) : item.base; }

bool is_captured_by_lambda(const Item& item) {
    constexpr uint64_t kMarks = kPointerAndObject | kLiteral | kImplicit;
    return (item.type & kMarks) == kMarks && item.is_member();
}

[[noreturn]] void refuse_growth(const Item& item, const Mapping& mapping) {
    throw Failure(
        fmt::format("an item ({}) is only partly inside the {} bytes mapped at {:#x}; a mapping cannot grow, "
                    "so map the whole range first",
                    item.describe(), mapping.end - mapping.begin, mapping.begin));
}

}  // namespace

Construct::Construct(Runtime& runtime, const SourceLocation* place, const MapList& list, std::vector<Item> items)
    : runtime_(runtime), place_(place), list_(list), items_(std::move(items)), lane_(runtime.session()) {}

Mapping* Construct::find(uintptr_t begin, size_t size) {
    Mapping* mapping = size == 0 ? runtime_.mappings.match(begin) : runtime_.mappings.find(begin, size);
    if (mapping != nullptr && mapping->filling_kernel != 0 && mapping->filling_lane != lane_->index) {
        lane_->send({Command::kAwait, mapping->filling_lane, mapping->filling_kernel});
    }
    return mapping;
}

Mapping* Construct::find_for(const Item& item) {
    Mapping* mapping = find(item.begin, item.size);
    const bool whole = mapping != nullptr && (item.size == 0 || mapping->contains(item.begin, item.size));
    if (item.is(kPresent) && !whole && (mapping == nullptr || !item.is(kImplicit))) {
        throw Failure(fmt::format("a `present` item ({}) is not mapped; map it first", item.describe()));
    }
    if (mapping != nullptr && !whole && item.begin + item.size > mapping->end &&
        runtime_.mappings.find(mapping->end, item.begin + item.size - mapping->end) != nullptr) {
        throw Failure(
            fmt::format("an item ({}) spans parts that were mapped apart, which lie apart on the device; name one "
                        "part, or map them "
                        "as one",
                        item.describe()));
    }
    return mapping;
}

/// The copy is as aligned as the original, which matters when that is a member of something larger.
DeviceHeap::Block Construct::allocate(const Item& item, uint64_t& address, size_t red_zone) {
    const size_t lead = red_zone + item.begin % 64;
    const DeviceHeap::Block block = runtime_.heap.allocate(*lane_, lead + item.size + red_zone);
    if (block.address == 0) throw Failure(fmt::format("the device has no memory for an item ({})", item.describe()));
    address = block.address + lead;
    return block;
}

void Construct::copy_to_device(const Mapping& mapping, uintptr_t begin, size_t size) {
    mapping.each_run(begin, size, [&](uintptr_t at, size_t length) {
        lane_->write(mapping.translate(at), host_pointer(at), length);
    });
}

void Construct::copy_to_host(const Mapping& mapping, uintptr_t begin, size_t size) {
    mapping.each_run(begin, size, [&](uintptr_t at, size_t length) {
        const auto early = std::ranges::lower_bound(prefetched_, at, {}, &Prefetched::host);
        if (early != prefetched_.end() && early->host == at && early->size == length) {
            std::memcpy(host_pointer(at), &prefetched_bytes_[early->offset], length);
        } else {
            lane_->read(host_pointer(at), mapping.translate(at), length);
        }
    });
}

Mapping& Construct::create(const Item& item) {
    if (constexpr uintptr_t kFirstPage = 4096; item.begin < kFirstPage) {
        throw Failure(fmt::format("an item ({}) is behind a null pointer", item.describe()));
    }
    Mapping made{item.begin, item.begin + item.size};
    made.red_zone = red_zone_size(item.size);
    made.block = allocate(item, made.device, made.red_zone);
    if (made.red_zone != 0) paint_red_zones(*lane_, made);
    made.made_in = step_;
    return runtime_.mappings.add(made);
}

/// The items inside the span count it. One that has only pointers is counted by the kernel's pointer to the struct.
void Construct::reserve(const Span& span) {
    const Item& range = span.range;
    if (const Mapping* found = find(range.begin, range.size)) {
        if (!span.has_pointers && !found->contains(range.begin, range.size)) refuse_growth(range, *found);
    } else if (span.has_members || (range.base != 0 && runtime_.mappings.match(range.base) == nullptr)) {
        runtime_.mappings.add_base(create(range), base_of(range));
    }
}

void Construct::map(const Item& item) {
    Mapping* mapping = find_for(item);
    if (item.size == 0 && mapping == nullptr) return;
    if (mapping == nullptr) mapping = &create(item);
    if (item.size != 0 && !mapping->contains(item.begin, item.size) && !item.is(kImplicit))
        refuse_growth(item, *mapping);
    if (item.size != 0) runtime_.mappings.add_base(*mapping, base_of(item));
    if (mapping->counted_in != step_) ++(item.is(kHold) ? mapping->holds : mapping->references);
    mapping->counted_in = step_;
    if (launches_ && mapping->made_in == step_) {
        mapping->filling_lane = lane_->index;
        mapping->filling_kernel = lane_->kernels_launched + 1;
    }
    if (item.is(kTo) && (mapping->made_in == step_ || item.is(kAlways)))
        copy_to_device(*mapping, item.begin, item.size);
}

void Construct::attach(const Item& item) {
    Mapping* holder = find(item.base, sizeof(void*));
    const Mapping* target = find(item.begin, item.is(kAttach) ? 0 : item.size);
    if (holder == nullptr || !holder->contains(item.base, sizeof(void*))) {
        if (!launches_ || !item.is(kAttach) || target == nullptr || !needs_pointer(items_, item)) return;
        throw Failure(
            fmt::format("the region cannot reach '{}', since a pointer on the way to it is not mapped; clang 22 does "
                        "not do that by itself, so map what holds the pointer too",
                        location_field(item.name, 0)));
    }
    if (target == nullptr) {
        if (holder->made_in == step_) copy_to_device(*holder, item.base, sizeof(void*));
        return;
    }
    if (item.is(kAttach) && !item.is(kAlways) && holder->made_in != step_ && target->made_in != step_) return;
    const uint64_t value = target->translate(pointer_at(item.base));
    const auto [entry, is_new] = holder->attached.try_emplace(item.base, value);
    if (!is_new && std::exchange(entry->second, value) == value) return;
    changed_older_mapping_ |= holder->made_in != step_;
    lane_->write(holder->translate(item.base), &value, sizeof(value));
}

void Construct::map_all() {
    step_ = ++runtime_.steps;
    // A whole goes before its parts, whatever the order of the clauses.
    std::vector<const Item*> order;
    order.reserve(items_.size());
    for (const Item& item : items_) {
        if (item.maps()) order.push_back(&item);
    }
    std::ranges::sort(order, [](const Item* a, const Item* b) {
        return std::tuple(a->size == 0, b->size, a) < std::tuple(b->size == 0, a->size, b);
    });
    const std::vector<Span> spans = missing_spans(items_);
    auto span = spans.begin();
    for (const Item* item : order) {
        for (; span != spans.end() && span->range.size > item->size; ++span) reserve(*span);
        map(*item);
    }
    for (const Item& item : items_) {
        if (item.is(kPointerAndObject | kAttach) && !item.is(kLiteral | kPrivate)) attach(item);
    }
}

/// A pointer to nothing that is mapped keeps its value.
uint64_t Construct::device_base(const Item& item) {
    const uintptr_t base = base_of(item);
    const Mapping* mapping = find(item.begin, item.size);
    return mapping != nullptr ? mapping->translate(base) : base;
}

void Construct::enter_data() {
    const MutexLock lock(runtime_.mutex);
    map_all();
    for (const Item& item : items_) {
        if (item.is(kReturnAddress) && item.position >= 0) list_.bases[item.position] = host_pointer(device_base(item));
    }
    lane_->finish();
}

/// In the order of the device's addresses, since a long overrun damages what follows too.
void Construct::check_overruns() {
    std::map<uint64_t, std::pair<const Mapping*, const Item*>> watched;
    for (const Item& item : items_) {
        const Mapping* mapping = item.maps() ? find(item.begin, item.size) : nullptr;
        if (mapping != nullptr && mapping->red_zone != 0) watched.try_emplace(mapping->device, mapping, &item);
    }
    for (const auto& [address, what] : watched) inspect_red_zones(*lane_, *what.first, *what.second, place_);
}

void Construct::unmap_all() {
    if (red_zone_size(0) != 0) check_overruns();
    step_ = ++runtime_.steps;
    std::vector<Mapping*> counted;
    for (const Item& item : items_) {
        Mapping* mapping = item.maps() ? find_for(item) : nullptr;
        if (mapping == nullptr) continue;
        uint64_t& count = item.is(kHold) ? mapping->holds : mapping->references;
        if (mapping->counted_in != step_) {
            // What was read early is good only if no other thread has had the mapping since.
            if (mapping->made_in == entry_step_ && mapping->counted_in != entry_step_) prefetched_.clear();
            mapping->counted_in = step_;
            counted.push_back(mapping);
            count -= count > 0 ? 1 : 0;
        }
        if (item.is(kDelete)) count = 0;
    }
    for (const Item& item : items_) {
        const Mapping* mapping =
            item.maps() && item.is(kFrom) ? runtime_.mappings.find(item.begin, item.size) : nullptr;
        if (mapping != nullptr && (mapping->unused() || item.is(kAlways)))
            copy_to_host(*mapping, item.begin, item.size);
    }
    // The mutex is held until the lane has finished, so nobody reuses a block before then.
    for (const Mapping* mapping : counted) {
        if (!mapping->unused()) continue;
        runtime_.heap.release(*lane_, mapping->block);
        runtime_.mappings.remove(*mapping);
    }
    for (const DeviceHeap::Block& block : private_copies_) runtime_.heap.release(*lane_, block);
    lane_->finish();
}

void Construct::exit_data() {
    const MutexLock lock(runtime_.mutex);
    unmap_all();
}

std::vector<uint64_t> Construct::make_arguments(bool has_leading_argument) {
    std::vector<uint64_t> words(has_leading_argument ? 1 : 0);
    uint64_t last_shift = 0;  // From the host's addresses to the device's, in the latest parameter.
    for (const Item& item : items_) {
        if (item.position < 0) continue;
        if (is_captured_by_lambda(item)) {
            const Mapping* variable = find(item.begin, item.size);
            const uint64_t value = variable != nullptr ? variable->translate(item.begin) : 0;
            Mapping* lambda = find(item.base, sizeof(value));
            if (variable != nullptr) lane_->write(item.base + last_shift, &value, sizeof(value));
            if (variable != nullptr && lambda != nullptr) lambda->attached[item.base] = value;
        }
        if (!item.is(kParameter)) continue;
        uint64_t address = 0;
        if (item.is(kLiteral)) {
            words.push_back(item.base);
        } else if (item.is(kPrivate)) {
            private_copies_.push_back(allocate(item, address));
            if (item.is(kTo)) lane_->write(address, host_pointer(item.begin), item.size);
            words.push_back(address - (item.begin - item.base));
        } else {
            words.push_back(device_base(item));
        }
        last_shift = words.back() - item.base;
    }
    return words;
}

void Construct::prefetch() {
    size_t total = 0;

    for (const Item& item : items_) {
        const Mapping* mapping =
            item.maps() && item.is(kFrom) ? runtime_.mappings.find(item.begin, item.size) : nullptr;
        if (mapping == nullptr || mapping->made_in != step_ || item.size > kInlineLimit || total > 16 * kInlineLimit)
            continue;
        mapping->each_run(item.begin, item.size, [&](uintptr_t at, size_t length) {
            prefetched_.push_back({at, length, std::exchange(total, total + length), mapping->translate(at)});
        });
    }
    prefetched_bytes_.resize(total);
}

void Construct::run(uintptr_t host_kernel, bool has_leading_argument) {
    MutexLock lock(runtime_.mutex);
    const auto found = runtime_.kernels.find(host_kernel);
    if (found == runtime_.kernels.end()) {
        throw Failure(
            "no device image has this region; compile and link every file with `softdpu cc` and the same --dpu-arch "
            "(stock clang may leave out the regions of a static library)");
    }
    const uint64_t kernel = found->second;
    launches_ = true;
    map_all();
    entry_step_ = step_;
    const std::vector<uint64_t> words = make_arguments(has_leading_argument);
    prefetch();
    // Other lanes wait only for mappings that this region made, so changes to older ones must be there first.
    if (changed_older_mapping_) lane_->finish();
    ++lane_->kernels_launched;
    lock.unlock();

    lane_->launch(kernel, words);
    for (const Prefetched& run : prefetched_) lane_->read(&prefetched_bytes_[run.offset], run.device, run.size);
    lane_->finish();
    if (items_.empty()) return;
    std::ranges::sort(prefetched_, {}, &Prefetched::host);
    lock.lock();
    unmap_all();
}

void Construct::update_range(const Item& item) {
    if (item.is(kPresent)) find_for(item);
    const uintptr_t end = item.begin + item.size;
    for (uintptr_t at = item.begin; at < end;) {
        const Mapping* mapping = find(at, end - at);
        if (mapping == nullptr) return;
        if (item.is(kTo)) copy_to_device(*mapping, at, end - at);
        if (item.is(kFrom)) copy_to_host(*mapping, at, end - at);
        at = mapping->end;
    }
}

void Construct::update_strided(Item item, std::span<const Dimension> dimensions, size_t element_size) {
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

void Construct::update() {
    const MutexLock lock(runtime_.mutex);
    for (Item item : items_) {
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
    lane_->finish();
}

}  // namespace softdpu::openmp
