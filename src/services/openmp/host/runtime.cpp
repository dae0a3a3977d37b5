// SPDX-License-Identifier: Apache-2.0
#include "services/openmp/host/runtime.hpp"

#include <elf.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "runtime/base/text.hpp"
#include "runtime/diag/options.hpp"
#include "services/openmp/host/diag/device_pointers.hpp"
#include "services/openmp/host/diag/info.hpp"
#include "services/openmp/host/diag/mpi_watch.hpp"
#include "services/openmp/host/items.hpp"

extern "C" [[gnu::weak]] int omp_get_default_device();

namespace softdpu::openmp {
namespace {

void check_requirements(uint64_t requirements) {
    if ((requirements & kRequiresUnifiedSharedMemory) == 0) return;
    throw Error(DOCA_ERROR_NOT_SUPPORTED,
                "the program requires unified_shared_memory, which host and DPU do not have; map its data instead");
}

/// For a message of the dynamic loader's.
const char* remedy_for(std::string_view problem) {
    const auto says = [&](const char* words) { return problem.find(words) != std::string_view::npos; };
    if (says("symbol: ompi_") || says("symbol: MPI_") || says("symbol: PMPI_"))
        return "; a target region uses MPI, which the device cannot do, so make the call on the host";
    return says("No such file") ? "; install that on the DPU side" : "";
}

}  // namespace

OffloadRuntime& OffloadRuntime::instance() {
    static OffloadRuntime& runtime = *new OffloadRuntime;
    return runtime;
}

OffloadRuntime::OffloadRuntime() {
    const char* setting = std::getenv("OMP_TARGET_OFFLOAD");
    const std::string word = lowercase(trimmed(setting != nullptr ? setting : ""));
    if (word == "default") policy_ = Policy::kFallBack;
    if (word == "disabled") policy_ = Policy::kDisabled;
    if (policy_ == Policy::kMandatory && !word.empty() && word != "mandatory") bad_policy_ = word;
}

void OffloadRuntime::note_fork() {
    forked_ = uses_device_.load();
    finishing_thread_ = std::thread::id();
}

void OffloadRuntime::unregister_binary(const BinaryDescriptor& descriptor) {
    binaries_.remove(descriptor, exiting_thread_ != std::thread::id());
}

/// Exit handlers run in reverse order, so this one runs before any binary that is loaded now unregisters.
void OffloadRuntime::watch_for_exit() {
    std::atexit([] { instance().exiting_thread_ = std::this_thread::get_id(); });
}

void OffloadRuntime::start() {
    if (policy_ == Policy::kDisabled) return;
    if (!bad_policy_.empty()) {
        die(Error(DOCA_ERROR_INVALID_VALUE, "OMP_TARGET_OFFLOAD is {}; use default, mandatory or disabled",
                  quote(bad_policy_)),
            nullptr);
    }
    guarded(nullptr, [](OffloadRuntime&) { info::read_environment(); });
    uses_device_ = true;
    watch_for_exit();
    try {
        const std::vector<HostBinary> binaries = binaries_.peek();
        if (binaries.empty()) machine_ = kOwnMachine;
        for (const HostBinary& binary : binaries) {
            requirements_ |= binary.requirements;
            for (const HostBinary::Image& image : binary.images) {
                if (machine_ != EM_X86_64 && machine_ != EM_AARCH64) machine_ = image.machine;
            }
        }
        check_requirements(requirements_);
        connection_ = std::make_unique<DeviceConnection>(machine_);
        watch_for_faults();
    } catch (const std::exception& error) {
        if (policy_ == Policy::kMandatory) {
            die(Error(DOCA_ERROR_INITIALIZATION,
                      "{}\nsoftdpu openmp: OMP_TARGET_OFFLOAD=default would run the regions on the host", error.what()),
                nullptr);
        }
        uses_device_ = false;
        fmt::print(stderr,
                   "softdpu openmp: {}\nsoftdpu openmp: target regions RUN ON THE HOST, as OMP_TARGET_OFFLOAD=default "
                   "allows\n",
                   error.what());
    }
}

void OffloadRuntime::finish() {
    if (forked_ || connection_ == nullptr) return;
    finishing_thread_ = std::this_thread::get_id();
    // What the program has printed comes before what the device's destructors print.
    if (::ftrylockfile(stdout) == 0) {
        std::fflush(stdout);
        ::funlockfile(stdout);
    }
    const std::optional<std::string> failure = connection_->finish();
    if (!failure) return;
    fmt::print(stderr, "softdpu openmp: at exit, {}\n", *failure);
    // A crash in the device's destructors would have ended a program that ran them on the host, so it fails the
    // program. A device that was killed leaves the status alone.
    for (const char* crash : {"SIGSEGV", "SIGBUS", "SIGABRT", "SIGILL", "SIGFPE"}) {
        if (failure->find(crash) == std::string::npos) continue;
        ::fcloseall();
        std::_Exit(1);
    }
}

/// Runs after the program's own destructors, which may have target regions.
[[gnu::destructor]] static void finish_runtime() try {
    OffloadRuntime::instance().finish();
} catch (const std::exception& error) {
    std::fprintf(stderr, "softdpu openmp: at exit, %s\n", error.what());
}

bool OffloadRuntime::has_device() {
    if (forked_) return true;
    std::call_once(started_, [this] { start(); });
    return connection_ != nullptr;
}

int OffloadRuntime::device_count() { return policy_ == Policy::kMandatory || has_device() ? 1 : 0; }

/// libomp aborts if a thread calls it after another thread's exit has shut it down.
int OffloadRuntime::default_device() const {
    thread_local int last_answer = 0;
    const std::thread::id exiting = exiting_thread_;
    if (omp_get_default_device != nullptr && (exiting == std::thread::id() || exiting == std::this_thread::get_id()))
        last_answer = omp_get_default_device();
    return last_answer;
}

bool OffloadRuntime::offloads(int64_t device) {
    if (device_count() == 0) return false;
    if (device == -1) device = default_device();
    if (device == 1 || device == -1) return false;  // The program has named the host.
    if (device != 0)
        throw Error(DOCA_ERROR_INVALID_VALUE, "there is no device {}; the DPU is 0, and the host is 1", device);
    if (forked_)
        throw Error(DOCA_ERROR_BAD_STATE,
                    "a forked child cannot use its parent's device; fork before the first construct, or exec");
    has_device();
    if (binaries_.changed()) update_images();
    if (diag::options.checks) watch_mpi_calls();
    return true;
}

void OffloadRuntime::update_images() {
    const DeviceConnection::QueueLease queue(*connection_);
    const MutexLock lock(mutex);
    const BinaryRegistry::Changes changes = binaries_.take();
    // Unload first, since a new binary may have the address of an old one.
    for (const BinaryDescriptor* descriptor : changes.removed) {
        if (const auto entry = loaded_.extract(descriptor)) unload(*queue, entry.mapped());
    }
    if (!changes.removed.empty()) names.forget_addresses();
    for (const HostBinary& binary : changes.added) load(*queue, binary);
    if (!changes.added.empty()) watch_for_exit();
    binaries_.mark_applied();
}

void OffloadRuntime::unload(CommandQueue& queue, const LoadedImage& image) {
    for (const uintptr_t kernel : image.kernels) kernels.erase(kernel);
    for (const uintptr_t variable : image.variables) mappings.remove(*mappings.find(variable, 0));
    queue.send({DeviceCommand::kUnload, image.handle});
    queue.finish();
}

void OffloadRuntime::load(CommandQueue& queue, const HostBinary& binary) {
    check_requirements(binary.requirements | requirements_);
    const auto image = std::ranges::find(binary.images, machine_, &HostBinary::Image::machine);
    if (image == binary.images.end()) {
        throw Error(DOCA_ERROR_INITIALIZATION,
                    "the program's parts have images for different architectures; give them all the same --dpu-arch");
    }
    const DeviceHeap::Block copy = heap.allocate(queue, image->elf.size());
    if (copy.address == 0) throw Error(DOCA_ERROR_NO_MEMORY, "the device has no memory for the image");
    queue.write(copy.address, image->elf.data(), image->elf.size());
    std::string problem;
    const uint64_t handle = queue.load(copy.address, image->elf.size(), binary.search_path, problem);
    heap.release(queue, copy);
    if (handle == 0) {
        throw Error(DOCA_ERROR_INITIALIZATION, "the device cannot load the image: {}{}", problem, remedy_for(problem));
    }

    std::vector<uint64_t> addresses(binary.symbols.size());
    for (size_t i = 0; i < addresses.size(); ++i) queue.look_up(handle, binary.symbols[i].name, addresses[i]);
    queue.finish();
    LoadedImage& loaded = loaded_[binary.identity] = {handle, {}, {}};
    for (size_t i = 0; i < addresses.size(); ++i) {
        const auto& [host, name, size] = binary.symbols[i];
        if (addresses[i] == 0) continue;  // It was never used on the device. Launching such a kernel says so.
        // Several binaries may share a template's region or an inline variable. It belongs to the first.
        if (size == 0 && kernels.try_emplace(host, Kernel{addresses[i], name}).second) loaded.kernels.push_back(host);
        if (size == 0 || mappings.find(host, size) != nullptr) continue;
        mappings.add({host, host + size, addresses[i], true}).name = names.keep_symbol(name);
        note_device_range(addresses[i], size);
        loaded.variables.push_back(host);
    }
}

void OffloadRuntime::die(const std::exception& error, const SourceLocation* location) {
    // If another thread is ending the device as it exits, that thread sets the program's status.
    const std::thread::id exiting = finishing_thread_;
    while (exiting != std::thread::id() && exiting != std::this_thread::get_id()) ::pause();

    static constinit std::atomic<bool> dying{false};  // Only the first thread reports.
    while (!forked_ && dying.exchange(true)) ::pause();
    DeviceConnection* connection = forked_ ? nullptr : connection_.get();
    const auto* own = dynamic_cast<const Error*>(&error);
    const bool device_ended = connection != nullptr && own != nullptr && is_disconnect(*own);
    const std::string cause = device_ended ? connection->explain_disconnect() : error.what();
    std::fflush(stdout);
    fmt::print(stderr, "softdpu openmp: {}{}\n", location_prefix(location), cause);
    if (connection != nullptr) connection->close();
    std::_Exit(1);
}

}  // namespace softdpu::openmp
