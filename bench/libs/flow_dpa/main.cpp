// SPDX-License-Identifier: Apache-2.0
// Races the workers of doca_flow_dpa_perf against rte_hash_add_key. docs/performance.md has the method and the figures.
#include <rte_hash.h>
#include <rte_hash_crc.h>
#include <rte_malloc.h>

#include <CLI/CLI.hpp>

#include "libs/flow/peer.hpp"
#include "tools/flow_dpa_perf/table_check.hpp"
#include "tools/flow_dpa_perf/workers.hpp"

namespace softdpu::bench {
namespace {

using namespace dpa_perf;

constexpr size_t kManyKeys = 1'000'000;

/// Fills an empty rte_hash again and again. Making and emptying it are not timed.
class KeyAdder {
public:
    explicit KeyAdder(size_t count) : keys_(random_tuples(count)), table_(nullptr, rte_hash_free) {
        static int tables = 0;
        const std::string name = fmt::format("keys{}", tables++);
        rte_hash_parameters parameters{};
        parameters.name = name.c_str();
        parameters.entries = static_cast<uint32_t>(count * 5 / 4);  // A cuckoo table cannot be filled.
        parameters.key_len = sizeof(Tuple);
        parameters.hash_func = rte_hash_crc;
        parameters.socket_id = rte_malloc_heap_get_socket("bench");  // The huge pages of start_dpdk.
        table_.reset(rte_hash_create(&parameters));
        if (!table_) throw std::runtime_error("rte_hash_create failed");
    }

    /// Keys a second, over about a million.
    double rate() {
        double seconds = 0;
        size_t added = 0;
        for (; added < kManyKeys; added += keys_.size()) {
            rte_hash_reset(table_.get());
            int32_t worst = 0;
            const double start = seconds_now();
            for (const Tuple& key : keys_) worst |= rte_hash_add_key(table_.get(), &key);
            seconds += seconds_now() - start;
            if (worst < 0) throw std::runtime_error("rte_hash_add_key failed");
        }
        return static_cast<double>(added) / seconds;
    }

private:
    std::vector<Tuple> keys_;
    std::unique_ptr<rte_hash, void (*)(rte_hash*)> table_;
};

double rate_of(DpaWorkers& workers) {
    const Iteration iteration = workers.iterate();
    return static_cast<double>(iteration.operations) / iteration.seconds;
}

/// One worker, idle and under traffic, in turns with both peers. Ratios are medians of those within a round.
void race_one_worker(const FlowPorts& ports, const Workload& workload, KeyAdder& many, int rounds) {
    const Pipeline pipeline(ports, workload);
    DpaWorkers workers(pipeline);
    KeyAdder equal(workload.entries_per_worker());
    enum : uint8_t { kIdle, kEqual, kMany, kOverEqual, kOverMany, kLoaded, kOverIdle, kPackets, kColumns };
    std::vector<double> columns[kColumns];
    rate_of(workers);
    equal.rate();
    for (int round = 0; round < rounds; ++round) {
        double row[kColumns];
        row[kEqual] = equal.rate() / 1e6;
        row[kMany] = many.rate() / 1e6;
        row[kIdle] = rate_of(workers) / 1e6;
        const TrafficGenerator load(ports);
        const double start = seconds_now();
        const uint64_t before = load.packets();
        row[kLoaded] = rate_of(workers) / 1e6;
        row[kPackets] = static_cast<double>(load.packets() - before) / (seconds_now() - start) / 1e6;
        row[kOverEqual] = row[kIdle] / row[kEqual];
        row[kOverMany] = row[kIdle] / row[kMany];
        row[kOverIdle] = row[kLoaded] / row[kIdle];
        for (size_t i = 0; i < kColumns; ++i) columns[i].push_back(row[i]);
    }
    check_tables(pipeline, workers.visits(), nullptr);

    std::string name;
    for (const Parameter& parameter : parameters()) {
        if (parameter.name == "operation" || parameter.name.ends_with("-policy"))
            name += parameter.text(workload) + " ";
    }
    fmt::print("{:<36}{:>8}", name, workload.entries_per_worker());
    for (const std::vector<double>& column : columns) fmt::print("{:>10.2f}", median(column));
    fmt::print("\n");
    std::fflush(stdout);
}

double median_rate(const FlowPorts& ports, const Workload& workload, int rounds) {
    const Pipeline pipeline(ports, workload);
    DpaWorkers workers(pipeline);
    rate_of(workers);
    std::vector<double> rates(rounds);
    for (double& rate : rates) rate = rate_of(workers);
    check_tables(pipeline, workers.visits(), nullptr);
    return median(rates);
}

Workload scaled(Workload workload, uint32_t scale) {
    workload.table_size *= scale;
    return workload;
}

void run(uint32_t operations, int rounds) {
    unsetenv("SOFTDPU_PORTS");
    start_dpdk(size_t{128} << 20);
    const Devices devices("mlx5_0", "mlx5_1");
    const FlowPorts ports(devices);
    KeyAdder many(kManyKeys);
    many.rate();
    Workload usual;
    usual.num_operations = operations;

    fmt::print("Flow DPA on {}, {} CPUs. Rates are in millions a second.\n", cpu_name(),
               std::thread::hardware_concurrency());
    constexpr auto kHeading = "{:<36}{:>8}{:>10}{:>10}{:>10}{:>10}{:>10}{:>10}{:>10}{:>10}\n";
    fmt::print(kHeading, "", "", "", "rte_hash,", "rte_hash,", "ratio,", "ratio,", "under", "ratio", "");
    fmt::print(kHeading, "one worker", "entries", "idle", "as many", "1M keys", "as many", "1M keys", "traffic",
               "to idle", "packets");
    for (const EntryOperation operation : {EntryOperation::kUpdate, EntryOperation::kDisableEnable}) {
        for (const PipelinePolicy policy : {PipelinePolicy::kEntries, PipelinePolicy::kResources}) {
            for (const WorkPolicy order : {WorkPolicy::kSequential, WorkPolicy::kRandom}) {
                Workload workload = usual;
                workload.operation = operation;
                workload.pipeline_policy = policy;
                workload.work_policy = order;
                for (const uint32_t scale : {1, 10}) race_one_worker(ports, scaled(workload, scale), many, rounds);
            }
        }
    }

    fmt::print("\n{:<10}{:>16}{:>16}\n", "workers", "default tables", "ten times");
    for (usual.num_workers = 1; usual.num_workers <= 8; ++usual.num_workers) {
        fmt::print("{:<10}{:>16.2f}", usual.num_workers, median_rate(ports, usual, rounds) / 1e6);
        fmt::print("{:>16.2f}\n", median_rate(ports, scaled(usual, 10), rounds) / 1e6);
        std::fflush(stdout);
    }
}

}  // namespace
}  // namespace softdpu::bench

int main(int argc, char** argv) try {
    uint32_t operations = 2'000'000;
    int rounds = 7;
    CLI::App app("Races DPA workers against rte_hash_add_key, idle and under traffic.");
    app.option_defaults()->always_capture_default();
    app.add_option("--operations", operations, "Of each worker, in a round")->check(CLI::Range(1000, 1'000'000'000));
    app.add_option("--rounds", rounds, "The figures are medians of so many")->check(CLI::Range(1, 1000));
    CLI11_PARSE(app, argc, argv);
    softdpu::bench::run(operations, rounds);
    return 0;
} catch (const std::exception& error) {
    std::fprintf(stderr, "softdpu_bench_flow_dpa: %s\n", error.what());
    return 1;
}
