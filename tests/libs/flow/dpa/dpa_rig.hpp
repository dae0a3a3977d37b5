// SPDX-License-Identifier: Apache-2.0
// A Flow rig with a DPA on port 0, and hash pipes whose entries write the UDP source port.
#pragma once

#include <doca_flow_dpa_provider.h>
#include <doca_flow_dpa_provider_dev.h>
#include <softdpu/dpa.h>
#include <softdpu/flow_dpa.h>

#include <map>

#include "libs/flow/rig.hpp"

namespace softdpu::test::flow {

constexpr auto kGeneral = DOCA_FLOW_DPA_QUEUE_TYPE_GENERAL;
constexpr auto kWrites = DOCA_FLOW_DPA_QUEUE_TYPE_RESOURCES_WRITE;
constexpr auto kReads = DOCA_FLOW_DPA_QUEUE_TYPE_RESOURCES_READ;
constexpr uint32_t kAtRandom = DOCA_FLOW_PIPE_HASH_MAP_ALGORITHM_RANDOM;
constexpr uint32_t kInTurn = DOCA_FLOW_PIPE_HASH_MAP_ALGORITHM_ROUND_ROBIN;

/// Completed and failed.
using Done = std::pair<uint32_t, uint32_t>;

inline Done poll(doca_flow_dpa_addr any, doca_flow_dpa_queue_type type = kGeneral, uint32_t most = 0,
                 uint16_t queue = 0) {
    doca_flow_dpa_completion_stats stats{};
    ok(doca_flow_queue_poll_completion(any, type, queue, most, &stats));
    return {stats.num_completed, stats.num_failed};
}

class DpaRig : public Rig {
public:
    static constexpr uint32_t kQueueSize = 8;
    /// What the entry at index 0 writes at first. The others count on from there.
    static constexpr uint16_t kFirstPath = 100;
    using Configure = std::function<doca_error_t(doca_flow_pipe_cfg*)>;

    explicit DpaRig(std::initializer_list<doca_flow_dpa_queue_type> types = {kGeneral, kWrites, kReads}) {
        ok(softdpu_dpa_process_create(devices[0], &process));
        ok(doca_flow_dpa_init(process, &context));
        std::vector<doca_flow_dpa_queue_cfg> configs;
        for (const auto type : types) configs.push_back({type, kQueueSize, 2});
        if (configs.empty()) return;
        ok(doca_flow_dpa_queues_create(context, ports[0], configs.data(), static_cast<uint32_t>(configs.size())));
    }
    ~DpaRig() {
        for (auto* pipe : prepared) EXPECT_EQ(doca_flow_dpa_pipe_destroy(context, pipe), DOCA_SUCCESS);
        for (auto* own : resources) EXPECT_EQ(doca_flow_dpa_external_resource_destroy(context, own), DOCA_SUCCESS);
        EXPECT_EQ(doca_flow_dpa_destroy(context), DOCA_SUCCESS);
        EXPECT_EQ(softdpu_dpa_process_destroy(process), DOCA_SUCCESS);
    }

    static Actions write_path(uint16_t value) {
        auto actions = zeroed<Actions>();
        actions.outer.l4_type_ext = DOCA_FLOW_L4_TYPE_EXT_UDP;
        actions.outer.udp.l4_port.src_port = htons(value);
        return actions;
    }

    /// With the identity algorithm, the destination address is the index.
    static PipeSpec table_spec(uint32_t algorithm, uint32_t size, const Configure& more = {}) {
        return {.type = DOCA_FLOW_PIPE_HASH,
                .size = size,
                .match = match_on(DOCA_FLOW_L3_TYPE_IP4),
                .mask = match_destination(UINT32_MAX),
                .actions = {write_path(UINT16_MAX)},
                .miss = forward(DOCA_FLOW_FWD_DROP),
                .more = [=](doca_flow_pipe_cfg* cfg) {
                    ok(doca_flow_pipe_cfg_set_hash_map_algorithm(cfg, algorithm));
                    return more ? more(cfg) : DOCA_SUCCESS;
                }};
    }

    void fill(uint32_t first, uint32_t end) {
        for (uint32_t index = first; index < end; ++index)
            entries[index] =
                add(table, {.index = index, .actions = write_path(static_cast<uint16_t>(kFirstPath + index))});
    }

    doca_flow_dpa_pipe* prepare(uint32_t count) {
        doca_flow_dpa_pipe* made = nullptr;
        ok(doca_flow_dpa_pipe_export_prepare(context, table, count, &made));
        return prepared.emplace_back(made);
    }

    doca_flow_dpa_addr finish_export() {
        doca_flow_dpa_addr address = 0;
        ok(doca_flow_dpa_pipe_export(context, prepared.back()));
        ok(doca_flow_dpa_pipe_get_device_addr(context, prepared.back(), &address));
        return address;
    }

    doca_flow_dpa_addr export_table(uint32_t algorithm, uint32_t size) {
        table = pipe(table_spec(algorithm, size));
        prepare(size);
        fill(0, size);
        return finish_export();
    }

    doca_flow_dpa_addr export_resource(doca_flow_dpa_external_resource_type type, void* resource) {
        doca_flow_dpa_external_resource* made = nullptr;
        doca_flow_dpa_addr address = 0;
        ok(doca_flow_dpa_external_resource_export(context, type, resource, &made));
        ok(doca_flow_dpa_external_resource_get_device_addr(context, resources.emplace_back(made), &address));
        return address;
    }

    /// `body` must last until the thread is joined.
    softdpu_dpa_thread* start(std::function<void()>& body) {
        const auto kernel = [](void* argument) -> uint64_t {
            try {
                (*static_cast<std::function<void()>*>(argument))();
            } catch (const std::exception& error) {
                ADD_FAILURE() << error.what();
            }
            return 0;
        };
        softdpu_dpa_thread* thread = nullptr;
        ok(softdpu_dpa_thread_start(process, kernel, &body, &thread));
        return thread;
    }

    void on_dpa(std::function<void()> body) { ok(softdpu_dpa_thread_join(start(body), nullptr)); }

    /// The source port with which a packet leaves, or 0 if it misses.
    int path(uint32_t destination = 0) {
        const auto left = receive({packet_to(destination)});
        return left.empty() ? 0 : left[0].frame[34] << 8 | left[0].frame[35];
    }

    std::vector<int> paths(size_t count) {
        std::vector<int> taken(count);
        for (int& one : taken) one = path();
        return taken;
    }

    flexio_process* process = nullptr;
    doca_flow_dpa_ctx* context = nullptr;
    Pipe* table = nullptr;
    std::map<uint32_t, Entry*> entries;
    std::vector<doca_flow_dpa_pipe*> prepared;
    std::vector<doca_flow_dpa_external_resource*> resources;
};

}  // namespace softdpu::test::flow
