// SPDX-License-Identifier: Apache-2.0
#include "openmp/host/runtime.hpp"

#include <elf.h>
#include <fmt/format.h>
#include <pthread.h>

#include <algorithm>

#include "base/text.hpp"
#include "openmp/host/items.hpp"

extern "C" [[gnu::weak]] int omp_get_default_device();

namespace softdpu::openmp {
namespace {

void check_requirements(uint64_t requirements) {
    if ((requirements & kRequiresUnifiedSharedMemory) == 0) return;
    throw Failure("the program requires unified_shared_memory, which host and DPU do not have; map its data instead");
}

}  // namespace

Runtime& Runtime::instance() {
    static Runtime& runtime = *new Runtime;
    return runtime;
}

Runtime::Runtime() {
    const char* setting = std::getenv("OMP_TARGET_OFFLOAD");
    const std::string word = lowercase(trimmed(setting != nullptr ? setting : ""));
    if (word == "mandatory") policy_ = Policy::kMandatory;
    if (word == "disabled") policy_ = Policy::kDisabled;
    if (policy_ == Policy::kDefault && !word.empty() && word != "default") {
        fmt::print(stderr, "softdpu openmp: OMP_TARGET_OFFLOAD is {}; use default, mandatory or disabled\n",
                   quote(word));
    }
}

void Runtime::register_binary(const BinaryDescriptor& descriptor) {
    const std::lock_guard lock(mutex);
    is_loaded_[&descriptor] = false;
    new_binaries_.push_back(&descriptor);
    has_new_binaries_ = true;
}

void Runtime::unregister_binary(const BinaryDescriptor& descriptor) {
    if (forked_) return;
    const std::lock_guard lock(mutex);
    std::erase(new_binaries_, &descriptor);
    if (const auto entry = is_loaded_.extract(&descriptor); !entry || !entry.mapped()) return;
    for (const Binary::Symbol& symbol : Binary(descriptor).symbols) {
        kernels.erase(symbol.address);
        const Mapping* mapping = mappings.find(symbol.address, symbol.size);
        if (symbol.size > 0 && mapping != nullptr && mapping->permanent) mappings.remove(*mapping);
    }
}

void Runtime::start() {
    if (policy_ == Policy::kDisabled) return;
    try {
        {
            const std::lock_guard lock(mutex);
            for (const BinaryDescriptor* descriptor : new_binaries_) {
                const Binary binary(*descriptor);
                requirements_ |= binary.requirements;
                for (const Binary::Image& image : binary.images) {
                    if (machine_ != EM_X86_64 && machine_ != EM_AARCH64) machine_ = image.machine;
                }
            }
            if (new_binaries_.empty()) throw Failure("the program has no device image; compile it with `softdpu cc`");
        }
        check_requirements(requirements_);
        session_ = std::make_unique<Session>(machine_);
        ::pthread_atfork(nullptr, nullptr, [] { instance().forked_ = true; });
    } catch (const std::exception& error) {
        if (policy_ == Policy::kMandatory) die(error, nullptr);
        fmt::print(stderr,
                   "softdpu openmp: {}\nsoftdpu openmp: target regions RUN ON THE HOST; "
                   "OMP_TARGET_OFFLOAD=mandatory makes this an error\n",
                   error.what());
    }
}

/// Runs after the program's own destructors, which may have target regions.
[[gnu::destructor]] static void close_session() {
    if (Session* session = Runtime::instance().open_session()) session->close();
}

int Runtime::device_count() {
    std::call_once(started_, [this] { start(); });
    return session_ != nullptr ? 1 : 0;
}

bool Runtime::offloads(int64_t device) {
    if (device_count() == 0) return false;
    if (device == -1) device = omp_get_default_device != nullptr ? omp_get_default_device() : 0;
    if (device == 1 || device == -1) return false;  // The program has named the host.
    if (device != 0) throw Failure(fmt::format("there is no device {}; the DPU is 0, and the host is 1", device));
    if (forked_)
        throw Failure(
            "a forked child cannot use its parent's device; fork before the first construct or device query, or exec");
    if (has_new_binaries_) load_new_binaries();
    return true;
}

void Runtime::load_new_binaries() {
    const Session::Lease lane(*session_);
    const std::lock_guard lock(mutex);
    for (const BinaryDescriptor* descriptor : new_binaries_) load(*lane, *descriptor);
    new_binaries_.clear();
    has_new_binaries_ = false;
}

void Runtime::load(HostLane& lane, const BinaryDescriptor& descriptor) {
    const Binary binary(descriptor);
    check_requirements(binary.requirements | requirements_);
    const auto image = std::ranges::find(binary.images, machine_, &Binary::Image::machine);
    if (image == binary.images.end()) {
        throw Failure("the program's parts have images for different architectures; give them all the same --dpu-arch");
    }
    const DeviceHeap::Block copy = heap.allocate(lane, image->elf.size());
    if (copy.address == 0) throw Failure("the device has no memory for the image");
    lane.write(copy.address, image->elf.data(), image->elf.size());
    std::string problem;
    const uint64_t handle = lane.load(copy.address, image->elf.size(), problem);
    heap.release(lane, copy);
    if (handle == 0)
        throw Failure(fmt::format("the device cannot load the image: {}; install that on the DPU side", problem));

    std::vector<uint64_t> addresses(binary.symbols.size());
    for (size_t i = 0; i < addresses.size(); ++i) lane.look_up(handle, binary.symbols[i].name, addresses[i]);
    lane.finish();
    for (size_t i = 0; i < addresses.size(); ++i) {
        const auto [host, name, size] = binary.symbols[i];
        if (addresses[i] == 0) continue;  // It was never used on the device. Launching such a kernel says so.
        if (size == 0) kernels[host] = addresses[i];
        if (size > 0 && mappings.find(host, size) == nullptr) mappings.add({host, host + size, addresses[i], true});
    }
    is_loaded_[&descriptor] = true;
}

void Runtime::die(const std::exception& error, const SourceLocation* place) {
    static std::mutex first_only;
    first_only.lock();
    const bool device_ended = session_ != nullptr && dynamic_cast<const Disconnected*>(&error) != nullptr;
    const std::string cause = device_ended ? session_->explain_end() : error.what();
    const std::string file = place != nullptr ? location_field(place->text, 0) : "";
    std::fflush(stdout);
    fmt::print(stderr, "softdpu openmp: {}{}\n", file.empty() ? "" : file + ":" + location_field(place->text, 2) + ": ",
               cause);
    if (Session* session = open_session()) session->close();
    std::_Exit(1);
}

}  // namespace softdpu::openmp
