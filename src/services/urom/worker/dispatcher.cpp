// SPDX-License-Identifier: Apache-2.0
#include "services/urom/worker/dispatcher.hpp"

#include <algorithm>
#include <cstring>

#include "runtime/base/api.hpp"
#include "runtime/base/text.hpp"
#include "services/urom/worker/domain_registry.hpp"

namespace softdpu::urom {
namespace {

/// Far larger than any message, because plugins pack without checking the size that they are given.
constexpr size_t kPackBufferSize = size_t{4} << 20;
/// How many of one host's messages are handled before the plugins and the others get a turn.
constexpr int kBurst = 32;

template <class Descriptor>
Descriptor* take_first(ucs_list_link_t& list) {
    static_assert(offsetof(Descriptor, entry) == 0);
    if (ucs_list_is_empty(&list) != 0) return nullptr;
    ucs_list_link_t* first = list.next;
    ucs_list_del(first);
    return reinterpret_cast<Descriptor*>(first);
}

}  // namespace

CommandDispatcher::CommandDispatcher(std::list<LoadedPlugin>& plugins, std::unique_ptr<link::Listener> listener)
    : plugins_(plugins),
      listener_(std::move(listener)),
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
        ++counters_.hosts;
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
        --counters_.hosts;
        counters_.queued -= client.pending.size() - std::ranges::count(client.pending, 0);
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
    if (context == 0 || client.pending[slot] != 0) throw_unexpected_message();
    client.pending[slot] = context;
    ++counters_.commands;
    ++counters_.queued;

    const auto plugin = std::ranges::find(plugins_, type, &LoadedPlugin::id);
    if (plugin == plugins_.end()) return complete(client, {.context = context, .status = DOCA_ERROR_NOT_SUPPORTED});
    // Plugins read their command's fixed part before they check its length.
    constexpr size_t kSlack = 256;
    auto* descriptor =
        static_cast<urom_worker_cmd_desc*>(std::malloc(sizeof(urom_worker_cmd_desc) + bytes.size() + kSlack));
    if (descriptor == nullptr) return complete(client, {.context = context, .status = DOCA_ERROR_NO_MEMORY});
    descriptor->dest_id = client.id;
    descriptor->worker_cmd.type = type;
    descriptor->worker_cmd.urom_context = context;
    descriptor->worker_cmd.len = bytes.size();
    std::memset(std::ranges::copy(bytes, descriptor->worker_cmd.plugin_cmd).out, 0, kSlack);

    ucs_list_link_t list;
    ucs_list_head_init(&list);
    ucs_list_add_tail(&list, &descriptor->entry);
    drop_stopped_domains(client.ticket);
    DomainRegistry::instance().current_ticket = &client.ticket;
    Status status = plugin->iface.worker_cmd(&*plugin, &list);
    DomainRegistry::instance().current_ticket = nullptr;
    if (auto* untaken = take_first<urom_worker_cmd_desc>(list)) {
        std::free(untaken);
        if (status == DOCA_SUCCESS) status = DOCA_ERROR_UNEXPECTED;
    }
    if (status == DOCA_SUCCESS || status == DOCA_ERROR_IN_PROGRESS) return;
    // The plugin may have queued a notification that says more.
    progress_plugin(*plugin);
    if (client.is_pending(context)) log_error(status, "the plugin {} refused a command", quote(plugin->name));
    complete(client, {.context = context, .status = status});
}

bool CommandDispatcher::progress_plugin(LoadedPlugin& plugin) {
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
    if (found == clients_.end() || !found->second.is_pending(context)) {
        std::ignore = stray_(
            DOCA_ERROR_NOT_FOUND,
            "dropped a notification of the plugin {}: no command waits with dest_id {} and urom_context {:#x}; copy "
            "both from the command, and answer once",
            quote(plugin.name), notification.dest_id, context);
        return;
    }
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

void CommandDispatcher::complete(HostClient& client, const NotificationHead& head, link::Bytes body) {
    if (!client.is_pending(head.context)) return;
    client.pending[head.context % kMaxSlots] = 0;
    --counters_.queued;
    ++(head.status == DOCA_SUCCESS ? counters_.completed : counters_.failed);
    client.connection.post(link::bytes_of(head), body);
}

}  // namespace softdpu::urom
