// SPDX-License-Identifier: Apache-2.0
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "libs/flow/protocol/inspect.hpp"
#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/link/channel/channel.hpp"
#include "runtime/link/node/directory.hpp"
#include "tools/softdpu/commands.hpp"

namespace softdpu::tool {
namespace {

std::string find_flow_service(int pid) {
    link::Directory* directory = nullptr;
    link::Json processes;
    if (link::Directory::current(directory) != DOCA_SUCCESS || directory->list_processes(processes) != DOCA_SUCCESS) {
        throw Error(DOCA_ERROR_NOT_CONNECTED, "cannot read the node");
    }
    std::vector<std::string> services;
    std::string known;
    for (const link::Json& process : processes) {
        for (const link::Json& record : process.at("records")) {
            if (record.at("kind").get<std::string>() != flow::kRecordKind) continue;
            append_item(
                known, fmt::format("{} {}", process.at("pid").dump(), quote(process.at("program").get<std::string>())));
            if (pid == 0 || process.at("pid") == pid) services.push_back(record.at("service"));
        }
    }
    if (services.size() == 1) return services[0];
    if (known.empty())
        throw Error(DOCA_ERROR_NOT_CONNECTED, "no program uses Flow on the node {}", quote(directory->path()));
    throw Error(DOCA_ERROR_NOT_CONNECTED, "{}choose one with --pid: {}",
                pid != 0 ? fmt::format("process {} does not use Flow; ", pid) : "several programs use Flow; ", known);
}

/// A connection to the inspection service of a running Flow program, for one request.
class FlowInspector {
public:
    static constexpr std::chrono::seconds kAnswerTimeout{10};

    FlowInspector(int pid, std::string_view request) : request_(request) {
        if (link::Channel::connect(find_flow_service(pid), channel_) != DOCA_SUCCESS)
            throw Error(DOCA_ERROR_NOT_CONNECTED, "the program has gone");
        poller_.add(*channel_);
    }

    /// Returns the next message, or nothing once the program has gone.
    std::optional<std::string> receive(RunClock::time_point deadline) {
        while (true) {
            poller_.refresh();
            if (const auto bytes = channel_->peek()) {
                std::string text(bytes->begin(), bytes->end());
                channel_->pop();
                return text;
            }
            if (channel_->has_ended()) return std::nullopt;
            if (!request_.empty() &&
                channel_->send({reinterpret_cast<const uint8_t*>(request_.data()), request_.size()}) == DOCA_SUCCESS)
                request_ = {};
            channel_->flush();
            if (RunClock::now() > deadline) {
                throw Error(DOCA_ERROR_NOT_CONNECTED, "the program did not answer in {} s; it may be stopped",
                            kAnswerTimeout.count());
            }
            poller_.wait(std::chrono::seconds(1));
        }
    }

    std::string receive_answer() {
        auto text = receive(RunClock::now() + kAnswerTimeout);
        if (!text) throw Error(DOCA_ERROR_NOT_CONNECTED, "the program has gone, or is of another version of softdpu");
        return std::move(*text);
    }

private:
    std::string_view request_;
    link::Poller poller_;
    std::unique_ptr<link::Channel> channel_;
};

/// Escapes special characters by their numbers, which both Graphviz and Mermaid take literally.
std::string escaped_label(std::string_view text, bool mermaid) {
    std::string escaped;
    for (const char c : text) {
        const bool plain = static_cast<unsigned char>(c) >= 0x80 || std::isalnum(c) != 0 ||
                           std::string_view(" '.,:/=_-()").find(c) != std::string_view::npos;
        escaped += plain ? std::string(1, c) : fmt::format("{}#{};", mermaid ? "" : "&", static_cast<int>(c));
        if (c == '\\' && !mermaid) escaped += "&#92;";  // Graphviz reads its backslashes afterwards.
    }
    return escaped;
}

void draw_graph(const link::Json& graph, bool mermaid) {
    fmt::print("{}\n", mermaid ? "flowchart LR" : "digraph flow {\n    rankdir=LR;\n    node [shape=box];");
    for (const link::Json& node : graph.at("nodes")) {
        std::vector<std::string> lines;
        for (const link::Json& line : node.at("lines"))
            lines.push_back(escaped_label(line.get<std::string>(), mermaid));
        fmt::print(fmt::runtime(mermaid ? "    {}[\"{}\"]\n" : "    {} [label=\"{}\"];\n"),
                   node.at("id").get<std::string>(), fmt::join(lines, mermaid ? "<br>" : "\\n"));
    }
    for (const link::Json& edge : graph.at("edges")) {
        const auto kind = edge.at("label").get<std::string>();
        const std::string label = escaped_label(kind + (kind.empty() ? "" : ": ") + edge.at("packets").dump(), mermaid);
        const auto from = edge.at("from").get<std::string>();
        const auto to = edge.at("to").get<std::string>();
        if (mermaid) {
            fmt::print("    {} {}|\"{}\"| {}\n", from, kind == "miss" ? "-.->" : "-->", label, to);
        } else {
            fmt::print("    {} -> {} [label=\"{}\"{}];\n", from, to, label, kind == "miss" ? ", style=dashed" : "");
        }
    }
    if (!mermaid) fmt::print("}}\n");
}

}  // namespace

int print_flow_graph(int pid, const std::string& format) {
    FlowInspector program(pid, flow::kGraphRequest);
    std::string text;
    for (std::string part; !(part = program.receive_answer()).empty();) text += part;
    const link::Json graph = link::Json::parse(text);
    if (format == "json") {
        fmt::print("{}\n", graph.dump(2));
    } else {
        draw_graph(graph, format == "mermaid");
    }
    return 0;
}

int print_flow_trace(int pid, uint64_t count) {
    FlowInspector program(pid, flow::kTraceRequest);
    program.receive_answer();
    fmt::print(stderr, "softdpu: tracing\n");
    for (uint64_t shown = 0; count == 0 || shown < count; ++shown) {
        const auto trace = program.receive(RunClock::time_point::max());
        if (!trace) break;
        fmt::print("{}", *trace);
        std::fflush(stdout);
    }
    return 0;
}

}  // namespace softdpu::tool
