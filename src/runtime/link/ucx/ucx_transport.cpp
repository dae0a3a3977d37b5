// SPDX-License-Identifier: Apache-2.0
// Messages as UCP active messages, with a worker for each connection. UCX would buffer without limit, so the receiver
// grants credit for the room in a ring of its own.
#include <ifaddrs.h>
#include <sys/mman.h>
#include <sys/timerfd.h>

#include <array>
#include <map>

#include "runtime/base/file_descriptor.hpp"
#include "runtime/base/instrumentation.hpp"
#include "runtime/base/life_cycle.hpp"
#include "runtime/base/log.hpp"
#include "runtime/base/socket_address.hpp"
#include "runtime/base/wire.hpp"
#include "runtime/link/node/hash.hpp"
#include "runtime/link/node/token.hpp"
#include "runtime/link/transport/message_batch.hpp"
#include "runtime/link/transport/ring.hpp"
#include "runtime/link/transport/transport.hpp"
#include "runtime/link/ucx/ucx_setup.hpp"

// NOLINTBEGIN(bugprone-reserved-identifier): the names are LeakSanitizer's.
extern "C" {
[[gnu::weak]] void __lsan_disable();
[[gnu::weak]] void __lsan_enable();
}
// NOLINTEND(bugprone-reserved-identifier)

namespace softdpu::link {
namespace {

/// Mutes memory checkers, since UCX sends padding and sometimes leaks at a close. Neither is the program's fault.
struct CheckersMuted : UndefinedBytesAllowed {
    CheckersMuted() {
        if (__lsan_disable != nullptr) __lsan_disable();
    }
    ~CheckersMuted() {
        if (__lsan_enable != nullptr) __lsan_enable();
    }
};

/// Held while UCX makes or frees a context, worker or endpoint. It lists them in tables that its destructors walk, also
/// in a forked child, which must therefore find them whole.
constinit ProcessMutex ucx_tables;

Status fail_ucx(const Error& error) {
    const char* advice = error.status() == DOCA_ERROR_NO_MEMORY ? ", or use SOFTDPU_TRANSPORT=shm" : "";
    return fail(error.status(), "{}{}", error.what(), advice);
}

/// UCX does not survive a fork: its thread is gone, and its descriptors are the parent's.
constinit std::atomic<int64_t> depth_of_first_use{-1};
bool is_usable() { return depth_of_first_use == -1 || depth_of_first_use == fork_depth; }

constinit std::atomic<uint32_t> live_workers{0};

/// Runs the exit hooks early, since this module's destructor is the last moment at which UCX still works.
[[gnu::destructor]] void stop_using_ucx() {
    Hook::run_all(ProcessEvent::kExitEnds);
    if (live_workers == 0 || !is_usable()) return;
    // Destroying the workers would end UCX's thread, but the program's other threads may still be inside them.
    const CheckersMuted muted;
    park_ucx_thread();
}

std::string checksum_of(std::string_view bytes) { return fmt::format("{:016x}", hash_of(bytes)); }

/// The interface through which a TCP connection goes.
std::string interface_of(int socket) {
    const std::string own = SocketAddress::local(socket).numeric().host;
    std::string name = "lo";
    ifaddrs* list = nullptr;
    ::getifaddrs(&list);
    for (const ifaddrs* entry = list; entry != nullptr; entry = entry->ifa_next) {
        const int family = entry->ifa_addr != nullptr ? entry->ifa_addr->sa_family : AF_UNSPEC;
        if (family != AF_INET && family != AF_INET6) continue;
        SocketAddress address;
        std::memcpy(&address.storage, entry->ifa_addr, family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6));
        if (address.numeric().host == own) name = entry->ifa_name;
    }
    if (list != nullptr) ::freeifaddrs(list);
    return name;
}

/// By default UCX listens only on the control connection's interface. Contexts are never freed.
ucp_context_h context_for(const Bootstrap& bootstrap) SOFTDPU_REQUIRES(ucx_tables) {
    depth_of_first_use = fork_depth;
    static auto& contexts = *new std::map<std::string, ucp_context_h>;
    const std::string interface = bootstrap.remote ? interface_of(bootstrap.control) : "";
    ucp_context_h& context = contexts[interface];
    if (context != nullptr) return context;
    UcxConfig config;
    const std::string chosen = link_ucx_transports();
    const char* usual = bootstrap.remote ? "^sm" : "sm,self";
    config.set("TLS", chosen.empty() ? usual : chosen);
    if (bootstrap.remote || !chosen.empty()) config.set_default("NET_DEVICES", bootstrap.remote ? interface : "lo");
    if (bootstrap.remote) {
        config.connect_without_blocking();
        // The kernels then hold all that there is credit for, so a message that UCX has taken outlives its sender.
        for (const char* buffer : {"SNDBUF", "RCVBUF"}) config.set_tcp_default(buffer, "512k");
    } else if (chosen.empty() && !under_valgrind()) {
        // Just over what the queue holds. The usual 512 take 4 MiB of /dev/shm for each end. UCX keeps such a
        // setting by a pointer into its middle, which valgrind takes for a leak.
        config.set_default("MM_RX_BUFS_GROW", "72");
    }
    return context = config.make_context(true);
}

class UcxEndpoint final : public TransportEndpoint {
public:
    explicit UcxEndpoint(const Bootstrap& bootstrap) : remote_(bootstrap.remote), control_(bootstrap.control) {
        std::memcpy(&own_secret_, random_token().data(), 8);
    }

