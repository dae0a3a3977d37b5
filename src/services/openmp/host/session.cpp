// SPDX-License-Identifier: Apache-2.0
#include "services/openmp/host/session.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>

#include "runtime/base/settings.hpp"
#include "runtime/base/text.hpp"
#include "services/openmp/descriptors.hpp"

namespace softdpu::openmp {
namespace {

std::string folder_of_libomp() {
    Dl_info library{};
    const void* symbol = ::dlsym(RTLD_DEFAULT, "__kmpc_fork_call");
    if (symbol == nullptr || ::dladdr(symbol, &library) == 0) return "";
    return std::filesystem::absolute(library.dli_fname).parent_path();
}

}  // namespace

Session::Session(uint16_t machine) {
    std::string node;
    settings::kNode.read(node);
    Port::host();
    if (node.empty()) {
        device_name_ = process_.emplace(machine, false, folder_of_libomp()).name;
    } else {
        ask_service(machine, node);
    }
    try {
        lanes_.push_back(std::make_unique<HostLane>(device_name_, 0));
    } catch (const Failure&) {
        if (process_) process_->kill();
        throw;
    }
}

void Session::ask_service(uint16_t machine, const std::string& node) {
    uint64_t number = 0;
    try {
        Stream door(Stream::Role::kClient, kServiceName);
        door.await_connection();
        door.put(kWireVersion);
        door.flush();
        if (const auto version = door.get<uint64_t>(); version != kWireVersion) {
            throw Failure(fmt::format("it speaks version {}, and this program version {}", version, kWireVersion));
        }
        number = door.get<uint64_t>();
    } catch (const Failure& failure) {
        throw Failure(
            fmt::format("no offload service answers on the node {} ({}); run `softdpu node` and `softdpu "
                        "omp-service` there, of the same release and with the same key",
                        quote(node), failure.what()));
    }
    service_.emplace(Stream::Role::kClient, lane_name(kServiceName, number));
    service_->await_connection();
    service_->put(uint64_t{machine});
    service_->flush();
    if (const std::string problem = service_->get_text(); !problem.empty())
        throw Failure("on the DPU side, " + problem);
    device_name_ = service_->get_text();
}

/// Null if a further lane would leave either process short of descriptors.
HostLane* Session::open_lane() {
    constexpr size_t kDescriptorsForTheProgram = 128;
    const auto index = static_cast<uint32_t>(lanes_.size());
    if (index == kMaxLanes || (index > 1 && !make_spare_descriptors(kDescriptorsForTheProgram))) return nullptr;
    if (!lanes_[0]->open_lane(index)) return nullptr;
    return lanes_.emplace_back(std::make_unique<HostLane>(device_name_, index)).get();
}

Session::Lease::Lease(Session& session) : session_(session) {
    const MutexLock lock(session.mutex_);
    if (session.lanes_[0] == nullptr) throw Failure("the program is exiting, and its device has gone");
    if (session.free_.empty()) lane_ = session.open_lane();
    if (lane_ != nullptr) return;
    while (session.free_.empty()) session.lane_returned_.wait(session.mutex_);
    lane_ = session.free_.back();
    session.free_.pop_back();
}

Session::Lease::~Lease() {
    const MutexLock lock(session_.mutex_);
    session_.free_.push_back(lane_);
    session_.lane_returned_.notify_one();
}

std::string Session::explain_end() {
    const MutexLock lock(mutex_);
    return describe_loss();
}

std::string Session::describe_loss() {
    std::string end = "stopped answering";
    try {
        if (process_) end = process_->await_end(std::chrono::seconds(5)).value_or(end);
        // The service tells of the end only if there is one, so the first lane is closed to make sure.
        if (service_) {
            lanes_[0].reset();
            end = service_->get_text();
            const std::string out = service_->get_text();
            show_output(out, service_->get_text());
        }
    } catch (const Failure&) {
        return "the offload service died or cannot be reached; check the DPU side and the network, and run again";
    }
    const bool faulted = end.ends_with("SIGSEGV") || end.ends_with("SIGBUS");
    return fmt::format("the device process {}; {}", end,
                       faulted ? "check that the region maps all that it uses: host pointers mean nothing there"
                               : "its data is lost, so run the program again");
}

void Session::disconnect() {
    lanes_[0].reset();
    process_.reset();
    service_.reset();
}

void Session::close() {
    const MutexLock lock(mutex_);
    disconnect();
}

std::optional<std::string> Session::finish() {
    // A signal handler may have called exit while this very thread held the mutex. The device then ends by itself.
    for (const link::Deadline deadline = link::in(std::chrono::seconds(2)); !mutex_.try_lock(); ::usleep(200)) {
        if (link::Deadline::clock::now() >= deadline) return std::nullopt;
    }
    std::optional<std::string> failure = finish_device();
    mutex_.unlock();
    return failure;
}

std::optional<std::string> Session::finish_device() {
    std::optional<std::string> failure;
    if (lanes_[0] != nullptr && free_.size() + 1 == lanes_.size()) {
        try {
            lanes_[0]->send({Command::kFinish, process_ ? 1U : 0U});
            process_ ? lanes_[0]->post() : lanes_[0]->finish();
        } catch (const Disconnected&) {
            if (!process_) failure = describe_loss();
            lanes_[0].reset();
        }
        if (const auto end = process_ ? process_->await_exit() : std::nullopt) failure = "the device process " + *end;
    }
    disconnect();
    return failure;
}

}  // namespace softdpu::openmp
