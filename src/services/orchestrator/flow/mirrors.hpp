// SPDX-License-Identifier: Apache-2.0
// DOCA 2.5's shared mirrors, which 3.3 lacks. An entry with a mirror forwards to a flooding pipe of the server's own,
// which has an entry for each of the mirror's targets and one for the packet itself.
#pragma once

#include <memory>
#include <tuple>

#include "services/orchestrator/flow/id_table.hpp"

namespace softdpu::flow_server {

/// Where an entry of a pipe with mirrors sends packets. Entries that agree in all of it share one.
struct MirrorRoute {
    MirrorRoute() = default;
    MirrorRoute(const MirrorRoute&) = delete;
    MirrorRoute& operator=(const MirrorRoute&) = delete;
    /// No rule may lead to `flood` any more.
    ~MirrorRoute();

    /// 0 for none.
    uint32_t mirror_id = 0;
    /// As the rule gave it.
    DocaFlowFwd forward;
    /// Null without a mirror. It is that pipe's context, so that the pipe callback can clear it.
    doca_flow_pipe* flood = nullptr;
};

class Mirrors {
public:
    explicit Mirrors(IdTable& ids) : ids_(ids) {}

    /// Forgets all mirrors, and allows the ids below `count`.
    void reset(uint32_t count);
    void configure(uint32_t id, const DocaFlowResourceMirrorCfg& config);
    /// Throws unless it is configured.
    const DocaFlowResourceMirrorCfg& find(uint32_t id) const;

    /// The route for an entry of a pipe with mirrors. An update passes the entry's route as `before`.
    std::shared_ptr<MirrorRoute> route(const PipeRecord& pipe, uint16_t queue, const DocaFlowMonitor& monitor,
                                       const DocaFlowFwd& forward, const MirrorRoute* before);

private:
    /// The mirror, the port, the domain, the serialised forward, and IdTable::erased_ports.
    using Key = std::tuple<uint32_t, uint64_t, doca_flow_pipe_domain, std::string, uint64_t>;

    void build_flood(const PipeRecord& pipe, uint16_t queue, MirrorRoute& route);

    IdTable& ids_;
    uint32_t count_ = 0;
    std::map<uint32_t, DocaFlowResourceMirrorCfg> configs_;
    /// A route erases itself from here as it ends.
    std::map<Key, std::weak_ptr<MirrorRoute>> routes_;
};

}  // namespace softdpu::flow_server
