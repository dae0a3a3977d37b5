// SPDX-License-Identifier: Apache-2.0
// Builds the graph of pipes that `softdpu flow` draws.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "libs/flow/engine/library.hpp"
#include "libs/flow/inspect/inspector.hpp"
#include "runtime/base/json_file.hpp"
#include "runtime/base/text.hpp"

namespace softdpu::flow {
namespace {

bool is_egress(const Pipe& pipe) { return pipe.spec.domain == Domain::kEgress; }

const char* far_end_of(const Port& port) { return port.is_representor() ? "function" : "wire"; }

std::string describe_size(const Pipe& pipe) {
    if (pipe.spec.kind != PipeKind::kTracking) return fmt::format("{} of {} entries", pipe.size(), pipe.capacity());
    return fmt::format("{} directions of up to {} connections", pipe.size(), pipe.capacity() / kDirections);
}

/// The kinds of action that the pipe's sets have, in their order.
std::string describe_actions(const Pipe& pipe) {
    std::vector<std::string_view> names;
    for (size_t set = 0; set < pipe.program_count(); ++set) {
        for (const ActionSpec& action : pipe.program(set).spec.actions) {
            if (std::ranges::count(names, name_of(action.kind)) == 0) names.emplace_back(name_of(action.kind));
        }
    }
    return fmt::format("{}", fmt::join(names, ", "));
}

class GraphBuilder {
public:
    void add_port(const Port& port) {
        const Port::Counters& counters = port.counters;
        for (const bool egress : {false, true}) {
            const Pipe* root = port.proxy().root(egress ? Domain::kEgress : Domain::kIngress);
            const uint64_t packets = egress ? counters.transmitted : counters.received;
            if (egress && (root == nullptr || port.is_representor()) && packets == 0) continue;
            std::vector<std::string> lines{egress ? "program, to " + describe(port)
                                                  : fmt::format("{}, into {}", far_end_of(port), describe(port))};
            if (!egress && counters.malformed > 0)
                lines.push_back(fmt::format("{} malformed", counters.malformed.load()));
            for (size_t i = 0; !egress && i < static_cast<size_t>(netdev::Drop::kCount); ++i) {
                const auto cause = static_cast<netdev::Drop>(i);
                if (const uint64_t frames = port.nic.drops[cause]; frames > 0)
                    lines.push_back(fmt::format("{} dropped: {}", frames, name_of(cause)));
            }
            const std::string source = add_node(lines[0], lines);
            const bool enters_root = root != nullptr && !(egress && port.is_representor());
            add_edge(source, enters_root ? node_of(*root) : node_of({}, egress ? port : port.proxy(), egress), "",
                     packets);
        }
        for (const auto& pipe : port.pipes()) add_pipe(*pipe);
    }

    Json graph{{"nodes", Json::array()}, {"edges", Json::array()}};

private:
    std::string add_node(const std::string& key, const std::vector<std::string>& lines) {
        const auto [found, is_new] = ids_.try_emplace(key, fmt::format("n{}", ids_.size()));
        if (is_new) graph["nodes"].push_back({{"id", found->second}, {"lines", lines}});
        return found->second;
    }

    void add_edge(const std::string& from, const std::string& to, const std::string& label, uint64_t packets) {
        graph["edges"].push_back({{"from", from}, {"to", to}, {"label", label}, {"packets", packets}});
    }

    std::string node_of(const Pipe& pipe) {
        const std::string key = fmt::format("{}", static_cast<const void*>(&pipe));
        if (const auto found = ids_.find(key); found != ids_.end()) return found->second;
        std::vector<std::string> lines{
            pipe.title,
            fmt::format("port {} {}{}, {}, {}", pipe.port().id, pipe.spec.is_secure ? "secure " : "",
                        is_egress(pipe) ? "egress" : "ingress", name_of(pipe.spec.kind), describe_size(pipe)),
            "matches " + pipe.describe_match()};
        if (const std::string actions = describe_actions(pipe); !actions.empty()) lines.push_back("does " + actions);
        if (!pipe.spec.label.empty()) lines.push_back(quote(pipe.spec.label));
        return add_node(key, lines);
    }

    std::string node_of(const Forward& forward, const Port& port, bool egress) {
        if (forward.kind == Forward::Kind::kPipe) return node_of(forward.as<Pipe>());
        if (forward.kind == Forward::Kind::kDefault && !egress) return node_of(port.default_miss(), port, false);
        const Port& at = forward.kind == Forward::Kind::kPort ? forward.as<Port>() : port;
        if (const Pipe* root = at.root(Domain::kEgress);
            forward.kind == Forward::Kind::kPort && !egress && root != nullptr && at.mode == Mode::kVnf)
            return node_of(*root);
        const bool to_wire = forward.kind == Forward::Kind::kPort || forward.kind == Forward::Kind::kDefault;
        const std::string text =
            forward.kind == Forward::Kind::kDrop
                ? "drop"
                : fmt::format("{} of {}", to_wire ? far_end_of(at) : describe(forward), describe(at));
        return add_node(text, {text});
    }

    void add_pipe(const Pipe& pipe) {
        const std::string own = node_of(pipe);
        const uint64_t misses = pipe.misses.read().packets;
        const auto target = [&](const Forward& forward) { return node_of(forward, pipe.port(), is_egress(pipe)); };
        if (const Forward* forward = pipe.common_forward) {
            add_edge(own, target(*forward), "hit", pipe.arrivals - misses);
        } else {
            std::map<std::string, std::pair<uint64_t, uint64_t>> edges;
            pipe.for_each_entry([&](const Entry& entry) {
                auto& [entries, packets] = edges[target(entry.actions.load()->forward)];
                ++entries;
                packets += entry.hits.read().packets;
            });
            for (const auto& [to, edge] : edges)
                add_edge(own, to, fmt::format("hit ({} of the entries)", edge.first), edge.second);
        }
        add_edge(own, target(pipe.miss()), "miss", misses);
    }

    std::map<std::string, std::string> ids_;
};

}  // namespace

std::string describe_graph() {
    GraphBuilder builder;
    for (const auto& [id, port] : FlowLibrary::get().ports()) builder.add_port(*port);
    return builder.graph.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace softdpu::flow
