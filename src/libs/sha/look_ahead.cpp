// SPDX-License-Identifier: Apache-2.0
// A hash task that finds others waiting behind it hashes their messages along with its own. Each of them is still
// checked, writes its digest and completes in its turn.
#include <algorithm>
#include <array>

#include "libs/sha/sha.hpp"

namespace softdpu::sha {
namespace {

/// More tasks than lanes, so that messages of similar lengths can go together.
constexpr size_t kMaxWindow = 2 * kMaxLanes;
/// Beyond this, one task for each lane is enough. The first task's callback waits for all of them.
constexpr size_t kMaxWindowBytes = 1 << 20;

std::span<const uint8_t> data_of(const Buf& buf) { return {buf.data(), buf.data_length()}; }

bool may_overwrite(const Buf& destination, std::span<const uint8_t> bytes) {
    return std::less()(destination.head(), bytes.data() + bytes.size()) &&
           std::less()(bytes.data(), destination.tail() + destination.room());
}

/// Whether a task's message can be read now, as the tasks in front of it will leave it.
bool is_ready(const Task& task, std::span<HashTask* const> earlier) {
    const Device& device = task.context().device();
    return &task.kind() == &HashTask::kKind && task.source != nullptr && task.source->is_simple_local(device, false) &&
           task.destination != nullptr && task.destination->is_simple_local(device, true) &&
           std::ranges::none_of(
               earlier, [&](const Task* other) { return may_overwrite(*other->destination, data_of(*task.source)); });
}

}  // namespace

void HashTask::look_ahead(const LaneKernel* kernels, Task* next) {
    std::array<HashTask*, kMaxWindow> window;
    size_t count = 0;
    size_t bytes = 0;
    for (Task* task = this; task != nullptr && count < (bytes < kMaxWindowBytes ? kMaxWindow : kMaxLanes) &&
                            is_ready(*task, {window.data(), count});
         task = task == this ? next : task->queue_next) {
        HashTask& joined = static_cast<HashTask&>(*task);
        joined.head_start_ = HeadStart::kDeclined;
        joined.message_ = data_of(*joined.source);
        bytes += joined.message_.size();
        window[count++] = &joined;
    }
    const std::span tasks(window.data(), count);
    const auto order = [](const HashTask* task) { return std::pair(task->algorithm, task->message_.size()); };
    if (!std::ranges::is_sorted(tasks, std::greater(), order)) std::ranges::sort(tasks, std::greater(), order);
    for (size_t done = 0; done < count;)
        done += hash_first_together(kernels[tasks[done]->algorithm], tasks.subspan(done));
}

size_t HashTask::hash_first_together(const LaneKernel& kernel, std::span<HashTask* const> tasks) {
    std::array<HashJob, kMaxLanes> jobs;
    size_t count = 0;
    for (; count < std::min<size_t>(kernel.lanes, tasks.size()) && tasks[count]->algorithm == tasks[0]->algorithm;
         ++count)
        jobs[count] = {tasks[count]->message_, tasks[count]->digest_};
    if (count < kernel.least_lanes) return count;
    if (!fills_lanes(kernel, {jobs.data(), count})) return 1;
    hash_together(kernel, {jobs.data(), count});
    for (HashTask* task : tasks.first(count)) task->head_start_ = HeadStart::kHashed;
    return count;
}

Status HashTask::execute(uint32_t /*part*/, uint32_t /*parts*/) {
    const LaneKernel* kernels = static_cast<Sha&>(context()).lane_kernels();
    if (Task* next = context().tasks().next_pending();
        next != nullptr && kernels != nullptr && head_start_ == HeadStart::kNone)
        look_ahead(kernels, next);
    // An earlier task may have appended to the source. Once pages have been patched, they may have been read as zeros.
    if (head_start_ != HeadStart::kHashed || source->next() != nullptr || source->data() != message_.data() ||
        source->data_length() != message_.size() || Registration::has_patched_pages())
        return digest_segment(true, true);
    return write_bytes(BufWriter(*destination), digest_, kAlgorithms[algorithm].digest_size);
}

}  // namespace softdpu::sha
