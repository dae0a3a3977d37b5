// SPDX-License-Identifier: Apache-2.0
#include "runtime/core/memory/mmap.hpp"

using namespace softdpu;

doca_error_t doca_mmap_create(doca_mmap** mmap) {
    return api(NON_NULL(mmap), [&] { *mmap = new Mmap; });
}

doca_error_t doca_mmap_start(doca_mmap* mmap) {
    return api(NON_NULL(mmap), [&] { return self(mmap).start(); });
}

doca_error_t doca_mmap_stop(doca_mmap* mmap) {
    return api(NON_NULL(mmap), [&] { return self(mmap).stop(); });
}

doca_error_t doca_mmap_destroy(doca_mmap* mmap) {
    return api(NON_NULL(mmap), [&] { return self(mmap).destroy(); });
}

doca_error_t doca_mmap_get_num_bufs(const doca_mmap* mmap, uint32_t* count) {
    return api(NON_NULL(mmap, count), [&] { *count = self(mmap).buf_count(); });
}

doca_error_t doca_mmap_set_memrange(doca_mmap* mmap, void* addr, size_t len) {
    return api(NON_NULL(mmap, addr), [&] { return self(mmap).set_range(addr, len); });
}

doca_error_t doca_mmap_get_memrange(const doca_mmap* mmap, void** addr, size_t* len) {
    return api(NON_NULL(mmap, addr, len), [&] {
        if (self(mmap).address() == nullptr) return fail(DOCA_ERROR_BAD_STATE, "the mmap has no range yet");
        *addr = self(mmap).address();
        *len = self(mmap).length();
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_mmap_set_permissions(doca_mmap* mmap, uint32_t access_mask) {
    return api(NON_NULL(mmap), [&] { return self(mmap).set_permissions(access_mask); });
}

doca_error_t doca_mmap_add_dev(doca_mmap* mmap, doca_dev* dev) {
    return api(NON_NULL(mmap, dev), [&] { return self(mmap).add_device(self(dev)); });
}

doca_error_t doca_mmap_rm_dev(doca_mmap* mmap, doca_dev* dev) {
    return api(NON_NULL(mmap, dev), [&] { return self(mmap).remove_device(self(dev)); });
}

doca_error_t doca_mmap_set_max_num_devices(doca_mmap* mmap, uint32_t count) {
    return api(NON_NULL(mmap), [&] { return self(mmap).set_max_devices(count); });
}

doca_error_t doca_mmap_get_max_num_devices(const doca_mmap* mmap, uint32_t* count) {
    return api(NON_NULL(mmap, count), [&] { *count = self(mmap).max_devices(); });
}

doca_error_t doca_mmap_set_user_data(doca_mmap* mmap, doca_data user_data) {
    return api(NON_NULL(mmap), [&] { return self(mmap).set_user_data(user_data); });
}

doca_error_t doca_mmap_get_user_data(const doca_mmap* mmap, doca_data* user_data) {
    return api(NON_NULL(mmap, user_data), [&] { *user_data = self(mmap).user_data(); });
}

doca_error_t doca_mmap_set_free_cb(doca_mmap* mmap, doca_mmap_memrange_free_cb_t* free_cb, void* cookie) {
    return api(NON_NULL(mmap), [&] { return self(mmap).set_free_callback(free_cb, cookie); });
}

doca_error_t doca_mmap_enable_thread_safety(doca_mmap* mmap) {
    return api(NON_NULL(mmap), [&] { return self(mmap).enable_thread_safety(); });
}

doca_error_t doca_mmap_cap_is_export_pci_supported(const doca_devinfo* devinfo, uint8_t* supported) {
    return api(NON_NULL(devinfo, supported), [&] { *supported = 1; });
}

doca_error_t doca_mmap_export_pci(doca_mmap* mmap, const doca_dev* dev, const void** descriptor,
                                  size_t* descriptor_len) {
    return api(NON_NULL(mmap, dev, descriptor, descriptor_len), [&] {
        link::Bytes bytes;
        SOFTDPU_TRY(self(mmap).export_pci(self(dev), bytes));
        *descriptor = bytes.data();
        *descriptor_len = bytes.size();
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_mmap_get_exported(const doca_mmap* mmap, uint8_t* exported) {
    return api(NON_NULL(mmap, exported), [&] { *exported = self(mmap).exported(); });
}

doca_error_t doca_mmap_cap_is_create_from_export_pci_supported(const doca_devinfo* devinfo, uint8_t* supported) {
    return api(NON_NULL(devinfo, supported), [&] { *supported = self(devinfo)[Cap::kRepresentors] != 0; });
}

doca_error_t doca_mmap_create_from_export(const doca_data* user_data, const void* descriptor, size_t descriptor_len,
                                          doca_dev* dev, doca_mmap** mmap) {
    return api(NON_NULL(descriptor, dev, mmap), [&] {
        return Mmap::create_imported({static_cast<const uint8_t*>(descriptor), descriptor_len}, self(dev),
                                     user_data != nullptr ? *user_data : doca_data{}, *mmap);
    });
}

doca_error_t doca_mmap_get_from_export(const doca_mmap* mmap, uint8_t* from_export) {
    return api(NON_NULL(mmap, from_export), [&] { *from_export = self(mmap).imported() != nullptr; });
}

doca_error_t doca_mmap_export_rdma(doca_mmap* mmap, const doca_dev* dev, const void** descriptor,
                                   size_t* descriptor_len) {
    return api(NON_NULL(mmap, dev, descriptor, descriptor_len), [&] {
        link::Bytes bytes;
        SOFTDPU_TRY(self(mmap).export_rdma(self(dev), bytes));
        *descriptor = bytes.data();
        *descriptor_len = bytes.size();
        return DOCA_SUCCESS;
    });
}

doca_error_t doca_mmap_get_mkey(doca_mmap* mmap, doca_dev* dev, uint32_t* mkey) {
    return api(NON_NULL(mmap, dev, mkey), [] { return unsupported("verbs memory keys"); });
}

doca_error_t doca_mmap_set_dmabuf_memrange(doca_mmap* mmap, int /*dmabuf_fd*/, void* /*addr*/, size_t /*offset*/,
                                           size_t /*len*/) {
    return api(NON_NULL(mmap), [] { return unsupported("dma-buf memory"); });
}

doca_error_t doca_mmap_set_dpa_memrange(doca_mmap* mmap, doca_dpa* /*dpa*/, uint64_t /*addr*/, size_t /*len*/) {
    return api(NON_NULL(mmap), [] { return unsupported("DPA memory"); });
}

doca_error_t doca_mmap_dev_get_dpa_handle(doca_mmap* mmap, const doca_dev* dev, doca_dpa_dev_mmap_t* handle) {
    return api(NON_NULL(mmap, dev, handle), [] { return unsupported("DPA memory"); });
}
