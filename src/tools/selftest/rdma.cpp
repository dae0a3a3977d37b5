// SPDX-License-Identifier: Apache-2.0
// Two connections of one context, joined to each other on a temporary node.
#include <doca_rdma.h>

#include "runtime/device/device.hpp"
#include "tools/selftest/temporary_node.hpp"

namespace softdpu::tool {

std::string selftest_rdma() {
    constexpr uint32_t kAccess = DOCA_ACCESS_FLAG_LOCAL_READ_WRITE | DOCA_ACCESS_FLAG_RDMA_READ |
                                 DOCA_ACCESS_FLAG_RDMA_WRITE | DOCA_ACCESS_FLAG_RDMA_ATOMIC;
    const TemporaryNode node("shm", "any");
    uint64_t word = 0;
    Fixture fixture;
    if (self(fixture.device)[Cap::kRdma] == 0) skip("the profile has no RDMA");
    doca_rdma* rdma = nullptr;
    check(doca_rdma_create(fixture.device, &rdma));
    fixture.defer(doca_rdma_destroy, rdma);
    check(doca_rdma_set_permissions(rdma, kAccess));
    check(doca_rdma_set_max_num_connections(rdma, 2));
    check(doca_rdma_task_send_set_conf(rdma, kIgnoreTask, kIgnoreTask, 1));
    check(doca_rdma_task_receive_set_conf(rdma, kIgnoreTask, kIgnoreTask, 1));
    check(doca_rdma_task_write_set_conf(rdma, kIgnoreTask, kIgnoreTask, 1));
    check(doca_rdma_task_atomic_fetch_add_set_conf(rdma, kIgnoreTask, kIgnoreTask, 1));
    check(doca_rdma_task_read_set_conf(rdma, kIgnoreTask, kIgnoreTask, 1));
    fixture.start(doca_rdma_as_ctx(rdma));
    doca_rdma_connection* ends[2];
    const void* descriptors[2];
    size_t size = 0;
    for (const int i : {0, 1}) check(doca_rdma_export(rdma, &descriptors[i], &size, &ends[i]));
    for (const int i : {0, 1}) check(doca_rdma_connect(rdma, descriptors[1 - i], size, ends[i]));

    doca_mmap* owned = fixture.register_memory(&word, sizeof(word), kAccess);
    doca_mmap* remote = nullptr;
    doca_buf* far = nullptr;
    check(doca_mmap_export_rdma(owned, fixture.device, &descriptors[0], &size));
    check(doca_mmap_create_from_export(nullptr, descriptors[0], size, fixture.device, &remote));
    fixture.defer(doca_mmap_destroy, remote);
    check(doca_buf_inventory_buf_get_by_addr(fixture.inventory, remote, &word, sizeof(word), &far));
    fixture.defer(doca_buf_dec_refcount, far, nullptr);

    doca_buf* old = fixture.empty_buffer(8);
    doca_buf* sum = fixture.empty_buffer(8);
    doca_buf* message = fixture.empty_buffer(8);
    doca_rdma_task_write* write = nullptr;
    check(doca_rdma_task_write_allocate_init(rdma, ends[0], fixture.buffer(bytes_of_hex("2800000000000000"), 8), far,
                                             {}, &write));
    fixture.run(doca_rdma_task_write_as_task(write));
    doca_rdma_task_atomic_fetch_add* add = nullptr;
    check(doca_rdma_task_atomic_fetch_add_allocate_init(rdma, ends[0], far, old, 2, {}, &add));
    fixture.run(doca_rdma_task_atomic_fetch_add_as_task(add));
    doca_rdma_task_read* read = nullptr;
    check(doca_rdma_task_read_allocate_init(rdma, ends[0], far, sum, {}, &read));
    fixture.run(doca_rdma_task_read_as_task(read));
    doca_rdma_task_receive* receive = nullptr;
    check(doca_rdma_task_receive_allocate_init(rdma, message, {}, &receive));
    fixture.defer(doca_task_free, doca_rdma_task_receive_as_task(receive));
    check(doca_task_submit(doca_rdma_task_receive_as_task(receive)));
    doca_rdma_task_send* send = nullptr;
    check(doca_rdma_task_send_allocate_init(rdma, ends[0], sum, {}, &send));
    fixture.run(doca_rdma_task_send_as_task(send));
    expect(Fixture::data_of(old) == bytes_of_hex("2800000000000000"), "the fetch-add found the wrong value");
    expect(Fixture::data_of(message) == bytes_of_hex("2a00000000000000"), "the message has the wrong value");
    return "a write, a fetch-add, a read and a message";
}

}  // namespace softdpu::tool
