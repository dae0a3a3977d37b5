// SPDX-License-Identifier: Apache-2.0
#include "services/urom/worker/dispatcher.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "libs/urom/protocol/fault.hpp"
#include "runtime/base/api.hpp"
#include "runtime/base/text.hpp"
#include "services/urom/worker/domain_registry.hpp"

namespace softdpu::urom {
namespace {

/// Far larger than any message, because plugins pack without checking the size that they are given.
constexpr size_t kPackBufferSize = size_t{4} << 20;
/// How many of one host's messages are handled before the plugins and the others get a turn.
constexpr int kBurst = 32;
constexpr std::string_view kNoFabric = "had no fabric for";

template <class Descriptor>
Descriptor* take_first(ucs_list_link_t& list) {
    static_assert(offsetof(Descriptor, entry) == 0);
    if (ucs_list_is_empty(&list) != 0) return nullptr;
    ucs_list_link_t* first = list.next;
    ucs_list_del(first);
    return reinterpret_cast<Descriptor*>(first);
}

/// Returns null for want of memory. Whoever takes the descriptor calls `free`.
urom_worker_cmd_desc* make_descriptor(uint64_t host, uint64_t plugin, uint64_t context, std::string_view bytes) {
    // Plugins read their command's fixed part before they check its length.
    constexpr size_t kSlack = 256;
    auto* descriptor =
        static_cast<urom_worker_cmd_desc*>(std::malloc(sizeof(urom_worker_cmd_desc) + bytes.size() + kSlack));
    if (descriptor == nullptr) return nullptr;
    descriptor->dest_id = host;
    descriptor->worker_cmd.type = plugin;
    descriptor->worker_cmd.urom_context = context;
    descriptor->worker_cmd.len = bytes.size();
    std::memset(std::ranges::copy(bytes, descriptor->worker_cmd.plugin_cmd).out, 0, kSlack);
    return descriptor;
}

}  // namespace

CommandDispatcher::CommandDispatcher(uint64_t worker_id, std::list<LoadedPlugin>& plugins,
                                     std::unique_ptr<link::Listener> listener, CommandMeter& meter)
    : worker_id_(worker_id),
      plugins_(plugins),
      listener_(std::move(listener)),
      meter_(meter),
      packed_(std::make_unique_for_overwrite<uint8_t[]>(kPackBufferSize)) {
    poller_.add(*listener_);
}

bool CommandDispatcher::step() {
    bool busy = false;
    for (size_t n = poller_.refresh(); n > 0; --n) {
        const link::Pollable* endpoint = poller_.next();
        if (endpoint == nullptr) break;
        busy |= endpoint->owner != nullptr ? serve(*static_cast<HostClient*>(endpoint->owner)) : accept();
    }
    for (LoadedPlugin& plugin : plugins_) busy |= progress_plugin(plugin);
    return busy;
}

bool CommandDispatcher::accept() {
    auto channel = listener_->accept();
    if (!channel) return false;
    ++last_client_id_;
    clients_.try_emplace(last_client_id_, last_client_id_, std::move(channel), poller_);
    return true;
}

bool CommandDispatcher::serve(HostClient& client) {
    try {
        int count = 0;
        for (; count < kBurst; ++count) {
            const auto message = client.connection.peek();
            if (!message) break;
            handle(client, MessageReader(*message));
            client.connection.pop();
        }
        if (count > 0 || !client.connection.ended()) return count > 0;
    } catch (const Error& error) {
        warn("dropped {}: {}", client.connection.channel().peer_name(), error.what());
    }
    disconnect(client);
    return true;
}

void CommandDispatcher::handle(HostClient& client, MessageReader message) {
    using Role = HostClient::Role;
    const MessageType type = message.type();
    if (client.role == Role::kCommands && type == MessageType::kCommand) return run_command(client, message);
    if (client.role == Role::kNew && type == MessageType::kAttach) {
        client.ticket = message.text();
        client.max_message = std::min(message.number(), kMaxMessageSize);
        client.role = Role::kCommands;
        ++hosts_;
    } else if (client.role == Role::kCommands && type == MessageType::kQueueReport) {
        const uint64_t refusals = message.number();
        meter_.count_host_queue(refusals, message.number());
    } else if (client.role == Role::kCommands && type == MessageType::kCutFabric) {
        cut_fabric();
    } else if (client.role == Role::kNew && type == MessageType::kJoin) {
        client.ticket = message.text();
        join(client);
    } else if (client.role == Role::kJoining && type == MessageType::kTablePart &&
               client.table.size() < kMaxTableSize) {
        client.table += message.text();
    } else if (client.role == Role::kJoining && type == MessageType::kDone) {
        DomainRegistry::instance().add(&client, client.ticket, std::exchange(client.table, {}));
        domain_clients_.push_back(&client);
        client.role = Role::kDomain;
        client.connection.post(urom::message(MessageType::kDone));
    } else if (client.role != Role::kCommands && type == MessageType::kLeave) {
        DomainRegistry::instance().remove(&client);
        client.role = Role::kLeft;
    } else {
        throw_unexpected_message();
    }
}

void CommandDispatcher::join(HostClient& client) {
    client.role = HostClient::Role::kJoining;
    try {
        for (LoadedPlugin& plugin : plugins_)
            client.connection.post(message(MessageType::kAddress, plugin.name, plugin.address()));
        client.connection.post(message(MessageType::kDone));
    } catch (const Error& error) {
        client.connection.post(refusal(error.status(), error.what()));
    }
}

void CommandDispatcher::disconnect(HostClient& client) {
    if (client.role == HostClient::Role::kCommands) {
        --hosts_;
        const uint64_t queued = meter_.queued();
        for (const PendingCommand& command : client.pending) {
            if (command.context != 0) meter_.end(command.measurement, false);
        }
        if (meter_.queued() < queued && failures_.admits()) {
            warn("worker {}: {} left with {} commands unfinished", worker_id_, client.connection.channel().peer_name(),
                 queued - meter_.queued());
        }
        for (LoadedPlugin& plugin : plugins_) {
            if (plugin.host_gone != nullptr) plugin.host_gone(&plugin, client.id);
        }
    }
    DomainRegistry::instance().remove(&client);
    std::erase(domain_clients_, &client);
    clients_.erase(uint64_t{client.id});
}

/// A domain that was stopped before a command was submitted must be invisible to that command. The only message that
/// can still arrive on a domain's connection is its kLeave.
void CommandDispatcher::drop_stopped_domains(const std::string& ticket) {
    for (HostClient* client : domain_clients_) {
        if (client->ticket != ticket || !client->connection.take()) continue;
        DomainRegistry::instance().remove(client);
        client->role = HostClient::Role::kLeft;
    }
}

void CommandDispatcher::run_command(HostClient& client, MessageReader& command) {
    const uint64_t type = command.number();
    const uint64_t context = command.number();
    const std::string_view bytes = command.rest();
    const size_t slot = context % kMaxSlots;
    if (slot >= client.pending.size()) client.pending.resize(slot + 1);
    if (context == 0 || client.pending[slot].context != 0) throw_unexpected_message();
    if (!fabric_fault_struck_ && fault_strikes(kFabricFault)) {
        fabric_fault_struck_ = true;
        cut_fabric();
    }

    const auto found = std::ranges::find(plugins_, type, &LoadedPlugin::id);
    LoadedPlugin* plugin = found != plugins_.end() ? &*found : nullptr;
    urom_worker_cmd_desc* descriptor = plugin != nullptr ? make_descriptor(client.id, type, context, bytes) : nullptr;
    if (descriptor == nullptr) {
        client.pending[slot] = {context, nullptr, meter_.begin(nullptr, nullptr, 0)};
        const Status status = plugin == nullptr ? DOCA_ERROR_NOT_SUPPORTED : DOCA_ERROR_NO_MEMORY;
        return complete(client, {.context = context, .status = status});
    }
    client.pending[slot] = {context, plugin, meter_.begin(plugin, descriptor->worker_cmd.plugin_cmd, bytes.size())};
    if (plugin->cut_off) {
        std::free(descriptor);
        return complete(client, {.context = context, .status = DOCA_ERROR_IO_FAILED}, {}, kNoFabric);
    }

    ucs_list_link_t list;
    ucs_list_head_init(&list);
    ucs_list_add_tail(&list, &descriptor->entry);
    drop_stopped_domains(client.ticket);
    DomainRegistry::instance().current_ticket = &client.ticket;
    Status status = plugin->iface.worker_cmd(plugin, &list);
    DomainRegistry::instance().current_ticket = nullptr;
    if (auto* untaken = take_first<urom_worker_cmd_desc>(list)) {
        std::free(untaken);
        if (status == DOCA_SUCCESS) status = DOCA_ERROR_UNEXPECTED;
    }
    if (status == DOCA_SUCCESS || status == DOCA_ERROR_IN_PROGRESS) return;
    // The plugin may have queued a notification that says more.
    progress_plugin(*plugin);
    complete(client, {.context = context, .status = status}, {}, "refused");
}

bool CommandDispatcher::progress_plugin(LoadedPlugin& plugin) {
    if (plugin.cut_off) return false;
    ucs_list_link_t list;
    ucs_list_head_init(&list);
    std::ignore = plugin.iface.progress(&plugin, &list);
    bool any = false;
    while (auto* notification = take_first<urom_worker_notif_desc>(list)) {
        forward(plugin, *notification);
        std::free(notification);
        any = true;
    }
    return any;
}

void CommandDispatcher::forward(LoadedPlugin& plugin, urom_worker_notif_desc& notification) {
    const auto found = clients_.find(notification.dest_id);
    urom_worker_notify& notify = notification.worker_notif;
    const uint64_t context = notify.urom_context;
    if (found == clients_.end() && notification.dest_id - 1 < last_client_id_) return;  // Its host has gone.
    if (found == clients_.end() || !found->second.is_pending(context)) return report_stray(plugin, notification);
    HostClient& client = found->second;
    size_t size = std::min(notify.len, kPackBufferSize) + kNotifyHeaderSize;
    Status status = DOCA_SUCCESS;
    if (size <= client.max_message) {
        size = client.max_message;
        status = plugin.iface.notif_pack(&notify, &size, packed_.get());
    }
    if (status == DOCA_SUCCESS && (size < kNotifyHeaderSize || size > client.max_message)) {
        status =
            fail(DOCA_ERROR_INVALID_VALUE, "a notification of the plugin {} has {} bytes; it must have from {} to {}",
                 quote(plugin.name), size, kNotifyHeaderSize, client.max_message);
    }
    if (status != DOCA_SUCCESS) return complete(client, {.context = context, .status = status});
    const auto& packed = *reinterpret_cast<const urom_worker_notify*>(packed_.get());
    complete(client, {.context = context, .status = number_of(packed.status), .length = packed.len},
             {&packed_[kNotifyHeaderSize], size - kNotifyHeaderSize});
}

/// No task can take the notification, so its host gets a finding instead. If it names no host, any of them may be
/// waiting for it.
void CommandDispatcher::report_stray(const LoadedPlugin& plugin, const urom_worker_notif_desc& notification) {
    meter_.count_stray_notification();
    if (!strays_.admits()) return;
    const urom_worker_notify& notify = notification.worker_notif;
    const auto status = known_status(number_of(notify.status));
    const std::string text = fmt::format(
        "the plugin {} of worker {} sent a notification with {} and {} bytes, but no command waits with dest_id {} "
        "and urom_context {:#x}",
        quote(plugin.name), worker_id_, status_name(status), notify.len, notification.dest_id, notify.urom_context);
    warn("dropped a notification: {}", text);
    const auto named = clients_.find(notification.dest_id);
    const bool names_a_host = named != clients_.end() && named->second.role == HostClient::Role::kCommands;
    for (auto& [id, client] : clients_) {
        if (names_a_host ? id == notification.dest_id : client.role == HostClient::Role::kCommands)
            client.connection.post(message(MessageType::kStray, text));
    }
}

void CommandDispatcher::cut_fabric() {
    if (std::exchange(fabric_is_down_, true)) return;
    warn("worker {}: the fabric is down, by SOFTDPU_FAULT", worker_id_);
    for (LoadedPlugin& plugin : plugins_) {
        progress_plugin(plugin);  // What it has finished already still counts.
        plugin.cut_off = plugin.fabric_down == nullptr;
        if (!plugin.cut_off) plugin.fabric_down(&plugin);
    }
    for (auto& [id, client] : clients_) {
        for (const PendingCommand& command : client.pending) {
            if (command.plugin != nullptr && command.plugin->cut_off)
                complete(client, {.context = command.context, .status = DOCA_ERROR_IO_FAILED}, {}, kNoFabric);
        }
    }
}

void CommandDispatcher::complete(HostClient& client, const NotificationHead& head, link::Bytes body,
                                 std::string_view how) {
    if (!client.is_pending(head.context)) return;
    PendingCommand& command = client.pending[head.context % kMaxSlots];
    command.context = 0;
    meter_.end(command.measurement, head.status == DOCA_SUCCESS);
    if (head.status != DOCA_SUCCESS && failures_.admits()) {
        const std::string_view operation = command.measurement.operation->name.data();
        const bool is_named = !operation.empty() && command.plugin->describe != nullptr;
        log_error(known_status(head.status), "worker {}, for {}: {} {} {}", worker_id_,
                  client.connection.channel().peer_name(),
                  command.plugin != nullptr ? "the plugin " + quote(command.plugin->name) : "the worker", how,
                  is_named ? fmt::format("{} of {} bytes", quote(operation), command.measurement.bytes) : "a command");
    }
    client.connection.post(link::bytes_of(head), body);
}

}  // namespace softdpu::urom
