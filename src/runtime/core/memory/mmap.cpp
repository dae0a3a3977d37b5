// SPDX-License-Identifier: Apache-2.0
#include "runtime/core/memory/mmap.hpp"

#include "runtime/core/memory/export_label.hpp"
#include "runtime/core/task/memory_checks.hpp"
#include "runtime/diag/finding.hpp"
#include "runtime/diag/segfault.hpp"
#include "runtime/link/node/route.hpp"

namespace softdpu {
namespace {

constexpr uint32_t kAllPermissions = 2 * DOCA_ACCESS_FLAG_PCI_RELAXED_ORDERING - 1;

constexpr uint32_t kRdmaPermissions =
    DOCA_ACCESS_FLAG_RDMA_READ | DOCA_ACCESS_FLAG_RDMA_WRITE | DOCA_ACCESS_FLAG_RDMA_ATOMIC;
static_assert(kRdmaPermissions >> 1 == (link::kRead | link::kWrite | link::kAtomic));

uint32_t function_bits(const PciIdentity& function) {
    return (function.side == Side::kHost ? kExportedByHost : 0) | uint32_t{function.port} << kFunctionShift;
}

/// Whether the device may import a PCI export. The DPU's function must represent the host's. A function may also import
/// its own exports, so that two programs that each take the first device work together under SOFTDPU_SIDE=any.
Status check_pci_reachable(const Device& importer, uint32_t rights) {
    SOFTDPU_TRY(importer.require(Cap::kRepresentors));
    const PciIdentity& own = importer.identity();
    const bool by_host = (rights & kExportedByHost) != 0;
    const uint32_t function = rights >> kFunctionShift & kFunctionMask;
    const bool crosses = by_host != (own.side == Side::kHost);
    if (function == own.port && (!crosses || !by_host || importer.has_representors())) return DOCA_SUCCESS;
    return fail(
        DOCA_ERROR_NOT_PERMITTED,
        "the memory was exported by function {0} of the {1}, which the device {2} ({3}) does not reach; import it with "
        "physical function {0} of the {4}",
        function, by_host ? "host" : "DPU", own.address.text(), own.ibdev_name, by_host ? "DPU" : "host");
}

}  // namespace

Mmap::~Mmap() {
    if (import_ != nullptr && diag::checking(diag::Rule::kImportTouched))
        diag::unwatch_foreign(handle_of<doca_mmap>(this));
    deregister();  // The callback may free the memory.
    if (free_callback_due_) free_callback_(address_, length_, free_cookie_);
}

Status Mmap::create_imported(link::Bytes descriptor, Device& device, doca_data user_data, doca_mmap*& made) {
    SOFTDPU_TRY(device.check_open());
    auto map = std::make_unique<Mmap>();
    link::NetDescriptor decoded{descriptor, {}};
    map->remote_ = link::NetDescriptor::has_magic(descriptor);
    if (map->remote_) SOFTDPU_TRY(decoded.decode(kMmapDescriptor, descriptor));
    SOFTDPU_TRY(link::Import::open(decoded.payload, map->import_, map->remote_ ? &decoded.route : nullptr));
    const link::Import& import = *map->import_;
    if (import.label() != (map->remote_ ? kRdmaMemoryLabel : kPciMemoryLabel))
        return fail(DOCA_ERROR_INVALID_VALUE, "the descriptor is of {}, not of an mmap", label_name(import.label()));
    if (!map->remote_) SOFTDPU_TRY(check_pci_reachable(device, import.rights()));
    map->address_ = reinterpret_cast<uint8_t*>(import.address());
    map->length_ = import.length();
    map->permissions_ = import.rights() >> kRdmaRightsShift & kRdmaPermissions;
    if (!map->remote_ && (import.rights() & link::kWrite) != 0) map->permissions_ |= DOCA_ACCESS_FLAG_LOCAL_READ_WRITE;
    map->devices_.emplace_back(device);
    map->user_data_ = user_data;
    map->started_ = map->ever_started_ = true;
    made = map.release();
    if (diag::checking(diag::Rule::kImportTouched)) diag::watch_foreign(made, self(made).address_, self(made).length_);
    return DOCA_SUCCESS;
}

Status Mmap::export_pci(const Device& device, link::Bytes& descriptor) {
    SOFTDPU_TRY(check_local());
    if (!started_) return check_exportable(device);
    const bool peer_writes = permits(DOCA_ACCESS_FLAG_PCI_READ_WRITE);
    if (!peer_writes && !permits(DOCA_ACCESS_FLAG_PCI_READ_ONLY)) {
        return fail(DOCA_ERROR_NOT_PERMITTED,
                    "the mmap's access mask is {:#x}; it needs DOCA_ACCESS_FLAG_PCI_READ_ONLY or PCI_READ_WRITE",
                    permissions_);
    }
    SOFTDPU_TRY(check_exportable(device));
    drop_inherited_exports();
    if (!pci_exports_.contains(&device)) {
        const uint32_t passed_on =
            permissions_ & (peer_writes ? kRdmaPermissions : uint32_t{DOCA_ACCESS_FLAG_RDMA_READ});
        const uint32_t rights =
            (peer_writes ? link::kRead | link::kWrite : link::kRead) | passed_on >> 1 | passed_on << kRdmaRightsShift;
        std::unique_ptr<link::Export> made;
        SOFTDPU_TRY(
            link::Export::create(address_, length_, rights | function_bits(device.identity()), kPciMemoryLabel, made));
        pci_exports_[&device] = std::move(made);
    }
    descriptor = pci_exports_[&device]->descriptor();
    return DOCA_SUCCESS;
}

/// In a forked child, the inherited exports' descriptors would lead peers into the parent's memory.
void Mmap::drop_inherited_exports() {
    if (std::exchange(exports_origin_, {}).inherited()) drop_exports();
}

Status Mmap::check_exportable(const Device& device) const {
    if (!started_) return fail(DOCA_ERROR_NOT_PERMITTED, "the mmap is not started");
    if (has_device(device)) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_NOT_FOUND, "the mmap does not have the device {}", device.identity().address.text());
}

