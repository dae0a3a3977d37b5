// SPDX-License-Identifier: Apache-2.0
#include "services/urom/ops/plugin/plugin.hpp"

#include <cstring>

namespace softdpu::urom::ops {
namespace {

/// After any work, since the next segment is seldom further off.
constexpr std::chrono::microseconds kAwake{200};

/// Reads a T that is all of `bytes`.
template <class T>
T decode(link::Bytes bytes, const char* what) {
    if (bytes.size() != sizeof(T)) {
        throw Failure(DOCA_ERROR_INVALID_VALUE, "{} has {} bytes in place of {}", what, bytes.size(), sizeof(T));
    }
    T value;
    std::memcpy(&value, bytes.data(), sizeof(T));
    return value;
}

}  // namespace

Plugin::Plugin(urom_worker_ctx& worker) : worker_(worker) { ucs_list_head_init(&answers_); }

Plugin::~Plugin() {
    for (const auto& [id, host] : hosts_) {
        if (host.member != nullptr) host.member->worker_ends();
    }
    hosts_.clear();
    while (ucs_list_is_empty(&answers_) == 0) {
        ucs_list_link_t* first = answers_.next;
        ucs_list_del(first);
        std::free(first);
    }
}

void Plugin::command(uint64_t host, const urom_worker_cmd& command) {
    id_ = command.type;
    try {
        execute(host, command);
    } catch (const Failure& failure) {
        answer(host, command.urom_context, failure.status(),
               {reinterpret_cast<const uint8_t*>(failure.what()), std::strlen(failure.what())});
    }
}

void Plugin::execute(uint64_t host, const urom_worker_cmd& command) {
    const link::Bytes bytes(command.plugin_cmd, command.len);
    const auto kind = decode<Kind>(bytes.first(std::min(bytes.size(), sizeof(Kind))), "the command");
    if (kind > Kind::kCounters) {
        throw Failure(DOCA_ERROR_INVALID_VALUE, "there is no command {}", static_cast<uint32_t>(kind));
    }
    Host& from = hosts_[host];
    const bool sets_up = kind == Kind::kAttach || kind == Kind::kJoin;
    if (sets_up != (from.member == nullptr)) {
        throw Failure(DOCA_ERROR_BAD_STATE, "this connection is {} a group", sets_up ? "already in" : "not in");
    }

    if (kind == Kind::kAttach) {
        if (from.imports.size() == SOFTDPU_UROM_MAX_BUFFERS) {
            throw Failure(DOCA_ERROR_FULL, "a rank has at most {} buffers", SOFTDPU_UROM_MAX_BUFFERS);
        }
        std::unique_ptr<link::Import> import;
        const Status status = link::Import::open(bytes.subspan(sizeof(Attach)), import);
        if (status != DOCA_SUCCESS) throw Failure(status, "the worker cannot import buffer {}", from.imports.size());
        from.imports.push_back(std::move(import));
    } else if (kind == Kind::kJoin) {
        join(host, decode<Join>(bytes, "the command"));
    } else if (kind == Kind::kLeave) {
        return from.member->leave(command.urom_context);
    } else if (kind == Kind::kCounters) {
        return answer(host, command.urom_context, DOCA_SUCCESS, link::bytes_of(from.member->counters()));
    } else {
        return from.member->submit(command.urom_context, decode<Operation>(bytes, "the command"));
    }
    answer(host, command.urom_context, DOCA_SUCCESS, {});
}

void Plugin::join(uint64_t host, const Join& join) {
    if (join.rank >= join.size || join.size > SOFTDPU_UROM_MAX_RANKS) {
        throw Failure(DOCA_ERROR_INVALID_VALUE, "there is no rank {} of {}", join.rank, join.size);
    }
    fabric_.notice_deaths();
    std::vector<std::shared_ptr<Endpoint>> endpoints;
    std::vector<std::vector<BufferKey>> keys;
    for (uint32_t rank = 0; rank < join.size; ++rank) {
        void* address = nullptr;
        if (doca_urom_worker_domain_addr_lookup(&worker_, rank, &address) != DOCA_SUCCESS) {
            throw Failure(DOCA_ERROR_NOT_FOUND, "rank {} is in no domain of this host", rank);
        }
        endpoints.push_back(fabric_.endpoint(address));
        keys.push_back(keys_of(rank));
    }
    Host& own = hosts_[host];
    own.member = std::make_unique<Member>(
        Mesh(fabric_, join, std::move(endpoints)), Buffers(join.rank, keys, std::exchange(own.imports, {})),
        [this, host](uint64_t context, Status status, link::Bytes body) { answer(host, context, status, body); });
}

std::vector<BufferKey> Plugin::keys_of(uint32_t rank) const {
    std::vector<BufferKey> keys;
    size_t length = 0;
    void* key = nullptr;
    while (doca_urom_worker_domain_mkey_lookup(&worker_, rank, static_cast<int>(keys.size()), &length, &key) ==
           DOCA_SUCCESS) {
        keys.push_back(decode<BufferKey>({static_cast<const uint8_t*>(key), length}, "a buffer's key"));
    }
    return keys;
}

void Plugin::host_gone(uint64_t host) {
    const auto gone = hosts_.extract(host);
    if (gone && gone.mapped().member != nullptr) gone.mapped().member->host_gone();
}

void Plugin::progress() {
    bool moved = fabric_.progress();
    while (std::optional<Message> message = fabric_.receive()) {
        moved = true;
        const auto found = std::ranges::find_if(hosts_, [&](const auto& host) {
            return host.second.member != nullptr && host.second.member->is_for_me(message->header);
        });
        found != hosts_.end() ? found->second.member->deliver(std::move(*message))
                              : Mesh::turn_away(fabric_, message->header);
    }
    for (auto& [id, host] : hosts_) {
        if (host.member == nullptr) continue;
        moved |= host.member->progress();
        if (host.member->has_left()) host.member.reset();
    }
    if (moved) awake_until_ = link::in({}) + kAwake;
}

Status Plugin::arm(int& descriptor, int& milliseconds) {
    if (link::in({}) < awake_until_ || ucs_list_is_empty(&answers_) == 0) return DOCA_ERROR_AGAIN;
    const link::ArmResult armed = fabric_.arm();
    if (armed == link::ArmResult::kBusy) return DOCA_ERROR_AGAIN;
    descriptor = fabric_.descriptor();
    for (const auto& [id, host] : hosts_) {
        if (host.member != nullptr && host.member->watches()) milliseconds = Mesh::kTickMilliseconds;
    }
    if (armed == link::ArmResult::kPoll) milliseconds = 1;
    return DOCA_SUCCESS;
}

void Plugin::answer(uint64_t host, uint64_t context, Status status, link::Bytes body) {
    auto* item = static_cast<urom_worker_notif_desc*>(std::calloc(1, sizeof(urom_worker_notif_desc) + body.size()));
    if (item == nullptr) throw std::bad_alloc();
    item->dest_id = host;
    urom_worker_notify& notification = item->worker_notif;
    notification.type = id_;
    notification.urom_context = context;
    notification.len = body.size();
    notification.status = status;
    std::ranges::copy(body, static_cast<uint8_t*>(notification.plugin_notif));
    ucs_list_add_tail(&answers_, &item->entry);
}

bool Plugin::take_answers(ucs_list_link_t& list) {
    if (ucs_list_is_empty(&answers_) != 0) return false;
    ucs_list_splice_tail(&list, &answers_);
    ucs_list_head_init(&answers_);
    return true;
}

}  // namespace softdpu::urom::ops