    ~UcxEndpoint() override {
        if (ucp_ep_ != nullptr) close_endpoint();
        for (void* request : {message_request_, credit_request_}) {
            if (request != nullptr) ucp_request_free(request);
        }
        if (const MutexLock lock(ucx_tables); worker_) {
            worker_.reset();
            --live_workers;
        }
        ::munmap(&ring_, sizeof(Ring));
    }

    /// Makes the worker, and leaves this side's secret and address in `private_data`.
    Status open(const Bootstrap& bootstrap, std::string& private_data) {
        constexpr size_t kDescriptorsPerWorker = 24;  // UCX misreports a lack of them, or aborts.
        SOFTDPU_TRY(require_descriptors(kDescriptorsPerWorker, "starting a UCX worker"));
        const CheckersMuted muted;
        const MutexLock lock(ucx_tables);
        private_data.clear();
        try {
            worker_.emplace(context_for(bootstrap), UCS_THREAD_MODE_SERIALIZED, on_message, this);
            ++live_workers;
            WireWriter(private_data).put(own_secret_).put_raw(worker_->address());
        } catch (const Error& error) {
            return fail_ucx(error);
        }
        mark_remotely_written(private_data.data(), private_data.size());  // An address has padding.
        private_data += checksum_of(private_data);
        return DOCA_SUCCESS;
    }

    Status join(std::string_view private_data) override {
        // UCX reads an address without checking it.
        if (private_data.size() <= 2 * sizeof(Header) ||
            !private_data.ends_with(checksum_of(private_data.substr(0, private_data.size() - 16)))) {
            return fail(DOCA_ERROR_CONNECTION_ABORTED, "the peer's UCX address is damaged");
        }
        // A peer that has left took its transport's resources with it.
        if (await(control_, POLLRDHUP, {})) return DOCA_ERROR_CONNECTION_RESET;
        const CheckersMuted muted;
        const MutexLock lock(ucx_tables);
        WireReader reader(private_data);
        credit_header_.secret = message_header_.secret = reader.get<uint64_t>();
        ucp_ep_params_t params{};
        params.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS;
        params.address = reinterpret_cast<const ucp_address_t*>(reader.rest().data());
        if (remote_) {  // Asking for error handling would rule out shared memory.
            params.field_mask |= UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE | UCP_EP_PARAM_FIELD_ERR_HANDLER;
            params.err_mode = UCP_ERR_HANDLING_MODE_PEER;
            params.err_handler = {
                [](void* self, ucp_ep_h, ucs_status_t) { static_cast<UcxEndpoint*>(self)->note_failure(); }, this};
        }
        const ucs_status_t status = ucp_ep_create(worker_->get(), &params, &ucp_ep_);
        if (status != UCS_OK && await(control_, POLLRDHUP, {})) return DOCA_ERROR_CONNECTION_RESET;
        if (status != UCS_OK) return fail_ucx(ucx_error(status, "ucp_ep_create"));
        // UCX wires an endpoint up in stages, each at the first message that needs it, and each with the help of the
        // peer's program. A message of several fragments needs them all, so the first credit is padded to one.
        static constinit std::array<uint8_t, 20000> several_fragments{};
        credit_header_.credit = kWindow;
        credit_request_ = post(credit_header_, several_fragments);
        return DOCA_SUCCESS;
    }

    bool has_handshake() const override { return true; }

    Status handshake() override {
        const MutexLock lock(ucx_tables);
        // UCX may abort if it goes on wiring an endpoint up to a peer that has left.
        const auto peer_is_there = [this] { return !failed_ && !await(control_, POLLRDHUP, {}); };
        while (peer_is_there() && arm_worker()) {
        }
        wired_up_ = credit_ > 0 && credit_request_ == nullptr;
        if (wired_up_) return DOCA_SUCCESS;
        return peer_is_there() ? DOCA_ERROR_AGAIN : DOCA_ERROR_CONNECTION_RESET;
    }