Status Mmap::export_rdma(const Device& device, link::Bytes& descriptor) {
    if (remote_) return check_local();
    SOFTDPU_TRY(device.require(Cap::kRdma));
    SOFTDPU_TRY(check_exportable(device));
    const uint32_t allowed = permissions_ & kRdmaPermissions;
    if (allowed == 0) {
        return fail(DOCA_ERROR_NOT_PERMITTED,
                    "the {}'s access mask has none of DOCA_ACCESS_FLAG_RDMA_READ, WRITE and ATOMIC",
                    import_ != nullptr ? "exporter" : "mmap");
    }
    drop_inherited_exports();
    if (rdma_descriptor_.empty()) {
        link::NodeRoute route;
        SOFTDPU_TRY(link::NodeRoute::own(route));
        const uint32_t rights = allowed >> 1 | allowed << kRdmaRightsShift;
        SOFTDPU_TRY(import_ != nullptr
                        ? import_->delegate(rights, kRdmaMemoryLabel, rdma_export_)
                        : link::Export::create(address_, length_, rights, kRdmaMemoryLabel, rdma_export_));
        rdma_descriptor_ = link::NetDescriptor::encode(kMmapDescriptor, rdma_export_->descriptor(), route);
    }
    descriptor = rdma_descriptor_;
    return DOCA_SUCCESS;
}

void Mmap::drop_exports() {
    pci_exports_.clear();
    rdma_export_.reset();
    rdma_descriptor_.clear();
}

void Mmap::deregister() {
    drop_exports();
    registration_.end();
    fast_reader_ = fast_writer_ = nullptr;
}

Status Mmap::check_local() const {
    if (import_ == nullptr) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_NOT_PERMITTED, "the mmap is imported; it cannot be changed or exported");
}

Status Mmap::check_not_started(Status otherwise) const {
    SOFTDPU_TRY(check_local());
    return started_ ? fail(otherwise, "the mmap is started; configure it before doca_mmap_start") : DOCA_SUCCESS;
}

Status Mmap::set_range(void* address, size_t length) {
    SOFTDPU_TRY(check_local());
    if (address_ != nullptr) {
        return fail(DOCA_ERROR_NOT_PERMITTED, "the mmap already has a range, of {} bytes at {}; it takes only one",
                    length_, static_cast<void*>(address_));
    }
    if (length == 0 || length > UINTPTR_MAX - reinterpret_cast<uintptr_t>(address)) {
        return fail(DOCA_ERROR_INVALID_VALUE, "the length is {}; it must be at least 1 and fit in the address space",
                    length);
    }
    address_ = static_cast<uint8_t*>(address);
    length_ = length;
    return DOCA_SUCCESS;
}

Status Mmap::set_permissions(uint32_t mask) {
    SOFTDPU_TRY(check_not_started());
    if ((mask & ~kAllPermissions) != 0) {
        return fail(DOCA_ERROR_INVALID_VALUE, "the access mask is {:#x}; only the bits {:#x} exist", mask,
                    kAllPermissions);
    }
    permissions_ = mask;
    return DOCA_SUCCESS;
}

Status Mmap::set_max_devices(uint32_t count) {
    SOFTDPU_TRY(check_local());
    if (ever_started_)
        return fail(DOCA_ERROR_NOT_PERMITTED,
                    "the mmap has been started; set its number of devices before the first start");
    if (const size_t least = std::max<size_t>(devices_.size(), 1); count < least) {
        return fail(DOCA_ERROR_INVALID_VALUE, "the number of devices is {}; it must be at least {}", count, least);
    }
    max_devices_ = count;
    return DOCA_SUCCESS;
}

