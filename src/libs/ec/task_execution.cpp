// SPDX-License-Identifier: Apache-2.0
// Runs a valid task's plan over its operands.
#include <algorithm>
#include <utility>

#include "libs/ec/ec.hpp"
#include "runtime/core/memory/copy.hpp"

namespace softdpu::ec {
namespace {

/// For less than this, handing a part to another thread costs as much as doing it.
constexpr size_t kMinPartBytes = 256 << 10;
constexpr size_t kMinPartLength = 4096;
constexpr size_t kPageSize = 4096;

/// Returns the slot after the last that it filled.
uint8_t** point_to_blocks(uint8_t** slot, size_t count, uint8_t* first, size_t stride) {
    for (; count > 0; --count, first += stride) {
        *slot++ = first;
        asm("" : "+r"(slot));  // Vectorised, this loop takes longer for a few blocks than a short task does.
    }
    return slot;
}

}  // namespace

uint32_t EcTask::parts(uint32_t threads) const {
    const size_t worthwhile =
        std::min((inputs() + outputs()) * block_size_ / kMinPartBytes, block_size_ / kMinPartLength);
    return static_cast<uint32_t>(std::clamp<size_t>(worthwhile, 1, threads));
}

/// How far the blocks of the next task in the queue lie from this one's, or 0 if there is none of the same layout.
inline ptrdiff_t EcTask::distance_to_next_source() const {
    const auto* next = static_cast<const EcTask*>(context().tasks().next_pending());
    if (next == nullptr || next->flat_source_ == nullptr || next->block_size_ != block_size_) return 0;
    return reinterpret_cast<intptr_t>(next->flat_source_) - reinterpret_cast<intptr_t>(flat_source_);
}

Status EcTask::execute(uint32_t part, uint32_t parts) {
    const size_t units = block_size_ / kBlockUnit;
    const size_t begin = parts == 1 ? 0 : units * part / parts * kBlockUnit;
    const size_t end = parts == 1 ? block_size_ : units * (part + 1) / parts * kBlockUnit;
    return static_cast<Ec&>(context()).with_task_memory(
        [&](TaskMemory& memory) { return execute_part(begin, end, memory); });
}

[[gnu::always_inline]] inline Status EcTask::execute_part(size_t begin, size_t end, TaskMemory& memory) const {
    if (flat_source_ == nullptr) [[unlikely]] {
        if (source_imported_ || destination_imported_) return execute_staged(begin, end, memory);
        execute_lists(begin, end, memory.workspace);
        return DOCA_SUCCESS;
    }
    uint8_t** slot = point_to_blocks(memory.workspace.slots, inputs(), flat_source_ + begin, block_size_);
    point_to_blocks(slot, outputs(), destination->tail() + begin, block_size_);
    run_plan(*plan_, memory.workspace, end - begin, distance_to_next_source());
    return DOCA_SUCCESS;
}

/// Keeps a cursor in each block, and multiplies the longest run that is contiguous in all of them.
[[gnu::noinline]] void EcTask::execute_lists(size_t begin, size_t end, Workspace& workspace) const {
    BufReader readers[kMaxBlocks];
    BufWriter writers[kFieldSize];
    const auto spread = [this](auto* cursors, size_t count, auto cursor) {
        for (size_t i = 0; i < count; ++i, cursor.advance(block_size_)) cursors[i] = cursor;
    };
    spread(readers, inputs(), BufReader(*source, begin));
    spread(writers, outputs(), BufWriter(*destination, begin));

    for (size_t run = 0; begin < end; begin += run) {
        const size_t done = std::exchange(run, end - begin);
        const auto gather = [&](auto* cursors, size_t count, auto* addresses) {
            for (size_t i = 0; i < count; ++i) {
                cursors[i].advance(done);
                addresses[i] = const_cast<uint8_t*>(cursors[i].address());
                run = std::min(run, cursors[i].contiguous());
            }
        };
        gather(readers, inputs(), workspace.slots);
        gather(writers, outputs(), workspace.slots + inputs());
        if (run == 0) return;  // The program shortened a list under an engine thread.
        run_plan(*plan_, workspace, run);
    }
}

/// Fetches a strip of every input, multiplies, and sends the outputs' strips. A single local buffer needs no
/// staging.
[[gnu::noinline]] Status EcTask::execute_staged(size_t begin, size_t end, TaskMemory& memory) const {
    const size_t staged_inputs = source_imported_ || source->next() != nullptr ? inputs() : 0;
    const size_t staged_outputs = destination_imported_ || destination->next() != nullptr ? outputs() : 0;
    const size_t room = sizeof(memory.staging) / (staged_inputs + staged_outputs);
    // The kernel pays for each page that a strip touches.
    const size_t unit = room >= kPageSize ? kPageSize : kBlockUnit;
    const size_t widest = room >= end - begin ? end - begin : room / unit * unit;

    uint8_t** const slots = memory.workspace.slots;
    for (size_t width = 0; begin < end; begin += width) {
        width = std::min(widest, end - begin);
        uint8_t* const fetched = memory.staging;
        uint8_t* const made = fetched + staged_inputs * width;
        staged_inputs > 0 ? point_to_blocks(slots, inputs(), fetched, width)
                          : point_to_blocks(slots, inputs(), source->data() + begin, block_size_);
        staged_outputs > 0 ? point_to_blocks(slots + inputs(), outputs(), made, width)
                           : point_to_blocks(slots + inputs(), outputs(), destination->tail() + begin, block_size_);
        SOFTDPU_TRY(read_strips(BufReader(*source, begin), fetched, {staged_inputs, width, block_size_}));
        run_plan(*plan_, memory.workspace, width);
        SOFTDPU_TRY(write_strips(BufWriter(*destination, begin), made, {staged_outputs, width, block_size_}));
    }
    return DOCA_SUCCESS;
}

}  // namespace softdpu::ec
