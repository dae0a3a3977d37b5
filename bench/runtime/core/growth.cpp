// SPDX-License-Identifier: Apache-2.0
// Whether an operation costs more when there are many objects.
#include <doca_buf_pool.h>
#include <sys/mman.h>

#include <random>

#include "rig.hpp"

namespace softdpu::bench {
namespace {

template <class Work>
double seconds_of(Work&& work) {
    const double start = seconds_now();
    work();
    return seconds_now() - start;
}

template <class Make>
auto make_many(size_t count, Make&& make) {
    std::vector<decltype(make())> made(count);
    std::ranges::generate(made, make);
    return made;
}

/// For a rig with two spare buffers. A map's first tasks ask the kernel about its pages, which would weigh only on few.
void warm_up(Rig& rig) { rig.copier()(1000); }

enum class ListCall : uint8_t { kChainTail, kChain, kDuplicate, kUnchainLast, kUnchainFirst };

template <ListCall kCall>
double list_calls(size_t count) {
    Rig rig(2 * count);
    const auto bufs = make_many(count, [&] { return rig.buffer(0, 1); });
    const double chained = seconds_of([&] {
        for (size_t i = 1; i < count; ++i) {
            ok(kCall == ListCall::kChain ? doca_buf_chain_list(bufs[0], bufs[i])
                                         : doca_buf_chain_list_tail(bufs[0], bufs[i - 1], bufs[i]));
        }
    });
    const bool cuts = kCall == ListCall::kUnchainLast || kCall == ListCall::kUnchainFirst;
    doca_buf* copy = nullptr;
    const double then = seconds_of([&] {
        if (kCall == ListCall::kDuplicate) ok(doca_buf_inventory_buf_dup(rig.inventory, bufs[0], &copy));
        for (size_t i = 1; cuts && i < count; ++i) {
            ok(kCall == ListCall::kUnchainLast ? doca_buf_unchain_list(bufs[0], bufs[count - i])
                                               : doca_buf_unchain_list(bufs[i - 1], bufs[i]));
        }
    });
    if (copy != nullptr) ok(doca_buf_dec_refcount(copy, nullptr));
    for (size_t i = 0; i < (cuts ? count : 1); ++i) ok(doca_buf_dec_refcount(bufs[i], nullptr));
    return cuts || copy != nullptr ? then : chained;
}

double inventory_buffers(size_t count) {
    Rig rig(1);
    return seconds_of([&] {
        const auto take = [&] { return ok(doca_buf_inventory_expand(rig.inventory, 1)), rig.buffer(0, 1); };
        for (doca_buf* buf : make_many(count, take)) ok(doca_buf_dec_refcount(buf, nullptr));
    });
}

double pool_buffers(size_t count) {
    std::vector<uint8_t> memory(count * Rig::kCopySize);
    Rig rig;
    const doca_mmap* mmap = rig.map(memory);
    return seconds_of([&] {
        doca_buf_pool* pool = nullptr;
        ok(doca_buf_pool_create(count, Rig::kCopySize, mmap, &pool));
        ok(doca_buf_pool_start(pool));
        const auto take = [&] {
            doca_buf* buf = nullptr;
            return ok(doca_buf_pool_buf_alloc(pool, &buf)), buf;
        };
        for (doca_buf* buf : make_many(count, take)) ok(doca_buf_dec_refcount(buf, nullptr));
        ok(doca_buf_pool_destroy(pool));
    });
}

/// With `kApart`, each map has a mapping of its own.
template <bool kApart>
double mmaps(size_t count) {
    constexpr size_t kPage = 64 << 10;  // The largest that Linux has.
    const size_t length = 2 * count * kPage;
    void* pages = ::mmap(nullptr, length, kApart ? PROT_NONE : PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED) throw std::runtime_error("out of address space");
    const auto page = [&](size_t i) { return static_cast<uint8_t*>(pages) + 2 * i * kPage; };
    for (size_t i = 0; kApart && i < count; ++i) ::mprotect(page(i), kPage, PROT_READ | PROT_WRITE);
    Rig rig;
    const double seconds = seconds_of([&] {
        for (size_t i = 0; i < count; ++i) rig.map({page(i), Rig::kCopySize});
        rig.clean_up();
    });
    ::munmap(pages, length);
    return seconds;
}

double contexts(size_t count) {
    Rig rig;
    return seconds_of([&] {
        for (size_t i = 0; i < count; ++i) rig.dma(1);
        rig.clean_up();
    });
}

double context_turns(size_t count) {
    Rig rig(2 * count + 2);
    warm_up(rig);
    const auto tasks = make_many(count, [&] { return doca_dma_task_memcpy_as_task(rig.copy_task(rig.dma(1))); });
    rig.drain();
    return seconds_of([&] {
        for (doca_task* task : tasks) {
            ok(doca_task_submit(task));
            for (size_t in_flight = 1; in_flight > 0; doca_pe_progress(rig.engine))
                ok(doca_pe_get_num_inflight_tasks(rig.engine, &in_flight));
        }
    });
}

/// Each task appends to a destination that has data, while the reports of those before it are held back.
double held_reports(size_t count) {
    Rig rig(2 * count + 2);
    warm_up(rig);
    doca_dma* dma = rig.dma(static_cast<uint32_t>(count));
    const auto tasks = make_many(count, [&] { return doca_dma_task_memcpy_as_task(rig.copy_task(dma, 1)); });
    return seconds_of([&] {
        for (doca_task* task : tasks) {
            const uint32_t later = task != tasks.back() ? DOCA_TASK_SUBMIT_FLAG_OPTIMIZE_REPORTS : 0;
            ok(doca_task_submit_ex(task, DOCA_TASK_SUBMIT_FLAG_FLUSH | later));
            rig.drain();
        }
    });
}

double waits(size_t count) {
    Rig rig;
    doca_sync_event* event = rig.sync_event(static_cast<uint32_t>(count));
    return seconds_of([&] {
        for (size_t i = 1; i <= count; ++i) Rig::wait_for(event, i);
        for (size_t i = 1; i <= count; ++i) {
            ok(doca_sync_event_update_set(event, i));
            rig.drain();
        }
    });
}

enum class EdgeOrder : uint8_t { kForwards, kBackwards, kShuffled };

/// Each node depends on the one before it, and on one of the eight before that.
template <bool kShuffledNodes, EdgeOrder kOrder>
double edges(size_t count) {
    std::mt19937 random(1);
    Rig rig;
    doca_graph* graph = rig.graph();
    auto nodes = make_many(count, [&] {
        doca_graph_node* node = nullptr;
        return ok(doca_graph_node_create_from_user(graph, [](void*) { return DOCA_SUCCESS; }, &node)), node;
    });
    if (kShuffledNodes) std::ranges::shuffle(nodes, random);
    std::vector<std::pair<doca_graph_node*, doca_graph_node*>> pairs;
    for (size_t i = 1; i < count; ++i) {
        pairs.emplace_back(nodes[i - 1], nodes[i]);
        if (i > 8) pairs.emplace_back(nodes[i - 2 - random() % 8], nodes[i]);
    }
    if (kOrder == EdgeOrder::kBackwards) std::ranges::reverse(pairs);
    if (kOrder == EdgeOrder::kShuffled) std::ranges::shuffle(pairs, random);
    return seconds_of([&] {
        for (const auto& [before, after] : pairs) ok(doca_graph_add_dependency(graph, before, after));
    });
}

double instances(size_t count) {
    Rig rig(2 * count + 2);
    warm_up(rig);
    doca_dma* dma = rig.dma(static_cast<uint32_t>(count));
    const auto tasks = make_many(count, [&] { return doca_dma_task_memcpy_as_task(rig.copy_task(dma)); });
    doca_graph* graph = rig.graph(static_cast<uint32_t>(count));
    doca_graph_node* node = nullptr;
    ok(doca_graph_node_create_from_ctx(graph, doca_dma_as_ctx(dma), &node));
    ok(doca_graph_start(graph));
    return seconds_of([&] {
        std::vector<doca_graph_instance*> made(count);
        for (size_t i = 0; i < count; ++i) {
            ok(doca_graph_instance_create(graph, &made[i]));
            ok(doca_graph_instance_set_ctx_node_data(made[i], node, tasks[i]));
            ok(doca_graph_instance_submit(made[i]));
        }
        rig.drain();
        for (doca_graph_instance* instance : made) ok(doca_graph_instance_destroy(instance));
    });
}

struct GrowthCase {
    const char* name;
    double (*seconds)(size_t count);  ///< For that many objects, without the set-up.
};

constexpr GrowthCase kGrowthCases[] = {
    {"doca_buf_chain_list_tail", list_calls<ListCall::kChainTail>},
    {"doca_buf_chain_list", list_calls<ListCall::kChain>},
    {"doca_buf_inventory_buf_dup", list_calls<ListCall::kDuplicate>},
    {"doca_buf_unchain_list, the last", list_calls<ListCall::kUnchainLast>},
    {"doca_buf_unchain_list, the first", list_calls<ListCall::kUnchainFirst>},
    {"inventory: expand, get, release", inventory_buffers},
    {"pool: create, alloc, release", pool_buffers},
    {"mmap's life, in one mapping", mmaps<false>},
    {"mmap's life, in its own mapping", mmaps<true>},
    {"context's life", contexts},
    {"a task in each context in turn", context_turns},
    {"task with its report held back", held_reports},
    {"sync event wait and update", waits},
    {"graph node's edges, forwards", edges<false, EdgeOrder::kForwards>},
    {"graph node's edges, in any order", edges<false, EdgeOrder::kShuffled>},
    {"backwards, nodes made in any order", edges<true, EdgeOrder::kBackwards>},
    {"edges and nodes in any order", edges<true, EdgeOrder::kShuffled>},
    {"graph instance's life", instances},
};

}  // namespace

void show_growth(int rounds) {
    constexpr size_t kFew = 100;
    constexpr size_t kMany = 10'000;
    fmt::print("\nns for each object, among few and among many; the ratio is 100 where the work is quadratic\n");
    fmt::print("{:<36}{:>10}{:>10}{:>8}\n", "work", kFew, kMany, "ratio");
    for (const GrowthCase& growth : kGrowthCases) {
        // The quickest run counts, since only the long ones are likely to lose the CPU midway.
        const auto each = [&](size_t count, int runs) {
            return std::ranges::min(make_many(runs, [&] { return growth.seconds(count); })) /
                   static_cast<double>(count);
        };
        const double few = each(kFew, rounds);
        const double many = each(kMany, (rounds + 1) / 2);
        fmt::print("{:<36}{:>10.1f}{:>10.1f}{:>8.2f}\n", growth.name, few * 1e9, many * 1e9, many / few);
    }
}

}  // namespace softdpu::bench
