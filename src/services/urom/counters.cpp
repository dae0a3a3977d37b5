// SPDX-License-Identifier: Apache-2.0
#include "services/urom/counters.hpp"

#include <cstring>
#include <nlohmann/json.hpp>

#include "runtime/base/wire.hpp"

namespace softdpu::urom {
namespace {

std::string_view text_of(const CounterPage::Name& name) { return {name.data(), ::strnlen(name.data(), name.size())}; }

OperationTotals read_operation(const CounterPage::Operation& shared) {
    OperationTotals totals{.completed = shared.completed.get(),
                           .failed = shared.failed.get(),
                           .bytes = shared.bytes.get(),
                           .nanoseconds = shared.nanoseconds.get(),
                           .max_nanoseconds = shared.max_nanoseconds.get()};
    std::ranges::transform(shared.latencies, totals.latencies.begin(), &SharedCounter::get);
    // Read last, so that it covers every command that was seen to end.
    totals.queued = shared.started.get() - totals.completed - totals.failed;
    return totals;
}

}  // namespace

std::string valid_utf8(std::string_view text) {
    if (std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; })) return std::string(text);
    using Json = nlohmann::json;
    return Json::parse(Json(text).dump(-1, ' ', false, Json::error_handler_t::replace));
}

std::span<const ServiceCounters::Definition> ServiceCounters::fields() {
    using enum Definition::Kind;
    using C = ServiceCounters;
    static constexpr Definition kFields[] = {
        {&C::hosts, kLevel, "hosts", "hosts", "Paired hosts"},
        {&C::refused_hosts, kTotal, "refused_hosts", "hosts_refused_total", "Pairings that were refused"},
        {&C::workers, kLevel, "workers", "workers", "Worker processes"},
        {&C::started, kTotal, "started", "workers_started_total", "Worker processes that were started"},
        {&C::crashed, kTotal, "crashed", "workers_crashed_total", "Worker processes that crashed"},
        {&C::refused, kTotal, "refused", "workers_refused_total", "Requests for a worker that were refused"},
        {&C::queued, kLevel, "queued", "queued_commands", "Commands that plugins hold"},
        {&C::queue_high_water, kPeak, "queue_high_water", "queue_high_water",
         "The most commands that a host had in flight to one worker"},
        {&C::refused_submissions, kTotal, "refused_submissions", "submissions_refused_total",
         "Submissions that got AGAIN on a host, because the queue was full"},
        {&C::commands, kTotal, "commands", "commands_total", "Commands that reached a worker"},
        {&C::completed, kTotal, "completed", "commands_completed_total", "Commands that succeeded"},
        {&C::failed, kTotal, "failed", "commands_failed_total", "Commands that failed or lost their host or worker"},
        {&C::bytes, kTotal, "bytes", "bytes_total", "Bytes that completed operations moved"},
        {&C::stray_notifications, kTotal, "stray_notifications", "stray_notifications_total",
         "Notifications for which no command waited"},
    };
    return kFields;
}

ServiceCounters ServiceCounters::read(const CounterPage& page) {
    ServiceCounters counters;
    counters.refused_submissions = page.refused_submissions.get();
    counters.queue_high_water = page.queue_high_water.get();
    counters.stray_notifications = page.stray_notifications.get();
    const size_t count = std::min<uint64_t>(page.operation_count.get(), page.operations.size());
    for (const CounterPage::Operation& shared : std::span(page.operations).first(count)) {
        const OperationTotals totals = read_operation(shared);
        counters.queued += totals.queued;
        counters.completed += totals.completed;
        counters.failed += totals.failed;
        counters.bytes += totals.bytes;
        if (shared.name[0] != 0) counters.add_operation(text_of(shared.plugin), text_of(shared.name), totals);
    }
    counters.commands = counters.queued + counters.completed + counters.failed;
    return counters;
}

std::string ServiceCounters::encode() const {
    std::string encoded;
    WireWriter writer(encoded);
    for (const Definition& field : fields()) writer.put(this->*field.member);
    for (const auto& [names, totals] : operations)
        writer.put_text<uint8_t>(names.first).put_text<uint8_t>(names.second).put(totals);
    return encoded;
}

ServiceCounters ServiceCounters::decode(std::string_view bytes) {
    ServiceCounters counters;
    WireReader reader(bytes);
    for (const Definition& field : fields()) counters.*field.member = reader.get<uint64_t>();
    while (!reader.empty()) {
        const std::string_view plugin = reader.get_text<uint8_t>();
        const std::string_view name = reader.get_text<uint8_t>();
        counters.add_operation(plugin, name, reader.get<OperationTotals>());
    }
    return counters;
}

void ServiceCounters::add_operation(std::string_view plugin, std::string_view name, const OperationTotals& more) {
    std::pair names(valid_utf8(plugin), valid_utf8(name));
    if (operations.size() >= kMaxOperations && !operations.contains(names)) names = {"other", "other"};
    OperationTotals& sum = operations[std::move(names)];
    sum.queued += more.queued;
    sum.completed += more.completed;
    sum.failed += more.failed;
    sum.bytes += more.bytes;
    sum.nanoseconds += more.nanoseconds;
    sum.max_nanoseconds = std::max(sum.max_nanoseconds, more.max_nanoseconds);
    std::ranges::transform(sum.latencies, more.latencies, sum.latencies.begin(), std::plus());
}

void ServiceCounters::add(const ServiceCounters& other) {
    for (const Definition& field : fields()) {
        uint64_t& own = this->*field.member;
        own = field.kind == Definition::Kind::kPeak ? std::max(own, other.*field.member) : own + other.*field.member;
    }
    for (const auto& [names, totals] : other.operations) add_operation(names.first, names.second, totals);
}

ServiceCounters& ServiceCounters::retire() {
    failed += queued;
    for (auto& [names, totals] : operations) totals.failed += std::exchange(totals.queued, 0);
    for (const Definition& field : fields()) {
        if (field.kind == Definition::Kind::kLevel) this->*field.member = 0;
    }
    return *this;
}

}  // namespace softdpu::urom
