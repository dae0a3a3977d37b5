// SPDX-License-Identifier: Apache-2.0
#include "services/openmp/host/diag/device_pointers.hpp"

#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <bit>

#include "runtime/base/log.hpp"
#include "runtime/base/vma.hpp"
#include "runtime/diag/finding.hpp"
#include "runtime/diag/segfault.hpp"
#include "services/openmp/host/runtime.hpp"

namespace softdpu::openmp {
namespace {

using diag::Rule;

/// The smallest range that holds all those added. One thread adds at a time, and any may read.
class AddressHull {
public:
    void add(uint64_t address, size_t size) {
        if (address < begin_) begin_ = address;
        if (address + size > end_) end_ = address + size;
    }
    bool contains(uint64_t address) const { return address >= begin_ && address < end_; }

private:
    std::atomic<uint64_t> begin_{UINT64_MAX};
    std::atomic<uint64_t> end_{0};
};

constinit AddressHull in_window;
/// Variables, and blocks that the device could not put in the window. The host may have memory among them.
constinit AddressHull elsewhere;
constinit std::atomic<bool> mpi_buffer_reported{false};

bool host_has_memory_at(uintptr_t address) {
    unsigned char resident = 0;
    if (::mincore(reinterpret_cast<void*>(page_floor(address)), 1, &resident) != 0 && errno == ENOMEM) return false;
    if (!is_in_device_window(address)) return true;
    // ThreadSanitizer reserves the addresses that it does not use.
    const std::optional<Vma> area = VmaReader(VmaReader::Method::kQueryOrParse).at(address);
    return !area || area->protection != PROT_NONE;
}

std::optional<std::string> owner_of(OffloadRuntime& runtime, uint64_t address) SOFTDPU_REQUIRES(runtime.mutex) {
    for (const auto& [end, mapping] : runtime.mappings.entries()) {
        if (mapping.associated || address - mapping.device >= end - mapping.begin) continue;
        const std::string declaration = declaration_of(mapping.name);
        return fmt::format("the device's address of byte {} of '{}'{}", address - mapping.device,
                           item_name(mapping.name), declaration.empty() ? "" : " (declared at " + declaration + ")");
    }
    for (const auto& [begin, block] : runtime.allocations) {
        if (address - begin < block.size)
            return fmt::format("the device's address of byte {} of a block from omp_target_alloc", address - begin);
    }
    if (is_in_device_window(address)) return "an address of the device at which nothing is mapped or allocated now";
    return std::nullopt;
}

/// The outermost function of MPI's on the stack, or nothing.
std::string mpi_call_in(const diag::Stack* stack) {
    std::string call;
    for (const diag::StackFrame& frame : diag::symbolize(stack)) {
        if (frame.function.starts_with("MPI_")) call = frame.function;
        if (frame.function.starts_with("PMPI_")) call = frame.function.substr(1);
    }
    return call;
}

// Reporting is not async-signal-safe. It is done only for a device pointer, whose fault is about to end the process.
bool report_fault(uintptr_t address) {
    // A handler behind ours may pass the same fault to us again.
    static constinit std::atomic<uintptr_t> last_address{0};
    if (last_address.exchange(address) == address) return false;
    const std::optional<std::string> pointer = describe_device_pointer(address);
    if (!pointer) return false;
    const CallScope scope(nullptr);
    if (const std::string call = mpi_call_in(diag::call_site().stack); call.empty()) {
        diag::report(Rule::kDevicePointerOnHost, {}, "the host's CPU touched {}", *pointer);
    } else if (!mpi_buffer_reported) {
        const CallScope inside(call.c_str());
        diag::report(Rule::kDevicePointerToMpi, {}, "{} touched {}", call, *pointer);
    }
    return false;
}

}  // namespace

void note_device_range(uint64_t address, size_t size) {
    (is_in_device_window(address) ? in_window : elsewhere).add(address, size);
}

std::optional<std::string> describe_device_pointer(uintptr_t address) {
    if ((!in_window.contains(address) && !elsewhere.contains(address)) || host_has_memory_at(address))
        return std::nullopt;
    OffloadRuntime& runtime = OffloadRuntime::instance();
    // The wait has an end, since this very thread may have faulted while it held the mutex.
    std::optional<std::string> owner;
    if (is_in_device_window(address)) owner = "an address of the device";
    for (const auto deadline = RunClock::now() + std::chrono::seconds(1); RunClock::now() < deadline; ::usleep(200)) {
        if (!runtime.mutex.try_lock()) continue;
        owner = owner_of(runtime, address);
        runtime.mutex.unlock();
        break;
    }
    return owner ? std::optional(fmt::format("{:#x}, {}", address, *owner)) : std::nullopt;
}

void watch_for_faults() {
    if (!diag::checking(Rule::kDevicePointerOnHost) && !diag::checking(Rule::kDevicePointerToMpi)) return;
    diag::add_segfault_hook(report_fault);
    diag::reclaim_segfaults();
}

void note_pointer_given() {
    thread_local uint64_t given = 0;
    if (std::has_single_bit(++given)) watch_for_faults();
}

void require_host_pointer(uintptr_t address, std::string_view use) {
    if (!is_in_device_window(address)) return;
    const std::optional<std::string> pointer = describe_device_pointer(address);
    if (!pointer) return;
    diag::report(Rule::kDevicePointerOnHost, {}, "{} would make the host's CPU touch {}", use, *pointer);
    throw Error(DOCA_ERROR_INVALID_VALUE, "{} needs the host's memory, and got a device pointer", use);
}

void report_mpi_buffer(const char* call, std::string_view role, const std::string& pointer) {
    mpi_buffer_reported = true;
    const CallScope scope(call);
    diag::report(Rule::kDevicePointerToMpi, {}, "the {} of {} is {}", role, call, pointer);
}

}  // namespace softdpu::openmp