    Status send(Bytes head, Bytes body, bool more) override {
        const size_t size = head.size() + body.size();
        wanted_credit_ = Ring::record_size(size);
        if (wanted_credit_ > credit_) progress();
        const bool fits_batch = !batch_.empty() && batch_.size_with(size) <= kSegment && wanted_credit_ <= credit_;
        if (!fits_batch && (!flush() || wanted_credit_ > credit_)) return DOCA_ERROR_AGAIN;
        credit_ -= std::exchange(wanted_credit_, 0);
        batch_.add(head, body);
        if (!more || batch_.size_with(size) > kSegment) post_batch();
        return peer_gone ? DOCA_ERROR_CONNECTION_RESET : DOCA_SUCCESS;
    }

    bool flush() override {
        post_batch();
        if (message_request_ != nullptr) progress();
        return message_request_ == nullptr;
    }

    Peeked peek() override {
        if (const auto message = reader_.peek(protocol_error)) return message;
        progress();
        return reader_.peek(protocol_error);
    }

    void pop() override {
        credit_due_ += reader_.pop();
        reader_.release();
        // Sending to a peer that has died would make UCX drop what it has yet to read from it.
        while (remote_ && credit_due_ >= kWindow / 4 && progress()) {
        }
        grant_credit();
    }

    bool has_room() override {
        wanted_credit_ = Ring::record_size(kMaxMessage);
        if (wanted_credit_ > credit_) progress();
        return flush() && wanted_credit_ <= credit_;
    }

    /// Between machines, the last messages may be behind the closing of the control socket.
    bool detects_end() const override { return !remote_; }

    bool exhausted(std::chrono::milliseconds silence) override {
        if (std::exchange(received_, false)) received_at_ = RunClock::now();
        if (remote_ && !failed_ && RunClock::now() < received_at_ + silence) return wake_soon(), false;
        while (progress()) {
        }
        return !reader_.peek(protocol_error);
    }

    bool arm_for_message() override { return arm_worker() || reader_.peek(protocol_error); }
    bool arm_for_room() override {
        post_batch();
        return arm_worker() || (message_request_ == nullptr && wanted_credit_ <= credit_);
    }
    std::vector<int> descriptors() const override { return {worker_->fd(), timer_.get()}; }
    std::shared_ptr<void> shared_area() override { return area; }
    size_t fragment_size() const override { return remote_ ? kMaxMessage : kSegment; }

    std::shared_ptr<void> area;

private:
    /// In a header, in place of credit: what the active message carries.
    static constexpr uint64_t kOneMessage = 0;
    static constexpr uint64_t kBatch = UINT64_MAX;
    /// UCX sends this much in one piece. It puts a longer message together in memory that it allocates.
    static constexpr size_t kSegment = 8000;

    struct Header {
        uint64_t secret;
        uint64_t credit;
    };
    /// The credit window: the bytes that the ring is sure to hold, wherever it wraps.
    static constexpr size_t kWindow = Ring::kSize - Ring::record_size(kMaxMessage) - kCacheLine;

