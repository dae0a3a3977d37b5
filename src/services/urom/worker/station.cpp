// SPDX-License-Identifier: Apache-2.0
#include "services/urom/worker/station.hpp"

#include <algorithm>
#include <cstring>

#include "runtime/base/api.hpp"
#include "runtime/base/text.hpp"
#include "services/urom/worker/domains.hpp"

namespace softdpu::urom {
namespace {

/// Far above any message, because plugins pack without a look at the room.
constexpr size_t kPackingRoom = size_t{4} << 20;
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

Station::Station(std::list<Plugin>& plugins, std::unique_ptr<link::Listener> listener)
    : plugins_(plugins),
      listener_(std::move(listener)),
      packed_(std::make_unique_for_overwrite<uint8_t[]>(kPackingRoom)) {
    poller_.add(*listener_);
}

bool Station::step() {
    bool busy = false;
    for (size_t n = poller_.refresh(); n > 0; --n) {
        const link::Endpoint* endpoint = poller_.next();
        if (endpoint == nullptr) break;
        busy |= endpoint->owner != nullptr ? serve(*static_cast<Guest*>(endpoint->owner)) : accept();
    }
    for (Plugin& plugin : plugins_) busy |= collect(plugin);
    return busy;
}

bool Station::accept() {
    auto channel = listener_->accept();
    if (!channel) return false;
    ++arrivals_;
    guests_.try_emplace(arrivals_, arrivals_, std::move(channel), poller_);
    return true;
}

bool Station::serve(Guest& guest) {
    try {
        int count = 0;
        for (; count < kBurst; ++count) {
            const auto message = guest.line.peek();
            if (!message) break;
            handle(guest, MessageReader(*message));
            guest.line.pop();
        }
        if (count > 0 || !guest.line.ended()) return count > 0;
    } catch (const Error& error) {
        warn("dropped {}: {}", guest.line.channel().peer_name(), error.what());
    }
    dismiss(guest);
    return true;
}

void Station::handle(Guest& guest, MessageReader message) {
    using Role = Guest::Role;
    const Kind kind = message.kind();
    if (guest.role == Role::kCommands && kind == Kind::kCommand) return run_command(guest, message);
    if (guest.role == Role::kNew && kind == Kind::kAttach) {
        guest.ticket = message.text();
        guest.max_message = std::min(message.number(), kLargestMessage);
        guest.role = Role::kCommands;
        ++counters_.hosts;
    } else if (guest.role == Role::kNew && kind == Kind::kJoin) {
        guest.ticket = message.text();
        join(guest);
    } else if (guest.role == Role::kJoining && kind == Kind::kRosterPart && guest.roster.size() < kMaxRosterSize) {
        guest.roster += message.text();
    } else if (guest.role == Role::kJoining && kind == Kind::kDone) {
        Domains::instance().add(&guest, guest.ticket, std::exchange(guest.roster, {}));
        domain_guests_.push_back(&guest);
        guest.role = Role::kDomain;
        guest.line.post(urom::message(Kind::kDone));
    } else if (guest.role != Role::kCommands && kind == Kind::kLeave) {
        Domains::instance().remove(&guest);
        guest.role = Role::kLeft;
    } else {
        throw_out_of_turn();
    }
}

void Station::join(Guest& guest) {
    guest.role = Guest::Role::kJoining;
    try {
        for (Plugin& plugin : plugins_) guest.line.post(message(Kind::kAddress, plugin.name, plugin.address()));
        guest.line.post(message(Kind::kDone));
    } catch (const Refusal& error) {
        guest.line.post(refusal(error.status, error.what()));
    }
}

void Station::dismiss(Guest& guest) {
    if (guest.role == Guest::Role::kCommands) {
        --counters_.hosts;
        counters_.queued -= guest.unanswered.size() - std::ranges::count(guest.unanswered, 0);
        for (Plugin& plugin : plugins_) {
            if (plugin.host_gone != nullptr) plugin.host_gone(&plugin, guest.id);
        }
    }
    Domains::instance().remove(&guest);
    std::erase(domain_guests_, &guest);
    guests_.erase(uint64_t{guest.id});
}

/// A domain that was stopped before a command was submitted must not serve it. The only message left to come on its
/// line is the one that says so.
void Station::notice_departures(const std::string& ticket) {
    for (Guest* guest : domain_guests_) {
        if (guest->ticket != ticket || !guest->line.take()) continue;
        Domains::instance().remove(guest);
        guest->role = Guest::Role::kLeft;
    }
}

void Station::run_command(Guest& guest, MessageReader& command) {
    const uint64_t type = command.number();
    const uint64_t context = command.number();
    const std::string_view bytes = command.rest();
    const size_t slot = context % kMaxSlots;
    if (slot >= guest.unanswered.size()) guest.unanswered.resize(slot + 1);
    if (context == 0 || guest.unanswered[slot] != 0) throw_out_of_turn();
    guest.unanswered[slot] = context;
    ++counters_.commands;
    ++counters_.queued;

    const auto plugin = std::ranges::find(plugins_, type, &Plugin::id);
    if (plugin == plugins_.end()) return answer(guest, {.context = context, .status = DOCA_ERROR_NOT_SUPPORTED});
    // Plugins read their command's fixed part before they check its length.
    constexpr size_t kSlack = 256;
    auto* descriptor =
        static_cast<urom_worker_cmd_desc*>(std::malloc(sizeof(urom_worker_cmd_desc) + bytes.size() + kSlack));
    if (descriptor == nullptr) return answer(guest, {.context = context, .status = DOCA_ERROR_NO_MEMORY});
    descriptor->dest_id = guest.id;
    descriptor->worker_cmd.type = type;
    descriptor->worker_cmd.urom_context = context;
    descriptor->worker_cmd.len = bytes.size();
    std::memset(std::ranges::copy(bytes, descriptor->worker_cmd.plugin_cmd).out, 0, kSlack);

    ucs_list_link_t list;
    ucs_list_head_init(&list);
    ucs_list_add_tail(&list, &descriptor->entry);
    notice_departures(guest.ticket);
    Domains::instance().asker = &guest.ticket;
    Status status = plugin->iface.worker_cmd(&*plugin, &list);
    Domains::instance().asker = nullptr;
    if (auto* untaken = take_first<urom_worker_cmd_desc>(list)) {
        std::free(untaken);
        if (status == DOCA_SUCCESS) status = DOCA_ERROR_UNEXPECTED;
    }
    if (status == DOCA_SUCCESS || status == DOCA_ERROR_IN_PROGRESS) return;
    // The plugin may have queued a notification that says more.
    collect(*plugin);
    if (guest.awaits(context)) fail(status, "the plugin {} refused a command", quote(plugin->name));
    answer(guest, {.context = context, .status = status});
}

bool Station::collect(Plugin& plugin) {
    ucs_list_link_t list;
    ucs_list_head_init(&list);
    plugin.iface.progress(&plugin, &list);
    bool any = false;
    while (auto* notification = take_first<urom_worker_notif_desc>(list)) {
        forward(plugin, *notification);
        std::free(notification);
        any = true;
    }
    return any;
}

void Station::forward(Plugin& plugin, urom_worker_notif_desc& notification) {
    const auto found = guests_.find(notification.dest_id);
    urom_worker_notify& notify = notification.worker_notif;
    const uint64_t context = notify.urom_context;
    if (found == guests_.end() && notification.dest_id - 1 < arrivals_) return;  // Its host has gone.
    if (found == guests_.end() || !found->second.awaits(context)) {
        stray_(DOCA_ERROR_NOT_FOUND,
               "dropped a notification of the plugin {}: no command waits with dest_id {} and urom_context {:#x}; copy "
               "both from the command, and answer once",
               quote(plugin.name), notification.dest_id, context);
        return;
    }
    Guest& guest = found->second;
    size_t size = std::min(notify.len, kPackingRoom) + kNotifyHeader;
    Status status = DOCA_SUCCESS;
    if (size <= guest.max_message) {
        size = guest.max_message;
        status = plugin.iface.notif_pack(&notify, &size, packed_.get());
    }
    if (status == DOCA_SUCCESS && (size < kNotifyHeader || size > guest.max_message)) {
        status =
            fail(DOCA_ERROR_INVALID_VALUE, "a notification of the plugin {} has {} bytes; it must have from {} to {}",
                 quote(plugin.name), size, kNotifyHeader, guest.max_message);
    }
    if (status != DOCA_SUCCESS) return answer(guest, {.context = context, .status = status});
    const auto& packed = *reinterpret_cast<const urom_worker_notify*>(packed_.get());
    answer(guest, {.context = context, .status = number_of(packed.status), .length = packed.len},
           {&packed_[kNotifyHeader], size - kNotifyHeader});
}

void Station::answer(Guest& guest, const NotificationHead& head, link::Bytes body) {
    if (!guest.awaits(head.context)) return;
    guest.unanswered[head.context % kMaxSlots] = 0;
    --counters_.queued;
    ++(head.status == DOCA_SUCCESS ? counters_.completed : counters_.failed);
    guest.line.post(link::bytes_of(head), body);
}

}  // namespace softdpu::urom
