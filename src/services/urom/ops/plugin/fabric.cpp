// SPDX-License-Identifier: Apache-2.0
#include "services/urom/ops/plugin/fabric.hpp"

#include <poll.h>

#include <csignal>
#include <cstring>

#include "runtime/base/thread.hpp"
#include "runtime/link/net/socket.hpp"
#include "runtime/link/ucx/transport_setting.hpp"
#include "services/urom/ops/plugin/failure.hpp"

namespace softdpu::urom::ops {
namespace {

/// For less, the message that returns a loan costs more than the copies.
constexpr size_t kSmallestLoan = 8000;
constexpr std::chrono::milliseconds kLastWords{500};

void require(ucs_status_t status, const char* call) {
    if (status != UCS_OK) throw Failure(DOCA_ERROR_DRIVER, "UCX's {} failed: {}", call, ucs_status_string(status));
}

ucp_context_h make_context(const Card& card) {
    ucp_config_t* config = nullptr;
    require(ucp_config_read(nullptr, nullptr, &config), "ucp_config_read");
    if (card.loopback_only) ucp_config_modify(config, "NET_DEVICES", "lo");
    ucp_config_modify(config, "MAX_EAGER_RAILS", "1");  // Several could reorder messages.
    // The mesh has pings of its own, and UCX 1.13's crash on a connection from a process that has ended.
    ucp_config_modify(config, "KEEPALIVE_INTERVAL", "inf");
    ucp_params_t params{};
    params.field_mask = UCP_PARAM_FIELD_FEATURES;
    params.features = UCP_FEATURE_AM | UCP_FEATURE_WAKEUP;
    // Without this, endpoints that survive a dead peer cannot use shared memory.
    if (transports_share_memory()) ucp_config_modify(config, "MM_ERROR_HANDLING", "y");
    if (transports_include_tcp())
        link::prefer_transport_setting(config, "TCP", "CONN_NB", "y");  // Or TCP blocks in connect.
    ucp_context_h context = nullptr;
    const ucs_status_t status = ucp_init(&params, config, &context);
    ucp_config_release(config);
    require(status, "ucp_init");
    return context;
}

ucp_request_param_t host_memory() {
    ucp_request_param_t param{};
    param.op_attr_mask = UCP_OP_ATTR_FIELD_MEMORY_TYPE;
    param.memory_type = UCS_MEMORY_TYPE_HOST;
    return param;
}

}  // namespace

Fabric::Fabric() {
    const SignalsBlocked blocked;  // UCX starts a thread, which must not take the worker's signals.
    context_.reset(make_context(card_));
    const ucp_worker_params_t params{};
    ucp_worker_h worker = nullptr;
    require(ucp_worker_create(context_.get(), &params, &worker), "ucp_worker_create");
    worker_.reset(worker);
    require(ucp_worker_get_efd(worker, &descriptor_), "ucp_worker_get_efd");

    ucp_am_handler_param_t handler{};
    handler.field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_CB |
                         UCP_AM_HANDLER_PARAM_FIELD_ARG | UCP_AM_HANDLER_PARAM_FIELD_FLAGS;
    handler.flags = UCP_AM_FLAG_WHOLE_MSG | UCP_AM_FLAG_PERSISTENT_DATA;
    handler.cb = on_message;
    handler.arg = this;
    require(ucp_worker_set_am_recv_handler(worker, &handler), "ucp_worker_set_am_recv_handler");

    ucp_address_t* address = nullptr;
    require(ucp_worker_get_address(worker, &address, &card_.address_size), "ucp_worker_get_address");
    if (card_.node != 0) card_.arena = arena_.name();
    address_.resize(sizeof(card_) + card_.address_size);
    std::memcpy(address_.data(), &card_, sizeof(card_));
    std::memcpy(address_.data() + sizeof(card_), address, card_.address_size);
    ucp_worker_release_address(worker, address);
}

Fabric::~Fabric() {
    const ucp_request_param_t param{};
    for (const auto& [id, endpoint] : endpoints_) {
        notice_death(*endpoint);
        if (endpoint->status != UCS_OK) disconnect(*endpoint);
        if (endpoint->handle != nullptr)
            track(ucp_ep_flush_nbx(endpoint->handle, &param), std::make_shared<Transfer>());
    }
    for (const link::Deadline deadline = link::in(kLastWords); !transfers_.empty() && link::in({}) < deadline;) {
        if (!progress()) ::poll(nullptr, 0, 1);
        arrived_.clear();
    }
    arrived_.clear();
    for (const auto& [id, endpoint] : endpoints_) disconnect(*endpoint);
    for (const auto& [request, transfer] : transfers_) ucp_request_free(request);
}

std::shared_ptr<Endpoint> Fabric::endpoint(const void* address) {
    Card card{};
    std::memcpy(&card.version, address, sizeof(card.version));
    if (card.version != kPluginVersion) {
        throw Failure(DOCA_ERROR_NOT_SUPPORTED, "another rank's plugin has version {}, and this one's has {}",
                      card.version, kPluginVersion);
    }
    std::memcpy(&card, address, sizeof(card));
    std::shared_ptr<Endpoint>& known = endpoints_[card.worker];
    if (known != nullptr && known->status == UCS_OK) return known;
    if (known != nullptr) disconnect(*known);
    const uint8_t* bytes = static_cast<const uint8_t*>(address) + sizeof(card);
    known = std::make_shared<Endpoint>();
    known->card = card;
    known->address.assign(bytes, bytes + card.address_size);
    return known;
}

void Fabric::notice_death(Endpoint& endpoint) {
    // Having mapped the arena proves that the process id is valid here. UCX notices the end of other connections.
    if (endpoint.status != UCS_OK || endpoint.arena.data() == nullptr) return;
    if (::kill(endpoint.card.arena.process, 0) != 0 && errno == ESRCH) endpoint.status = UCS_ERR_CONNECTION_RESET;
}

void Fabric::notice_deaths() {
    for (const auto& [id, endpoint] : endpoints_) notice_death(*endpoint);
}

Endpoint* Fabric::find(uint64_t worker) const {
    const auto found = endpoints_.find(worker);
    return found != endpoints_.end() ? found->second.get() : nullptr;
}

void Fabric::map_arena(Endpoint& endpoint) const {
    if (endpoint.arena.data() != nullptr || card_.node == 0 || endpoint.card.node != card_.node) return;
    endpoint.arena.map(endpoint.card.arena, Arena::kSize);
}

void Fabric::connect(Endpoint& endpoint) {
    map_arena(endpoint);
    ucp_ep_params_t params{};
    params.field_mask =
        UCP_EP_PARAM_FIELD_REMOTE_ADDRESS | UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE | UCP_EP_PARAM_FIELD_ERR_HANDLER;
    params.address = reinterpret_cast<const ucp_address_t*>(endpoint.address.data());
    params.err_mode = UCP_ERR_HANDLING_MODE_PEER;
    params.err_handler = {[](void* own, ucp_ep_h, ucs_status_t why) { static_cast<Endpoint*>(own)->status = why; },
                          &endpoint};
    const ucs_status_t status = ucp_ep_create(worker_.get(), &params, &endpoint.handle);
    if (status == UCS_OK) return;
    endpoint.status = status;
    endpoint.handle = nullptr;
}

void Fabric::disconnect(Endpoint& endpoint) {
    if (endpoint.status == UCS_OK) endpoint.status = UCS_ERR_CANCELED;
    for (const auto& loan : std::exchange(endpoint.loans, {})) {
        arena_.retire(loan->header.loan_slot);  // If the other worker lives, it may yet read it.
        loan->status = endpoint.status;
    }
    if (endpoint.handle == nullptr) return;
    ucp_request_param_t param{};
    param.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS;
    param.flags = UCP_EP_CLOSE_FLAG_FORCE;
    track(ucp_ep_close_nbx(std::exchange(endpoint.handle, nullptr), &param), std::make_shared<Transfer>());
}

Flight Fabric::send(Endpoint& endpoint, const Header& header, Slot slot, size_t size) {
    auto transfer = std::make_shared<Transfer>(Transfer{header, std::move(slot)});
    transfer->header.worker = card_.worker;
    if (endpoint.handle == nullptr && endpoint.status == UCS_OK) connect(endpoint);
    if (endpoint.status != UCS_OK) return track(UCS_STATUS_PTR(endpoint.status), transfer);
    transfer->header.can_borrow = endpoint.arena.data() != nullptr;
    if (const auto index = arena_.index_of(transfer->slot); index && endpoint.can_borrow && size >= kSmallestLoan) {
        transfer->header.loan_slot = *index;
        transfer->header.loan_size = size;
        Flight notice = send(endpoint, transfer->header);
        if (notice->status != UCS_OK && notice->status != UCS_INPROGRESS) return notice;
        return endpoint.loans.emplace_back(transfer);
    }
    ucp_request_param_t param = host_memory();
    if (header.topic == Topic::kAbort) {  // Its sender may not stay for a fetch.
        param.op_attr_mask |= UCP_OP_ATTR_FIELD_FLAGS;
        param.flags = UCP_AM_SEND_FLAG_EAGER;
    }
    return track(
        ucp_am_send_nbx(endpoint.handle, 0, &transfer->header, sizeof(header), transfer->slot.get(), size, &param),
        transfer);
}

Flight Fabric::fetch(Message message, Slot slot) {
    auto transfer = std::make_shared<Transfer>(Transfer{message.header, std::move(slot)});
    if (!message.at_sender) {
        if (message.size > 0) std::memcpy(transfer->slot.get(), message.data.get(), message.size);
        return track(nullptr, transfer);
    }
    const ucp_request_param_t param = host_memory();
    return track(
        ucp_am_recv_data_nbx(worker_.get(), message.at_sender.release(), transfer->slot.get(), message.size, &param),
        transfer);
}

Flight Fabric::track(ucs_status_ptr_t request, std::shared_ptr<Transfer> transfer) {
    if (UCS_PTR_IS_PTR(request)) return transfers_.emplace_back(request, std::move(transfer)).second;
    transfer->status = UCS_PTR_STATUS(request);
    transfer->slot = nullptr;
    return transfer;
}

ucs_status_t Fabric::on_message(void* self, const void* header, size_t header_size, void* data, size_t size,
                                const ucp_am_recv_param_t* param) {
    if (header_size != sizeof(Header) || size > kSegment) return UCS_OK;
    auto& fabric = *static_cast<Fabric*>(self);
    Message& message = fabric.arrived_.emplace_back();
    std::memcpy(&message.header, header, sizeof(Header));
    if (size == 0) return UCS_OK;
    message.size = size;
    const Message::Release release{fabric.worker_.get()};
    if ((param->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV) != 0) {
        message.at_sender = {data, release};
    } else {
        message.data.reset(static_cast<uint8_t*>(data), release);
    }
    return UCS_INPROGRESS;
}

bool Fabric::progress() {
    const bool moved = ucp_worker_progress(worker_.get()) != 0;
    const size_t finished = std::erase_if(transfers_, [](const auto& entry) {
        const auto& [request, transfer] = entry;
        transfer->status = ucp_request_check_status(request);
        if (transfer->status == UCS_INPROGRESS) return false;
        ucp_request_free(request);
        transfer->slot = nullptr;
        return true;
    });
    return moved || finished > 0;
}

std::optional<Message> Fabric::receive() {
    while (!arrived_.empty()) {
        Message message = std::move(arrived_.front());
        arrived_.pop_front();
        if (settle_loans(message)) return message;
    }
    return std::nullopt;
}

/// Whether the message is for a group.
bool Fabric::settle_loans(Message& message) {
    const Header& header = message.header;
    const auto found = endpoints_.find(header.worker);
    if (found == endpoints_.end()) return header.topic != Topic::kReturn && header.loan_size == 0;
    const std::shared_ptr<Endpoint>& sender = found->second;
    sender->can_borrow = header.can_borrow != 0;
    if (header.topic == Topic::kReturn) {
        std::erase_if(sender->loans, [&](const auto& loan) {
            // A broadcast lends one slot to several ranks, which may share a worker.
            if (loan->header.loan_slot != header.loan_slot || loan->header.to != header.from) return false;
            loan->status = UCS_OK;
            loan->slot = nullptr;
            return true;
        });
        return false;
    }
    if (header.loan_size == 0) return true;
    map_arena(*sender);
    if (sender->arena.data() == nullptr || header.loan_slot >= Arena::kSlots || header.loan_size > kSegment) {
        return false;
    }
    message.size = header.loan_size;
    message.data.reset(sender->arena.data() + Arena::offset_of(header.loan_slot),
                       [this, sender, slot = header.loan_slot, borrower = header.to](uint8_t*) {
                           send(*sender, {.topic = Topic::kReturn, .from = borrower, .loan_slot = slot});
                       });
    return true;
}

Fabric::Rest Fabric::arm() {
    // A failed endpoint's unsent messages would keep UCX awake.
    std::erase_if(endpoints_, [this](const auto& entry) {
        Endpoint& endpoint = *entry.second;
        if (endpoint.status != UCS_OK) disconnect(endpoint);
        return endpoint.handle == nullptr && entry.second.use_count() == 1;
    });
    for (int attempt = 0; attempt < 4; ++attempt) {
        if (progress() || !arrived_.empty()) return Rest::kNone;
        if (ucp_worker_arm(worker_.get()) == UCS_OK) return Rest::kSleep;
    }
    notice_deaths();
    return Rest::kNap;  // UCX has no event for room in a shared-memory queue.
}

}  // namespace softdpu::urom::ops
