// SPDX-License-Identifier: Apache-2.0
// An engine with so many sources that it stops polling the quiet ones.
#pragma once

#include <doca_graph.h>

#include <thread>

#include "support/doca.hpp"

namespace softdpu::test {

/// Adds enough idle graphs that the engine stops polling a quiet context.
inline void crowd(Bench& bench) {
    for (int i = 0; i < 20; ++i) {
        doca_graph* graph = get(doca_graph_create, bench.engine);
        bench.defer([graph] { return doca_graph_destroy(graph); });
    }
}

/// Makes progress for long enough that a context without work counts as quiet. Returns whether there was none.
inline bool progress_quietly(const Bench& bench) {
    bool worked = false;
    for (int round = 0; round < 3; ++round) {
        std::this_thread::sleep_for(std::chrono::milliseconds(round * 10));
        for (int i = 0; i < 64; ++i) worked |= doca_pe_progress(bench.engine) != 0;
    }
    return !worked;
}

}  // namespace softdpu::test
