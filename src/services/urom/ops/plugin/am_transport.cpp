// SPDX-License-Identifier: Apache-2.0
#include "services/urom/ops/plugin/am_transport.hpp"

#include <poll.h>

#include <csignal>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "runtime/base/wire.hpp"
#include "runtime/link/channel/channel.hpp"
#include "runtime/link/net/socket.hpp"
#include "runtime/link/node/hash.hpp"

namespace softdpu::urom::ops {
namespace {

bool has_item(std::string_view list, std::string_view name) {
    return ("," + std::string(list) + ",").find("," + std::string(name) + ",") != std::string::npos;
}

uint32_t exposed_operations() {
    const char* list = std::getenv(kExposedVariable);
    uint32_t exposed = 0;
    for (uint32_t index = 0; is_operation(Opcode{index}); ++index) {
        if (list == nullptr || has_item(list, name_of(Opcode{index}))) exposed |= bit_of(Opcode{index});
    }
    return exposed;
}

/// Whether UCX_TLS allows any of these transports.
bool transports_allow(std::initializer_list<std::string_view> names) {
    const char* variable = std::getenv("UCX_TLS");
    std::string_view list = variable != nullptr ? variable : "all";
    const bool excludes = list.starts_with('^');
    list.remove_prefix(excludes ? 1 : 0);
    bool named = has_item(list, "all");
    for (const std::string_view name : names) named |= has_item(list, name);
    return named != excludes;
}

bool transports_share_memory() { return transports_allow({"sm", "shm", "mm", "posix", "sysv"}); }

/// Reads this process's attributes from its environment. The caller sets the last three fields.
WorkerAttrs local_worker_attrs() {
    std::string boot;
    std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
    std::error_code ignored;
    const std::string network = boot + std::filesystem::read_symlink("/proc/thread-self/ns/net", ignored).string();
    return {.version = kPluginVersion,
            .worker = link::hash_of(link::hex(link::random_token())),
            .network = link::hash_of(network),
            .node = transports_share_memory() ? link::hash_of(network + link::node_name()) : 0,
            .exposed = exposed_operations(),
            .loopback_only = std::getenv("UCX_NET_DEVICES") == nullptr};
}

/// Below this size, the message that returns a loan costs more than copying the data.
constexpr size_t kMinLoanSize = 8000;
constexpr std::chrono::milliseconds kFlushTimeout{500};

ucp_context_h make_context(const WorkerAttrs& attrs) {
    link::UcxConfig config;
    if (attrs.loopback_only) config.set("NET_DEVICES", "lo");
    // Communicator sends its own pings. UCX 1.13's keepalive crashes on a connection from a process that has exited.
    config.set("KEEPALIVE_INTERVAL", "inf");
    // Without this, endpoints that survive a dead peer cannot use shared memory.
    if (transports_share_memory()) config.set("MM_ERROR_HANDLING", "y");
    if (transports_allow({"tcp"})) config.connect_without_blocking();
    return config.make_context(false);
}

ucp_request_param_t host_memory() {
    ucp_request_param_t param{};
    param.op_attr_mask = UCP_OP_ATTR_FIELD_MEMORY_TYPE;
    param.memory_type = UCS_MEMORY_TYPE_HOST;
    return param;
}

}  // namespace

AmTransport::AmTransport()
    : attrs_(local_worker_attrs()),
      context_(make_context(attrs_)),
      worker_(context_.get(), UCS_THREAD_MODE_SINGLE, on_message, this, UCP_AM_FLAG_PERSISTENT_DATA) {
    const std::string ucp_address = worker_.address();
    const std::string network_address = attrs_.loopback_only ? "" : worker_.address(/*network_only=*/true);
    attrs_.address_size = ucp_address.size();
    attrs_.network_address_size = network_address.size();
    if (attrs_.node != 0) attrs_.arena = arena_.name();
    WireWriter(address_).put(attrs_).put_raw(ucp_address).put_raw(network_address);
}

AmTransport::~AmTransport() {
    const ucp_request_param_t param{};
    for (const auto& [id, endpoint] : endpoints_) {
        check_peer_alive(*endpoint);
        if (endpoint->status != UCS_OK) disconnect(*endpoint);
        if (endpoint->handle != nullptr)
            track(ucp_ep_flush_nbx(endpoint->handle, &param), std::make_shared<AmTransfer>());
    }
    for (const link::Deadline deadline = link::deadline_after(kFlushTimeout);
         !transfers_.empty() && RunClock::now() < deadline;) {
        if (!progress()) ::poll(nullptr, 0, 1);
        arrived_.clear();
    }
    arrived_.clear();
    for (const auto& [id, endpoint] : endpoints_) disconnect(*endpoint);
    for (const auto& [request, transfer] : transfers_) ucp_request_free(request);
}

std::shared_ptr<AmEndpoint> AmTransport::endpoint(const void* address) {
    WorkerAttrs attrs{};
    std::memcpy(&attrs.version, address, sizeof(attrs.version));
    if (attrs.version != kPluginVersion) {
        throw Error(DOCA_ERROR_NOT_SUPPORTED, "another rank's plugin has version {}, and this one's has {}",
                    attrs.version, kPluginVersion);
    }
    std::memcpy(&attrs, address, sizeof(attrs));
    std::shared_ptr<AmEndpoint>& known = endpoints_[attrs.worker];
    if (known != nullptr && known->status == UCS_OK) return known;
    if (known != nullptr) disconnect(*known);
    const uint8_t* bytes = static_cast<const uint8_t*>(address) + sizeof(attrs);
    known = std::make_shared<AmEndpoint>();
    known->attrs = attrs;
    // UCX would use shared memory between two network namespaces, where its signal cannot wake a worker that sleeps.
    const bool is_beyond = attrs.network != attrs_.network;
    if (is_beyond) bytes += attrs.address_size;
    known->address.assign(bytes, bytes + (is_beyond ? attrs.network_address_size : attrs.address_size));
    return known;
}

void AmTransport::check_peer_alive(AmEndpoint& endpoint) {
    // A mapped arena proves that the pid is valid in this namespace. UCX detects the loss of other peers.
    if (endpoint.status != UCS_OK || endpoint.arena.data() == nullptr) return;
    if (::kill(endpoint.attrs.arena.process, 0) != 0 && errno == ESRCH) endpoint.status = UCS_ERR_CONNECTION_RESET;
}

void AmTransport::check_peers_alive() {
    for (const auto& [id, endpoint] : endpoints_) check_peer_alive(*endpoint);
}

AmEndpoint* AmTransport::find(uint64_t worker) const {
    const auto found = endpoints_.find(worker);
    return found != endpoints_.end() ? found->second.get() : nullptr;
}

void AmTransport::map_arena(AmEndpoint& endpoint) const {
    if (endpoint.arena.data() != nullptr || attrs_.node == 0 || endpoint.attrs.node != attrs_.node) return;
    endpoint.arena.map(endpoint.attrs.arena, SlotArena::kSize);
}

void AmTransport::connect(AmEndpoint& endpoint) {
    map_arena(endpoint);
    ucp_ep_params_t params{};
    params.field_mask =
        UCP_EP_PARAM_FIELD_REMOTE_ADDRESS | UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE | UCP_EP_PARAM_FIELD_ERR_HANDLER;
    params.address = reinterpret_cast<const ucp_address_t*>(endpoint.address.data());
    params.err_mode = UCP_ERR_HANDLING_MODE_PEER;
    params.err_handler = {[](void* own, ucp_ep_h, ucs_status_t why) { static_cast<AmEndpoint*>(own)->status = why; },
                          &endpoint};
    const ucs_status_t status = ucp_ep_create(worker_.get(), &params, &endpoint.handle);
    if (status == UCS_OK) return;
    endpoint.status = status;
    endpoint.handle = nullptr;
}

void AmTransport::disconnect(AmEndpoint& endpoint) {
    if (endpoint.status == UCS_OK) endpoint.status = UCS_ERR_CANCELED;
    for (const auto& loan : std::exchange(endpoint.loans, {})) {
        arena_.retire(loan->header.loan_slot);  // The other worker may be alive and still read the slot.
        loan->status = endpoint.status;
    }
    if (endpoint.handle == nullptr) return;
    ucp_request_param_t param{};
    param.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS;
    param.flags = UCP_EP_CLOSE_FLAG_FORCE;
    track(ucp_ep_close_nbx(std::exchange(endpoint.handle, nullptr), &param), std::make_shared<AmTransfer>());
}

TransferRef AmTransport::send(AmEndpoint& endpoint, const AmHeader& header, Slot slot, size_t size) {
    auto transfer = std::make_shared<AmTransfer>(AmTransfer{header, std::move(slot)});
    transfer->header.worker = attrs_.worker;
    if (is_cut_off_from(endpoint.attrs.worker)) return track(nullptr, transfer);
    if (endpoint.handle == nullptr && endpoint.status == UCS_OK) connect(endpoint);
    if (endpoint.status != UCS_OK) return track(UCS_STATUS_PTR(endpoint.status), transfer);
    transfer->header.can_borrow = endpoint.arena.data() != nullptr;
    if (const auto index = arena_.index_of(transfer->slot); index && endpoint.can_borrow && size >= kMinLoanSize) {
        transfer->header.loan_slot = *index;
        transfer->header.loan_size = size;
        TransferRef notice = send(endpoint, transfer->header);
        if (notice->status != UCS_OK && notice->status != UCS_INPROGRESS) return notice;
        return endpoint.loans.emplace_back(transfer);
    }
    ucp_request_param_t param = host_memory();
    if (header.type == AmType::kAbort) {  // The sender may exit before a rendezvous completes.
        param.op_attr_mask |= UCP_OP_ATTR_FIELD_FLAGS;
        param.flags = UCP_AM_SEND_FLAG_EAGER;
    }
    return track(
        ucp_am_send_nbx(endpoint.handle, 0, &transfer->header, sizeof(header), transfer->slot.get(), size, &param),
        transfer);
}

TransferRef AmTransport::fetch(AmMessage message, Slot slot) {
    auto transfer = std::make_shared<AmTransfer>(AmTransfer{message.header, std::move(slot)});
    if (!message.rendezvous) {
        if (message.size > 0) std::memcpy(transfer->slot.get(), message.data.get(), message.size);
        return track(nullptr, transfer);
    }
    const ucp_request_param_t param = host_memory();
    return track(
        ucp_am_recv_data_nbx(worker_.get(), message.rendezvous.release(), transfer->slot.get(), message.size, &param),
        transfer);
}

TransferRef AmTransport::track(ucs_status_ptr_t request, std::shared_ptr<AmTransfer> transfer) {
    if (UCS_PTR_IS_PTR(request)) return transfers_.emplace_back(request, std::move(transfer)).second;
    transfer->status = UCS_PTR_STATUS(request);
    transfer->slot = nullptr;
    return transfer;
}

ucs_status_t AmTransport::on_message(void* self, const void* header, size_t header_size, void* data, size_t size,
                                     const ucp_am_recv_param_t* param) {
    if (header_size != sizeof(AmHeader) || size > kSegmentSize) return UCS_OK;
    auto& transport = *static_cast<AmTransport*>(self);
    AmMessage& message = transport.arrived_.emplace_back();
    std::memcpy(&message.header, header, sizeof(AmHeader));
    if (size == 0) return UCS_OK;
    message.size = size;
    const AmMessage::Release release{transport.worker_.get()};
    if ((param->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV) != 0) {
        message.rendezvous = {data, release};
    } else {
        message.data.reset(static_cast<uint8_t*>(data), release);
    }
    return UCS_INPROGRESS;
}

bool AmTransport::progress() {
    const bool progressed = ucp_worker_progress(worker_.get()) != 0;
    const size_t finished = std::erase_if(transfers_, [](const auto& entry) {
        const auto& [request, transfer] = entry;
        transfer->status = ucp_request_check_status(request);
        if (transfer->status == UCS_INPROGRESS) return false;
        ucp_request_free(request);
        transfer->slot = nullptr;
        return true;
    });
    return progressed || finished > 0;
}

std::optional<AmMessage> AmTransport::receive() {
    while (!arrived_.empty()) {
        AmMessage message = std::move(arrived_.front());
        arrived_.pop_front();
        if (!is_cut_off_from(message.header.worker) && handle_loans(message)) return message;
    }
    return std::nullopt;
}

/// Handles a lent or returned slot. Returns whether the message is to be delivered to a group.
bool AmTransport::handle_loans(AmMessage& message) {
    const AmHeader& header = message.header;
    const auto found = endpoints_.find(header.worker);
    if (found == endpoints_.end()) return header.type != AmType::kLoanReturn && header.loan_size == 0;
    const std::shared_ptr<AmEndpoint>& sender = found->second;
    sender->can_borrow = header.can_borrow != 0;
    if (header.type == AmType::kLoanReturn) {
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
    if (sender->arena.data() == nullptr || header.loan_slot >= SlotArena::kSlots || header.loan_size > kSegmentSize) {
        return false;
    }
    message.size = header.loan_size;
    message.data.reset(sender->arena.data() + SlotArena::offset_of(header.loan_slot),
                       [this, sender, slot = header.loan_slot, borrower = header.to](uint8_t*) {
                           send(*sender, {.type = AmType::kLoanReturn, .from = borrower, .loan_slot = slot});
                       });
    return true;
}

link::ArmResult AmTransport::arm() {
    // A failed endpoint's unsent messages would keep UCX awake.
    std::erase_if(endpoints_, [this](const auto& entry) {
        AmEndpoint& endpoint = *entry.second;
        if (endpoint.status != UCS_OK) disconnect(endpoint);
        return endpoint.handle == nullptr && entry.second.use_count() == 1;
    });
    const link::ArmResult result = worker_.arm([this] { return progress() || !arrived_.empty(); });
    if (result == link::ArmResult::kPoll) check_peers_alive();
    return result;
}

}  // namespace softdpu::urom::ops
