// SPDX-License-Identifier: Apache-2.0
#include "services/urom/daemon/metrics.hpp"

#include <dlfcn.h>

#include "runtime/base/module.hpp"
#include "services/urom/daemon/log.hpp"

namespace softdpu::urom {
namespace {

/// Appends NAME="VALUE" to a list of labels.
std::string with_label(std::string labels, std::string_view name, std::string_view value) {
    labels += fmt::format("{}{}=\"", labels.empty() ? "" : ",", name);
    for (const char letter : valid_utf8(value)) {
        if (letter == '\\' || letter == '"' || letter == '\n') labels += '\\';
        labels += letter == '\n' ? 'n' : letter;
    }
    return labels + '"';
}

std::string user_label(const std::string& user) { return user.empty() ? "" : with_label({}, "user", user); }

double seconds(uint64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1e9; }

/// Writes metric families. The samples of one must follow each other.
class Exposition {
public:
    void family(std::string_view name, std::string_view type, std::string_view help) {
        name_ = fmt::format("softdpu_urom_{}", name);
        text += fmt::format("# HELP {0} {1}.\n# TYPE {0} {2}\n", name_, help, type);
    }
    void sample(const std::string& labels, auto value, std::string_view suffix = {}) {
        text += fmt::format("{}{}{} {}\n", name_, suffix, labels.empty() ? "" : "{" + labels + "}", value);
    }

    std::string text;

private:
    std::string name_;
};

void write_operations(Exposition& out, const MetricsServer::Readings& readings) {
    std::vector<std::pair<std::string, const OperationTotals*>> series;
    for (const auto& [user, counters] : readings) {
        for (const auto& [names, totals] : counters.operations) {
            series.emplace_back(
                with_label(with_label(user_label(user), "plugin", names.first), "operation", names.second), &totals);
        }
    }
    const auto write = [&](const char* name, const char* type, const char* help, uint64_t OperationTotals::* member) {
        out.family(name, type, help);
        for (const auto& [labels, totals] : series) out.sample(labels, totals->*member);
    };
    write("operations_queued", "gauge", "Operations that plugins hold", &OperationTotals::queued);
    write("operations_completed_total", "counter", "Operations that succeeded", &OperationTotals::completed);
    write("operations_failed_total", "counter", "Operations that failed", &OperationTotals::failed);
    write("operation_bytes_total", "counter", "Bytes that completed operations moved", &OperationTotals::bytes);
    out.family("operation_duration_seconds", "histogram", "The time that a worker took for a completed operation");
    for (const auto& [labels, totals] : series) {
        uint64_t count = 0;
        for (size_t bucket = 0; bucket < kLatencyBuckets; ++bucket) {
            const std::string bound =
                bucket + 1 < kLatencyBuckets ? fmt::to_string(seconds(uint64_t{1000} << bucket)) : "+Inf";
            count += totals->latencies[bucket];
            out.sample(with_label(labels, "le", bound), count, "_bucket");
        }
        out.sample(labels, seconds(totals->nanoseconds), "_sum");
        out.sample(labels, count, "_count");
    }
}

std::string render(const UromDaemonOptions& options, const MetricsServer::Readings& readings) {
    Exposition out;
    out.family("info", "gauge", "The daemon's version");
    out.sample(with_label({}, "version", kVersion), 1);
    out.family("queue_depth", "gauge", "The limit that --queue-depth sets");
    out.sample({}, options.queue_depth);
    out.family("max_workers", "gauge", "The limit that --max-workers sets");
    out.sample({}, options.max_workers);
    for (const ServiceCounters::Definition& field : ServiceCounters::fields()) {
        out.family(field.metric, field.kind == ServiceCounters::Definition::Kind::kTotal ? "counter" : "gauge",
                   field.help);
        for (const auto& [user, counters] : readings) out.sample(user_label(user), counters.*field.member);
    }
    write_operations(out, readings);
    return std::move(out.text);
}

}  // namespace

MetricsServer::MetricsServer(const UromDaemonOptions& options, std::function<Readings()> read) {
    if (options.metrics.empty()) return;
    auto* make =
        reinterpret_cast<decltype(&softdpu_make_http_server)>(find_in_module("http", "softdpu_make_http_server"));
    if (make == nullptr) {
        throw Error(DOCA_ERROR_NOT_SUPPORTED, "--metrics needs a softdpu that was built with libmicrohttpd-dev: {}",
                    ::dlerror());
    }
    link::Socket listener;
    if (const Status status = link::listen_tcp(options.metrics, listener); status != DOCA_SUCCESS)
        throw Error(status, "cannot serve --metrics {}", quote(options.metrics));
    address_ = link::local_address(listener.get());
    const auto page = [&options, read = std::move(read)] { return render(options, read()); };
    make(listener.get(), {"/metrics", "text/plain; version=0.0.4; charset=utf-8", page}, server_);
    daemon_log(DOCA_LOG_LEVEL_INFO, "metrics are at http://{}/metrics", address_);
}

}  // namespace softdpu::urom
