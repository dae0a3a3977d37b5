// SPDX-License-Identifier: Apache-2.0
#include "services/urom/ops/plugin/plugin.hpp"

#include <cstring>

#include "runtime/base/wire.hpp"

namespace softdpu::urom::ops {
namespace {

/// How long to keep polling after any work, because the next segment usually arrives within this time.
constexpr std::chrono::microseconds kSpinTime{200};

}  // namespace

OpsPlugin::OpsPlugin(urom_worker_ctx& worker) : worker_(worker) { ucs_list_head_init(&replies_); }

OpsPlugin::~OpsPlugin() {
    for (auto& [id, host] : hosts_)
        host.abort_all("the worker of rank {} was told to end, as happens when its daemon or its host ends");
    hosts_.clear();
    while (ucs_list_is_empty(&replies_) == 0) {
        ucs_list_link_t* first = replies_.next;
        ucs_list_del(first);
        std::free(first);
    }
}

void OpsPlugin::command(uint64_t host, const urom_worker_cmd& command) {
    id_ = command.type;
    try {
        auto found = hosts_.find(host);
        if (found == hosts_.end()) {
            found = hosts_
                        .try_emplace(host, transport_, std::bind_front(&OpsPlugin::look_up, this),
                                     std::bind_front(&OpsPlugin::reply, this, host))
                        .first;
        }
        found->second.execute(command.urom_context, {command.plugin_cmd, command.len});
    } catch (const Error& failure) {
        reply(host, command.urom_context, failure.status(), as_bytes(std::string_view(failure.what())));
    }
}

std::pair<const void*, std::vector<BufferKey>> OpsPlugin::look_up(uint32_t rank) const {
    void* address = nullptr;
    if (doca_urom_worker_domain_addr_lookup(&worker_, rank, &address) != DOCA_SUCCESS) {
        throw Error(DOCA_ERROR_NOT_FOUND, "rank {} is in no domain of this host", rank);
    }
    std::vector<BufferKey> keys;
    size_t length = 0;
    void* key = nullptr;
    while (doca_urom_worker_domain_mkey_lookup(&worker_, rank, static_cast<int>(keys.size()), &length, &key) ==
           DOCA_SUCCESS) {
        keys.push_back(decode<BufferKey>({static_cast<const uint8_t*>(key), length}, "a buffer's key"));
    }
    return {address, keys};
}

void OpsPlugin::host_gone(uint64_t host) {
    const auto gone = hosts_.extract(host);
    if (gone) gone.mapped().abort_all("the host of rank {} has gone");
}

void OpsPlugin::progress() {
    bool progressed = transport_.progress();
    while (std::optional<AmMessage> message = transport_.receive()) {
        progressed = true;
        const AmHeader& header = message->header;
        const auto found = std::ranges::find_if(hosts_, [&](const auto& host) { return host.second.accepts(header); });
        if (found != hosts_.end()) {
            found->second.deliver(std::move(*message));
        } else if (header.type <= AmType::kLeave) {
            Communicator::answer_for_absent(transport_, header, AmType::kNoSuchRank);
        }
    }
    for (auto& [id, host] : hosts_) progressed |= host.progress();
    if (progressed) spin_until_ = RunClock::now() + kSpinTime;
}

Status OpsPlugin::arm(int& descriptor, int& milliseconds) {
    if (RunClock::now() < spin_until_ || ucs_list_is_empty(&replies_) == 0) return DOCA_ERROR_AGAIN;
    const link::ArmResult armed = transport_.arm();
    if (armed == link::ArmResult::kBusy) return DOCA_ERROR_AGAIN;
    descriptor = transport_.descriptor();
    for (const auto& [id, host] : hosts_) {
        if (host.needs_tick()) milliseconds = Communicator::kTickMilliseconds;
    }
    if (armed == link::ArmResult::kPoll) milliseconds = 1;
    return DOCA_SUCCESS;
}

void OpsPlugin::reply(uint64_t host, uint64_t context, Status status, link::Bytes body) {
    auto* item = static_cast<urom_worker_notif_desc*>(std::calloc(1, sizeof(urom_worker_notif_desc) + body.size()));
    if (item == nullptr) throw std::bad_alloc();
    item->dest_id = host;
    urom_worker_notify& notification = item->worker_notif;
    notification.type = id_;
    notification.urom_context = context;
    notification.len = body.size();
    notification.status = status;
    std::ranges::copy(body, static_cast<uint8_t*>(notification.plugin_notif));
    ucs_list_add_tail(&replies_, &item->entry);
}

bool OpsPlugin::take_replies(ucs_list_link_t& list) {
    if (ucs_list_is_empty(&replies_) != 0) return false;
    ucs_list_splice_tail(&list, &replies_);
    ucs_list_head_init(&replies_);
    return true;
}

}  // namespace softdpu::urom::ops
