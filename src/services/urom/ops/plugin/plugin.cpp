// SPDX-License-Identifier: Apache-2.0
#include "services/urom/ops/plugin/plugin.hpp"

#include <cstring>

#include "runtime/base/wire.hpp"

namespace softdpu::urom::ops {
namespace {

/// How long to keep polling after any work, because the next segment usually arrives within this time.
constexpr std::chrono::microseconds kSpinTime{200};

/// Decodes a T that must fill `bytes` exactly.
template <class T>
T decode(link::Bytes bytes, const char* what) {
    if (bytes.size() != sizeof(T)) {
        throw Error(DOCA_ERROR_INVALID_VALUE, "{} has {} bytes in place of {}", what, bytes.size(), sizeof(T));
    }
    T value;
    std::memcpy(&value, bytes.data(), sizeof(T));
    return value;
}

}  // namespace

OpsPlugin::OpsPlugin(urom_worker_ctx& worker) : worker_(worker) { ucs_list_head_init(&replies_); }

OpsPlugin::~OpsPlugin() {
    for (const auto& [id, host] : hosts_) {
        if (host.group_rank != nullptr) host.group_rank->worker_stopping();
    }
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
        execute(host, command);
    } catch (const Error& failure) {
        reply(host, command.urom_context, failure.status(), as_bytes(std::string_view(failure.what())));
    }
}

void OpsPlugin::execute(uint64_t host, const urom_worker_cmd& command) {
    const link::Bytes bytes(command.plugin_cmd, command.len);
    const auto opcode = decode<Opcode>(bytes.first(std::min(bytes.size(), sizeof(Opcode))), "the command");
    if (opcode > Opcode::kCounters) {
        throw Error(DOCA_ERROR_INVALID_VALUE, "there is no command {}", static_cast<uint32_t>(opcode));
    }
    HostState& from = hosts_[host];
    const bool sets_up = opcode == Opcode::kAttach || opcode == Opcode::kJoin;
    if (sets_up != (from.group_rank == nullptr)) {
        throw Error(DOCA_ERROR_BAD_STATE, "this connection is {} a group", sets_up ? "already in" : "not in");
    }

    if (opcode == Opcode::kAttach) {
        if (from.imports.size() == SOFTDPU_UROM_MAX_BUFFERS) {
            throw Error(DOCA_ERROR_FULL, "a rank has at most {} buffers", SOFTDPU_UROM_MAX_BUFFERS);
        }
        std::unique_ptr<link::Import> import;
        const Status status = link::Import::open(bytes.subspan(sizeof(AttachCommand)), import);
        if (status != DOCA_SUCCESS) throw Error(status, "the worker cannot import buffer {}", from.imports.size());
        from.imports.push_back(std::move(import));
    } else if (opcode == Opcode::kJoin) {
        join(host, decode<JoinCommand>(bytes, "the command"));
    } else if (opcode == Opcode::kLeave) {
        return from.group_rank->leave(command.urom_context);
    } else if (opcode == Opcode::kCounters) {
        return reply(host, command.urom_context, DOCA_SUCCESS, link::bytes_of(from.group_rank->counters()));
    } else {
        return from.group_rank->submit(command.urom_context, decode<OpCommand>(bytes, "the command"));
    }
    reply(host, command.urom_context, DOCA_SUCCESS, {});
}

void OpsPlugin::join(uint64_t host, const JoinCommand& join) {
    if (join.rank >= join.size || join.size > SOFTDPU_UROM_MAX_RANKS) {
        throw Error(DOCA_ERROR_INVALID_VALUE, "there is no rank {} of {}", join.rank, join.size);
    }
    transport_.check_peers_alive();
    std::vector<std::shared_ptr<AmEndpoint>> endpoints;
    std::vector<std::vector<BufferKey>> keys;
    for (uint32_t rank = 0; rank < join.size; ++rank) {
        void* address = nullptr;
        if (doca_urom_worker_domain_addr_lookup(&worker_, rank, &address) != DOCA_SUCCESS) {
            throw Error(DOCA_ERROR_NOT_FOUND, "rank {} is in no domain of this host", rank);
        }
        endpoints.push_back(transport_.endpoint(address));
        keys.push_back(keys_of(rank));
    }
    HostState& own = hosts_[host];
    own.group_rank = std::make_unique<GroupRank>(
        Communicator(transport_, join, std::move(endpoints)),
        GroupBuffers(join.rank, keys, std::exchange(own.imports, {})),
        [this, host](uint64_t context, Status status, link::Bytes body) { reply(host, context, status, body); });
}

std::vector<BufferKey> OpsPlugin::keys_of(uint32_t rank) const {
    std::vector<BufferKey> keys;
    size_t length = 0;
    void* key = nullptr;
    while (doca_urom_worker_domain_mkey_lookup(&worker_, rank, static_cast<int>(keys.size()), &length, &key) ==
           DOCA_SUCCESS) {
        keys.push_back(decode<BufferKey>({static_cast<const uint8_t*>(key), length}, "a buffer's key"));
    }
    return keys;
}

void OpsPlugin::host_gone(uint64_t host) {
    const auto gone = hosts_.extract(host);
    if (gone && gone.mapped().group_rank != nullptr) gone.mapped().group_rank->host_gone();
}

void OpsPlugin::progress() {
    bool progressed = transport_.progress();
    while (std::optional<AmMessage> message = transport_.receive()) {
        progressed = true;
        const auto found = std::ranges::find_if(hosts_, [&](const auto& host) {
            return host.second.group_rank != nullptr && host.second.group_rank->accepts(message->header);
        });
        found != hosts_.end() ? found->second.group_rank->deliver(std::move(*message))
                              : Communicator::reject(transport_, message->header);
    }
    for (auto& [id, host] : hosts_) {
        if (host.group_rank == nullptr) continue;
        progressed |= host.group_rank->progress();
        if (host.group_rank->has_left()) host.group_rank.reset();
    }
    if (progressed) spin_until_ = RunClock::now() + kSpinTime;
}

Status OpsPlugin::arm(int& descriptor, int& milliseconds) {
    if (RunClock::now() < spin_until_ || ucs_list_is_empty(&replies_) == 0) return DOCA_ERROR_AGAIN;
    const link::ArmResult armed = transport_.arm();
    if (armed == link::ArmResult::kBusy) return DOCA_ERROR_AGAIN;
    descriptor = transport_.descriptor();
    for (const auto& [id, host] : hosts_) {
        if (host.group_rank != nullptr && host.group_rank->needs_tick()) milliseconds = Communicator::kTickMilliseconds;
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