Status Mmap::set_free_callback(doca_mmap_memrange_free_cb_t* callback, void* cookie) {
    SOFTDPU_TRY(check_not_started());
    free_callback_ = callback;
    free_cookie_ = cookie;
    free_callback_due_ = false;
    return DOCA_SUCCESS;
}

Status Mmap::set_user_data(doca_data data) {
    SOFTDPU_TRY(check_not_started());
    user_data_ = data;
    return DOCA_SUCCESS;
}

Status Mmap::enable_thread_safety() {
    if (import_ == nullptr)
        SOFTDPU_TRY(check_not_started(DOCA_ERROR_NOT_PERMITTED));  // An imported map is born started.
    thread_safe_ = true;
    return DOCA_SUCCESS;
}

Status Mmap::add_device(Device& device) {
    SOFTDPU_TRY(check_not_started(DOCA_ERROR_NOT_PERMITTED));
    SOFTDPU_TRY(device.check_open());
    if (has_device(device))
        return fail(DOCA_ERROR_ALREADY_EXIST, "the mmap already has the device {}", device.identity().address.text());
    if (devices_.size() == max_devices_) {
        return fail(DOCA_ERROR_NO_MEMORY, "the mmap is at its limit of {} devices; see doca_mmap_set_max_num_devices",
                    max_devices_);
    }
    devices_.emplace_back(device);
    return DOCA_SUCCESS;
}

Status Mmap::remove_device(const Device& device) {
    SOFTDPU_TRY(check_not_started(DOCA_ERROR_NOT_PERMITTED));
    if (devices_.remove_if([&](const UseGuard<Device>& use) { return &*use == &device; }) > 0) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_NOT_FOUND, "the mmap does not have the device {}", device.identity().address.text());
}

Status Mmap::register_memory() {
    if (!writable() && (permissions_ & (DOCA_ACCESS_FLAG_RDMA_WRITE | DOCA_ACCESS_FLAG_RDMA_ATOMIC)) != 0) {
        return fail(
            DOCA_ERROR_DRIVER,
            "the access mask is {:#x}; with DOCA_ACCESS_FLAG_RDMA_WRITE or RDMA_ATOMIC it needs LOCAL_READ_WRITE too",
            permissions_);
    }
    SOFTDPU_TRY(registration_.begin(handle_of<doca_mmap>(this), address_, length_, writable(), devices_.size()));
    fast_reader_ = has_devices() ? &*devices_.front() : nullptr;
    fast_writer_ = writable() ? fast_reader_ : nullptr;
    return DOCA_SUCCESS;
}

Status Mmap::start() {
    if (started_) return DOCA_SUCCESS;
    if (address_ == nullptr)
        return fail(DOCA_ERROR_BAD_STATE, "the mmap has no range; call doca_mmap_set_memrange first");
    if (import_ == nullptr) SOFTDPU_TRY(register_memory());
    started_ = ever_started_ = true;
    free_callback_due_ = free_callback_ != nullptr;
    return DOCA_SUCCESS;
}

Status Mmap::check_unused() const {
    if (lender_count_ != 0) {
        diag::report(diag::Rule::kReleasedInUse, {handle_of<doca_mmap>(this)},
                     "an mmap was stopped or destroyed while a receive queue writes into it");
        return fail(DOCA_ERROR_NOT_PERMITTED, "a receive queue writes into the mmap; stop the queue first");
    }
    const bool reported = diag::checking() && MemoryChecks::check_release(*this);
    if (!reported && buf_count() > 0) {
        diag::report(diag::Rule::kReleasedInUse, {handle_of<doca_mmap>(this)},
                     "an mmap was stopped or destroyed while {} buffers point into it", buf_count());
    }
    if (buf_count() == 0) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_NOT_PERMITTED,
                "{} buffers still point into the mmap; release them with doca_buf_dec_refcount", buf_count());
}

Status Mmap::destroy() {
    if (!has_inherited_bufs()) return delete_if(check_unused(), *this);
    deregister();
    devices_.clear();
    keep_forever(this);
    return DOCA_SUCCESS;
}

Status Mmap::stop() {
    if (!has_inherited_bufs()) SOFTDPU_TRY(check_unused());
    deregister();
    started_ = false;
    return DOCA_SUCCESS;
}

Status Mmap::check_span(const void* start, size_t length) const {
    if (!started_) return fail(DOCA_ERROR_NOT_PERMITTED, "the mmap is not started");
    if (contains(address_, length_, start, length)) return DOCA_SUCCESS;
    return fail(DOCA_ERROR_INVALID_VALUE, "the {} bytes at {} are not inside the mmap's {} bytes at {}", length, start,
                length_, static_cast<void*>(address_));
}

}  // namespace softdpu
