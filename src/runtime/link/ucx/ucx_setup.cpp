// SPDX-License-Identifier: Apache-2.0
#include "runtime/link/ucx/ucx_setup.hpp"

#include <semaphore.h>
#include <sys/eventfd.h>
#include <sys/statvfs.h>
#include <ucs/async/async_fwd.h>
#include <unistd.h>

#include <cstdlib>

#include "runtime/base/life_cycle.hpp"
#include "runtime/base/run_clock.hpp"
#include "runtime/base/thread.hpp"

namespace softdpu::link {
namespace {

void check(ucs_status_t status, const char* call) {
    if (status != UCS_OK) throw ucx_error(status, call);
}

bool user_has_set(const std::string& name) { return std::getenv(("UCX_" + name).c_str()) != nullptr; }

}  // namespace

Error ucx_error(ucs_status_t status, const char* call) {
    constexpr uint64_t kSpacePerWorker = 8 << 20;
    if (struct statvfs shm{}; ::statvfs("/dev/shm", &shm) == 0 && shm.f_bavail * shm.f_frsize < kSpacePerWorker) {
        return {DOCA_ERROR_NO_MEMORY, "UCX's {} failed, and /dev/shm has only {} KiB free; enlarge it", call,
                shm.f_bavail * shm.f_frsize >> 10};
    }
    return {DOCA_ERROR_DRIVER, "UCX's {} failed: {}", call, ucs_status_string(status)};
}

UcxConfig::UcxConfig() {
    ucp_config_t* config = nullptr;
    check(ucp_config_read(nullptr, nullptr, &config), "ucp_config_read");
    config_.reset(config);
    set("MAX_EAGER_RAILS", "1");  // Several rails could reorder messages.
}

void UcxConfig::set(const std::string& name, const std::string& value) {
    ucp_config_modify(config_.get(), name.c_str(), value.c_str());
}

void UcxConfig::set_default(const std::string& name, const std::string& value) {
    if (!user_has_set(name)) set(name, value);
}

void UcxConfig::set_tcp_default(const std::string& name, const std::string& value) {
    unsigned major = 0;
    unsigned minor = 0;
    unsigned release = 0;
    ucp_get_version(&major, &minor, &release);
    // Up to UCX 1.16 the name must lack the transport's prefix, and from 1.17 on it must have it.
    if (!user_has_set("TCP_" + name)) set(major > 1 || minor >= 17 ? "TCP_" + name : name, value);
}

ucp_context_h UcxConfig::make_context(bool shared) const {
    ucp_params_t params{};
    params.field_mask = UCP_PARAM_FIELD_FEATURES | UCP_PARAM_FIELD_MT_WORKERS_SHARED;
    params.features = UCP_FEATURE_AM | UCP_FEATURE_WAKEUP;
    params.mt_workers_shared = shared ? 1 : 0;
    ucp_context_h context = nullptr;
    const SignalsBlocked blocked;  // UCX may start a thread, which must not take the program's signals.
    check(ucp_init(&params, config_.get(), &context), "ucp_init");
    return context;
}

void park_ucx_thread() {
    // A program's ThreadSanitizer sees a semaphore, but no atomic of an uninstrumented library.
    static sem_t parked;
    ::sem_init(&parked, 0, 0);
    // UCX holds no lock while it runs a handler that belongs to no worker.
    const ucs_async_event_cb_t park = [](int, ucs_event_set_types_t, void*) {
        for (::sem_post(&parked);;) ::pause();
    };
    const int readable = ::eventfd(1, EFD_CLOEXEC);
    const SignalsBlocked blocked;  // If the last worker has just gone, this starts the thread again.
    if (readable < 0 || ucs_async_set_event_handler(UCS_ASYNC_MODE_THREAD_SPINLOCK, readable, UCS_EVENT_SET_EVREAD,
                                                    park, nullptr, nullptr) != UCS_OK)
        return;
    for (const auto deadline = RunClock::now() + kExitPause; ::sem_trywait(&parked) != 0 && RunClock::now() < deadline;)
        ::usleep(50);
}

UcxWorker::UcxWorker(ucp_context_h context, ucs_thread_mode_t mode, ucp_am_recv_callback_t handler, void* argument,
                     uint32_t handler_flags) {
    ucp_worker_params_t params{};
    params.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE;
    params.thread_mode = mode;
    ucp_worker_h worker = nullptr;
    const SignalsBlocked blocked;  // This too may start UCX's thread.
    check(ucp_worker_create(context, &params, &worker), "ucp_worker_create");
    worker_.reset(worker);
    check(ucp_worker_get_efd(worker, &fd_), "ucp_worker_get_efd");

    ucp_am_handler_param_t receiver{};
    receiver.field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_CB |
                          UCP_AM_HANDLER_PARAM_FIELD_ARG | UCP_AM_HANDLER_PARAM_FIELD_FLAGS;
    receiver.flags = UCP_AM_FLAG_WHOLE_MSG | handler_flags;
    receiver.cb = handler;
    receiver.arg = argument;
    check(ucp_worker_set_am_recv_handler(worker, &receiver), "ucp_worker_set_am_recv_handler");
}

std::string UcxWorker::address(bool network_only) const {
    ucp_worker_attr_t found{};
    found.field_mask = UCP_WORKER_ATTR_FIELD_ADDRESS | UCP_WORKER_ATTR_FIELD_ADDRESS_FLAGS;
    found.address_flags = network_only ? UCP_WORKER_ADDRESS_FLAG_NET_ONLY : 0;
    check(ucp_worker_query(get(), &found), "ucp_worker_query");
    std::string bytes(reinterpret_cast<const char*>(found.address), found.address_length);
    ucp_worker_release_address(get(), found.address);
    return bytes;
}

}  // namespace softdpu::link