    static Ring& map_ring() {
        void* pages = ::mmap(nullptr, sizeof(Ring), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        return pages != MAP_FAILED ? *static_cast<Ring*>(pages) : throw std::bad_alloc();
    }

    static ucs_status_t on_message(void* self, const void* head, size_t head_size, void* data, size_t size,
                                   const ucp_am_recv_param_t* param) {
        auto& endpoint = *static_cast<UcxEndpoint*>(self);
        Header header{};
        if (head_size == sizeof(header)) std::memcpy(&header, head, sizeof(header));
        if (header.secret != endpoint.own_secret_) return UCS_OK;
        endpoint.received_ = true;
        if (header.credit != kOneMessage && header.credit != kBatch) {
            endpoint.credit_ += header.credit;
        } else if ((param->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV) != 0 || size > kMaxMessage ||
                   !endpoint.store({static_cast<uint8_t*>(data), size}, header.credit == kBatch)) {
            endpoint.protocol_error = "it sent an oversize or malformed message, or one without credit";
        }
        return UCS_OK;
    }

    bool store(Bytes bytes, bool is_batch) {
        if (!is_batch) return writer_.push({}, bytes);
        while (const auto message = MessageBatch::split_off(bytes)) {
            if (!writer_.push({}, *message)) return false;
        }
        return bytes.empty();
    }

    /// One message goes without its prefix, which keeps it within UCX's shortest protocol for longer.
    void post_batch() {
        if (batch_.empty()) return;
        const bool single = batch_.count() == 1;
        message_header_.credit = single ? kOneMessage : kBatch;
        message_request_ = post(message_header_, batch_.take().subspan(single ? sizeof(MessageBatch::Prefix) : 0));
    }

    void note_failure() { peer_gone = failed_ = true; }

    void* post(const Header& header, Bytes bytes) {
        const CheckersMuted muted;
        ucp_request_param_t param;
        param.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS | UCP_OP_ATTR_FIELD_MEMORY_TYPE;
        param.flags = UCP_AM_SEND_FLAG_EAGER;
        param.memory_type = UCS_MEMORY_TYPE_HOST;
        void* request = ucp_am_send_nbx(ucp_ep_, 0, &header, sizeof(header), bytes.data(), bytes.size(), &param);
        if (UCS_PTR_IS_ERR(request)) note_failure();
        return UCS_PTR_IS_PTR(request) ? request : nullptr;
    }

    void grant_credit() {
        // On another machine, a peer that has closed the control socket may still be sending its last messages.
        if (credit_due_ < kWindow / 4 || credit_request_ != nullptr || (remote_ ? failed_ : peer_gone)) return;
        credit_header_.credit = std::exchange(credit_due_, 0);
        credit_request_ = post(credit_header_, {});
    }

    bool progress() {
        if (partitioned) return false;  // UCX would try to connect again.
        const CheckersMuted muted;
        bool moved = ucp_worker_progress(worker_->get()) != 0;
        for (void** request : {&message_request_, &credit_request_}) {
            if (*request == nullptr || ucp_request_check_status(*request) == UCS_INPROGRESS) continue;
            ucp_request_free(std::exchange(*request, nullptr));
            moved = true;
            grant_credit();
        }
        return moved;
    }

    void wake_soon() const {
        const itimerspec soon{{}, {0, 1000000}};
        ::timerfd_settime(timer_.get(), 0, &soon, nullptr);
    }

    bool arm_worker() {
        const ArmResult result = worker_->arm([this] { return progress(); });
        if (result == ArmResult::kPoll) wake_soon();
        return result == ArmResult::kBusy;
    }

    void finish(void* request) {
        if (!UCS_PTR_IS_PTR(request)) return;
        const Deadline deadline = deadline_after(kLinger);
        while (ucp_request_check_status(request) == UCS_INPROGRESS && RunClock::now() < deadline) {
            if (!progress()) ::sched_yield();
        }
        ucp_request_free(request);
    }

    void close_endpoint() {
        // The worker frees the endpoint. On one machine, what was flushed is in the peer's memory.
        if (!remote_ || !wired_up_) return;
        ucp_request_param_t param{};
        if (!peer_gone) finish(ucp_ep_flush_nbx(ucp_ep_, &param));
        param.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS;
        param.flags = UCP_EP_CLOSE_FLAG_FORCE;
        note_failure();
        const MutexLock lock(ucx_tables);  // A forced close waits for no peer.
        finish(ucp_ep_close_nbx(ucp_ep_, &param));
    }

    bool remote_;
    int control_;
    uint64_t own_secret_ = 0;
    std::optional<UcxWorker> worker_;
    ucp_ep_h ucp_ep_ = nullptr;
    PrivateDescriptor timer_ = PrivateDescriptor::make_timer();
    bool wired_up_ = false;
    bool failed_ = false;   // The UCP endpoint has failed.
    bool received_ = true;  // Since the last call of `exhausted`.
    RunClock::time_point received_at_;

    MessageBatch batch_;  // Empty while UCX sends its bytes.
    Header message_header_{};
    void* message_request_ = nullptr;
    size_t credit_ = 0;
    size_t wanted_credit_ = 0;

    Ring& ring_ = map_ring();
    RingWriter writer_{ring_};
    RingReader reader_{ring_};
    Header credit_header_{};
    void* credit_request_ = nullptr;
    size_t credit_due_ = 0;
};

template <bool kAnswers>
Status make_endpoint(Bootstrap& bootstrap, std::unique_ptr<TransportEndpoint>& endpoint) {
    auto made = std::make_unique<UcxEndpoint>(bootstrap);
    const std::string peer_data = bootstrap.private_data;
    // A shared area enables direct access. That is fair where UCX may use shared memory, since UCX too would then have
    // the kernel copy large blocks between the processes.
    if (!bootstrap.remote && (kAnswers ? !bootstrap.passed_fds.empty() : link_ucx_transports().empty())) {
        SharedPages pages;
        SOFTDPU_TRY((kAnswers ? accept_pages(bootstrap, kSharedAreaSize, pages)
                              : offer_pages(bootstrap, kSharedAreaSize, pages)));
        made->area = std::move(pages);
    }
    SOFTDPU_TRY(made->open(bootstrap, bootstrap.private_data));
    if (kAnswers) SOFTDPU_TRY(made->join(peer_data));
    endpoint = std::move(made);
    return DOCA_SUCCESS;
}

}  // namespace

extern "C" constinit const Transport softdpu_transport{"ucx", true, make_endpoint<false>, make_endpoint<true>,
                                                       is_usable};

}  // namespace softdpu::link
