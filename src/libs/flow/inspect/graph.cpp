// SPDX-License-Identifier: Apache-2.0
#include "libs/flow/inspect/graph.hpp"

#include <fmt/format.h>

#include "libs/flow/forward.hpp"
#include "libs/flow/library.hpp"
#include "runtime/base/json_file.hpp"
#include "runtime/base/text.hpp"

namespace softdpu::flow {
namespace {

class GraphBuilder {
public:
    void add_port(const Port& port) {
        const softdpu_flow_port_counters counters = port.read_counters();
        for (const bool egress : {false, true}) {
            const Pipe* root = port.root(egress);
            const uint64_t packets = egress ? counters.transmitted : counters.received;
            if (egress && root == nullptr && packets == 0) continue;
            std::vector<std::string> lines{
                fmt::format(fmt::runtime(egress ? "program, to port {}" : "wire, into port {}"), port.id)};
            if (!egress)
                lines.push_back(fmt::format("{} malformed, {} of a bad size, {} looped", counters.malformed,
                                            counters.bad_size, counters.looped));
            if (!egress) {
                lines.push_back(fmt::format("lost on the way out: {} wire, {} queues, {} kernel", counters.lost[0],
                                            counters.lost[1], counters.lost[2]));
            }
            const std::string source = place(lines[0], lines);
            connect(source, root != nullptr ? node_of(*root) : node_of({}, port, egress), "", packets);
        }
        for (const auto& pipe : port.pipes()) add_pipe(*pipe);
    }

    Json graph{{"nodes", Json::array()}, {"edges", Json::array()}};

private:
    std::string place(const std::string& key, const std::vector<std::string>& lines) {
        const auto [found, is_new] = ids_.try_emplace(key, fmt::format("n{}", ids_.size()));
        if (is_new) graph["nodes"].push_back({{"id", found->second}, {"lines", lines}});
        return found->second;
    }

    void connect(const std::string& from, const std::string& to, const std::string& label, uint64_t packets) {
        graph["edges"].push_back({{"from", from}, {"to", to}, {"label", label}, {"packets", packets}});
    }

    std::string node_of(const Pipe& pipe) {
        const std::string key = fmt::format("{}", static_cast<const void*>(&pipe));
        if (const auto found = ids_.find(key); found != ids_.end()) return found->second;
        std::vector<std::string> lines{
            pipe.title(),
            fmt::format("port {} {}, {}, {} of {} entries", pipe.port().id, pipe.egress() ? "egress" : "ingress",
                        kPipeTypeNames[pipe.type()], pipe.size(), pipe.capacity()),
            "matches " + pipe.describe_match()};
        if (!pipe.label.empty()) lines.push_back(quote(pipe.label));
        return place(key, lines);
    }

    std::string node_of(const Fate& fate, const Port& port, bool egress) {
        if (fate.kind == Fate::Kind::kPipe) return node_of(fate.pipe());
        if (fate.kind == Fate::Kind::kDefault && !egress) return node_of(port.default_miss(), port, false);
        const Port& at = fate.kind == Fate::Kind::kPort ? fate.port() : port;
        if (const Pipe* root = at.root(true); fate.kind == Fate::Kind::kPort && !egress && root != nullptr)
            return node_of(*root);
        const bool to_wire = fate.kind == Fate::Kind::kPort || fate.kind == Fate::Kind::kDefault;
        const std::string text = fate.kind == Fate::Kind::kDrop
                                     ? "drop"
                                     : fmt::format("{} of port {}", to_wire ? "wire" : describe_fate(fate), at.id);
        return place(text, {text});
    }

    void add_pipe(const Pipe& pipe) {
        const std::string own = node_of(pipe);
        const uint64_t misses = pipe.misses.packets;
        const auto target = [&](const Fate& fate) { return node_of(fate, pipe.port(), pipe.egress()); };
        if (const Fate* fate = pipe.common_fate()) {
            connect(own, target(*fate), "hit", pipe.arrivals - misses);
        } else {
            std::map<std::string, std::pair<uint64_t, uint64_t>> ways;
            for (const Entry* entry = pipe.entries(); entry != nullptr; entry = entry->next) {
                auto& [entries, packets] = ways[target(entry->program.load()->fate)];
                ++entries;
                packets += entry->hits.packets;
            }
            for (const auto& [to, way] : ways)
                connect(own, to, fmt::format("hit ({} of the entries)", way.first), way.second);
        }
        connect(own, target(pipe.miss().fate), "miss", misses);
    }

    std::map<std::string, std::string> ids_;
};

}  // namespace

std::string describe_graph() {
    GraphBuilder builder;
    for (const auto& [id, port] : Library::get().ports()) builder.add_port(*port);
    return builder.graph.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace softdpu::flow
