// SPDX-License-Identifier: Apache-2.0
#include "services/openmp/host/device_connection.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>

#include "runtime/base/process.hpp"
#include "runtime/base/settings.hpp"
#include "runtime/base/text.hpp"
#include "services/openmp/common/descriptors.hpp"

namespace softdpu::openmp {
namespace {

std::string folder_of_libomp() {
    Dl_info library{};
    const void* symbol = ::dlsym(RTLD_DEFAULT, "__kmpc_fork_call");
    if (symbol == nullptr || ::dladdr(symbol, &library) == 0) return "";
    return std::filesystem::absolute(library.dli_fname).parent_path();
}

}  // namespace

DeviceConnection::DeviceConnection(uint16_t machine) {
    std::string node;
    check(settings::kNode.read(node), "read SOFTDPU_NODE");
    LocalDevice::host();
    if (node.empty()) {
        device_name_ = process_.emplace(machine, false, folder_of_libomp()).name;
    } else {
        ask_service(machine, node);
    }
    try {
        queues_.push_back(std::make_unique<CommandQueue>(device_name_, 0));
    } catch (const Error&) {
        if (process_) process_->kill();
        throw;
    }
}

void DeviceConnection::ask_service(uint16_t machine, const std::string& node) {
    uint64_t number = 0;
    try {
        ComchStream request(ComchStream::Role::kClient, kServiceName);
        request.await_connection();
        request.put(kWireVersion);
        request.flush();
        if (const auto version = request.get<uint64_t>(); version != kWireVersion) {
            throw Error(DOCA_ERROR_NOT_CONNECTED, "it speaks version {}, and this program version {}", version,
                        kWireVersion);
        }
        number = request.get<uint64_t>();
    } catch (const Error& error) {
        throw Error(DOCA_ERROR_NOT_CONNECTED,
                    "no offload service answers on the node {} ({}); run `softdpu node` and `softdpu "
                    "omp-service` there, of the same release and with the same key",
                    quote(node), error.what());
    }
    service_.emplace(ComchStream::Role::kClient, queue_name(kServiceName, number));
    service_->await_connection();
    service_->put(uint64_t{machine});
    service_->flush();
    if (const std::string problem = service_->get_string(); !problem.empty())
        throw Error(DOCA_ERROR_NOT_CONNECTED, "on the DPU side, {}", problem);
    device_name_ = service_->get_string();
}

/// Returns null if a further queue would leave either process short of descriptors.
CommandQueue* DeviceConnection::open_queue() {
    constexpr size_t kDescriptorsForTheProgram = 128;
    const auto index = static_cast<uint32_t>(queues_.size());
    if (index == kMaxQueues || (index > 1 && !make_spare_descriptors(kDescriptorsForTheProgram))) return nullptr;
    if (!queues_[0]->open_queue(index)) return nullptr;
    return queues_.emplace_back(std::make_unique<CommandQueue>(device_name_, index)).get();
}

DeviceConnection::QueueLease::QueueLease(DeviceConnection& connection) : connection_(connection) {
    const MutexLock lock(connection.mutex_);
    if (connection.queues_[0] == nullptr)
        throw Error(DOCA_ERROR_NOT_CONNECTED, "the program is exiting, and its device has gone");
    if (connection.free_.empty()) queue_ = connection.open_queue();
    if (queue_ != nullptr) return;
    while (connection.free_.empty()) connection.queue_returned_.wait(connection.mutex_);
    queue_ = connection.free_.back();
    connection.free_.pop_back();
}

DeviceConnection::QueueLease::~QueueLease() {
    const MutexLock lock(connection_.mutex_);
    connection_.free_.push_back(queue_);
    connection_.queue_returned_.notify_one();
}

std::string DeviceConnection::explain_disconnect() {
    const MutexLock lock(mutex_);
    return describe_disconnect();
}

std::string DeviceConnection::describe_disconnect() {
    std::string end = "stopped answering";
    try {
        if (process_) end = process_->await_end(std::chrono::seconds(5)).value_or(end);
        // The service reports only when the device has ended. Closing queue 0 makes sure that it does.
        if (service_) {
            queues_[0].reset();
            end = service_->get_string();
            const std::string out = service_->get_string();
            show_output(out, service_->get_string());
        }
    } catch (const Error&) {
        return "the offload service died or cannot be reached; check the DPU side and the network, and run again";
    }
    if (end == describe_end(W_EXITCODE(kCalledMpiStatus, 0))) {
        return "MPI was called inside a target region, which runs in a process that is no MPI rank; make the call on "
               "the host, before or after the region";
    }
    const bool faulted = end.ends_with("SIGSEGV") || end.ends_with("SIGBUS");
    return fmt::format("the device process {}; {}", end,
                       faulted ? "check that the region maps all that it uses: host pointers mean nothing there"
                               : "its data is lost, so run the program again");
}

void DeviceConnection::disconnect() {
    queues_[0].reset();
    process_.reset();
    service_.reset();
}

void DeviceConnection::close() {
    const MutexLock lock(mutex_);
    disconnect();
}

std::optional<std::string> DeviceConnection::finish() {
    // A signal handler may have called exit while this very thread held the mutex. The device then ends by itself.
    for (const RunClock::time_point deadline = RunClock::now() + std::chrono::seconds(2); !mutex_.try_lock();
         ::usleep(200)) {
        if (RunClock::now() >= deadline) return std::nullopt;
    }
    std::optional<std::string> failure = finish_device();
    mutex_.unlock();
    return failure;
}

std::optional<std::string> DeviceConnection::finish_device() {
    std::optional<std::string> failure;
    if (queues_[0] != nullptr && free_.size() + 1 == queues_.size()) {
        try {
            queues_[0]->send({DeviceCommand::kFinish, process_ ? 1U : 0U});
            process_ ? queues_[0]->post() : queues_[0]->finish();
        } catch (const Error& error) {
            if (!is_disconnect(error)) throw;
            if (!process_) failure = describe_disconnect();
            queues_[0].reset();
        }
        if (const auto end = process_ ? process_->await_exit() : std::nullopt) failure = "the device process " + *end;
    }
    disconnect();
    return failure;
}

}  // namespace softdpu::openmp
