// SPDX-License-Identifier: Apache-2.0
#pragma once

#include <doca_buf.h>
#include <doca_pe.h>

#include <deque>

#include "measure.hpp"

namespace softdpu::bench {

/// Keeps a set of tasks in flight: each one's callback submits it again.
class Window {
public:
    explicit Window(doca_pe* engine) : engine_(engine) {}
    Window(const Window&) = delete;
    Window& operator=(const Window&) = delete;

    /// The callback for any type of task. It ignores a task that is in no window.
    template <class Task>
    static void callback(Task* /*task*/, doca_data data, doca_data /*context*/) {
        if (const auto* slot = static_cast<Slot*>(data.ptr)) slot->window->on_end(*slot);
    }

    void add(doca_task* task, doca_buf* destination) {
        doca_task_set_user_data(task, {.ptr = &slots_.emplace_back(Slot{this, task, destination})});
    }

    /// Runs each task about `turns` times.
    void run(size_t turns) {
        to_submit_ = turns * slots_.size();
        for (const Slot& slot : slots_) submit(slot);
        while (in_flight_ > 0) doca_pe_progress(engine_);
    }

private:
    struct Slot {
        Window* window;
        doca_task* task;
        doca_buf* destination;
    };

    void submit(const Slot& slot) {
        --to_submit_;
        ++in_flight_;
        if (slot.destination != nullptr) ok(doca_buf_reset_data_len(slot.destination));
        ok(doca_task_submit(slot.task));
    }

    void on_end(const Slot& slot) {
        --in_flight_;
        ok(doca_task_get_status(slot.task));
        if (to_submit_ > 0) submit(slot);
    }

    doca_pe* engine_;
    std::deque<Slot> slots_;
    size_t to_submit_ = 0;
    size_t in_flight_ = 0;
};

/// The copies of a window: `depth` of `size` bytes, which begin `stride` bytes apart in both maps.
struct Shape {
    size_t size;
    size_t depth = 1;
    /// By default whole pages lie between the copies, so that none can be merged with another.
    size_t stride = size + 8192;
};

}  // namespace softdpu::bench
