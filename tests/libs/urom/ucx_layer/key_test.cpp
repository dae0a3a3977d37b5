// SPDX-License-Identifier: Apache-2.0
// Remote keys: puts, gets and atomic operations on a host that sleeps.
#include <dlfcn.h>

#include <cstring>
#include <thread>

#include "libs/urom/ucx_layer/rig.hpp"

namespace softdpu::test {
namespace {

TEST_P(UcxLayer, PutsGetsAndFlushesWhileTheHostSleeps) {
    const Host host;
    const Plugin plugin(host);
    Bytes expected = Host::initial();
    for (const size_t size : {size_t{0}, size_t{1}, size_t{4099}, Host::kSize}) {
        const size_t offset = Host::kSize - size;
        Bytes got(size);
        EXPECT_EQ(plugin.wait(ucp_get_nbx(plugin.endpoint, got.data(), size, host.base + offset, plugin.key, Call())),
                  UCS_OK);
        EXPECT_TRUE(got == part(expected, offset, size));

        const Bytes data = random_bytes(size, 2);
        EXPECT_EQ(ucp_put_nbx(plugin.endpoint, data.data(), size, host.base + offset, plugin.key, Call()), nullptr);
        EXPECT_EQ(plugin.wait(ucp_ep_flush_nbx(plugin.endpoint, Call())), UCS_OK);
        EXPECT_EQ(plugin.wait(ucp_worker_flush_nbx(plugin.worker, Call())), UCS_OK);
        expected = patched(expected, offset, data);
        EXPECT_TRUE(host.memory() == expected);
    }
    void* mapped = nullptr;
    EXPECT_EQ(ucp_rkey_ptr(plugin.key, host.base, &mapped), UCS_ERR_UNREACHABLE);
    EXPECT_THAT(take_log(), testing::IsEmpty());
}

template <class Word>
void check_atomics(const Host& host, const Plugin& plugin) {
    const Word start = static_cast<Word>(0xF0F0F0F0F0F0F0F0);
    const auto apply = [&](ucp_atomic_op_t operation, Word operand, Word reply = 0) {
        require(plugin.wait(ucp_atomic_op_nbx(plugin.endpoint, operation, &operand, 1, host.base, plugin.key,
                                              Call().items_of(sizeof(Word)).reply_to(&reply))));
        return reply;
    };
    apply(UCP_ATOMIC_OP_SWAP, start);
    EXPECT_EQ(apply(UCP_ATOMIC_OP_ADD, ~start + 0x3D), start);  // It wraps.
    EXPECT_EQ(apply(UCP_ATOMIC_OP_AND, 0x0F), 0x3C);
    EXPECT_EQ(apply(UCP_ATOMIC_OP_OR, 0x15), 0x0C);
    EXPECT_EQ(apply(UCP_ATOMIC_OP_XOR, 0x07), 0x1D);
    EXPECT_EQ(apply(UCP_ATOMIC_OP_CSWAP, 0x99, 5), 0x1A);
    EXPECT_EQ(apply(UCP_ATOMIC_OP_CSWAP, 0x1A, 7), 0x1A);
    Bytes seven(sizeof(Word));
    seven[0] = 7;
    EXPECT_TRUE(host.memory() == patched(Host::initial(), 0, seven));
}

TEST_P(UcxLayer, HasEachAtomicOperation) {
    const Host host;
    const Plugin plugin(host);
    check_atomics<uint32_t>(host, plugin);
    check_atomics<uint64_t>(host, plugin);
}

TEST_P(UcxLayer, KeysOfAPlainContextAreUcxsOwnAndBehaveAlike) {
    const Host host({.features = UcpSide::kPlain});
    host.progress();
    const Plugin plugin(host);
    EXPECT_EQ(host.key.at(7), 0) << "the key has the layer's memory domain";
    check_atomics<uint64_t>(host, plugin);
}

TEST_P(UcxLayer, ConcurrentAtomicsLoseNothing) {
    const Host host;
    const auto add = [&] {
        const Plugin plugin(host);
        const uint64_t one = 1;
        for (int i = 0; i < 50; ++i) {
            uint64_t old = 0;
            EXPECT_EQ(plugin.wait(ucp_atomic_op_nbx(plugin.endpoint, UCP_ATOMIC_OP_ADD, &one, 1, host.base, plugin.key,
                                                    Call().items_of(8).reply_to(&old))),
                      UCS_OK);
        }
    };
    {
        const std::jthread threads[] = {std::jthread(add), std::jthread(add), std::jthread(add)};
    }
    uint64_t before = 0;
    uint64_t after = 0;
    std::memcpy(&before, Host::initial().data(), 8);
    std::memcpy(&after, host.memory().data(), 8);
    EXPECT_EQ(after - before, 150);
}

TEST_P(UcxLayer, TheOlderFormsWork) {
    const Host host;
    const Plugin plugin(host);
    uint64_t word = 40;
    ASSERT_EQ(ucp_put(plugin.endpoint, &word, 8, host.base, plugin.key), UCS_OK);
    EXPECT_EQ(ucp_atomic_add64(plugin.endpoint, 1, host.base, plugin.key), UCS_OK);
    EXPECT_EQ(ucp_atomic_post(plugin.endpoint, UCP_ATOMIC_POST_OP_ADD, 1, 8, host.base, plugin.key), UCS_OK);
    EXPECT_EQ(ucp_atomic_fadd64(plugin.endpoint, 1, host.base, plugin.key, &word), UCS_OK);
    EXPECT_EQ(word, 42);
    EXPECT_EQ(ucp_atomic_cswap64(plugin.endpoint, 43, 50, host.base, plugin.key, &word), UCS_OK);
    EXPECT_EQ(ucp_get(plugin.endpoint, &word, 8, host.base, plugin.key), UCS_OK);
    EXPECT_EQ(word, 50);
    word = 60;
    EXPECT_EQ(ucp_put_nbi(plugin.endpoint, &word, 8, host.base, plugin.key), UCS_OK);
    word = 0;
    EXPECT_EQ(ucp_get_nbi(plugin.endpoint, &word, 8, host.base, plugin.key), UCS_INPROGRESS);
    EXPECT_EQ(plugin.wait(ucp_ep_flush_nb(plugin.endpoint, 0, [](void*, ucs_status_t) {})), UCS_OK);
    EXPECT_EQ(word, 60);
    EXPECT_EQ(ucp_atomic_swap64(plugin.endpoint, 70, host.base, plugin.key, &word), UCS_OK);
    EXPECT_EQ(word, 60);

    uint32_t half = 0;
    EXPECT_EQ(ucp_atomic_add32(plugin.endpoint, 1, host.base, plugin.key), UCS_OK);
    EXPECT_EQ(ucp_atomic_fadd32(plugin.endpoint, 1, host.base, plugin.key, &half), UCS_OK);
    EXPECT_EQ(half, 71);
    EXPECT_EQ(ucp_atomic_cswap32(plugin.endpoint, 72, 80, host.base, plugin.key, &half), UCS_OK);
    EXPECT_EQ(ucp_atomic_swap32(plugin.endpoint, 90, host.base, plugin.key, &half), UCS_OK);
    EXPECT_EQ(half, 80);
}

TEST_P(UcxLayer, AKeyReachesOnlyItsRangeWithItsRights) {
    const Host host(
        {.protection = UCP_MEM_MAP_PROT_LOCAL_READ | UCP_MEM_MAP_PROT_LOCAL_WRITE | UCP_MEM_MAP_PROT_REMOTE_READ});
    const Plugin plugin(host);
    uint64_t word = 0;
    const auto get = [&](uint64_t address, const Call& call = {}) {
        return plugin.wait(ucp_get_nbx(plugin.endpoint, &word, 8, address, plugin.key, call));
    };
    const auto atomic = [&](ucp_atomic_op_t operation, uint64_t address, size_t width) {
        return plugin.wait(
            ucp_atomic_op_nbx(plugin.endpoint, operation, &word, 1, address, plugin.key, Call().items_of(width)));
    };
    for (const uint64_t address : {host.base - 1, host.base + Host::kSize - 7, ~uint64_t{3}}) {
        EXPECT_EQ(get(address), UCS_ERR_INVALID_ADDR);
        expect_logged("are not inside the 600000 bytes");
    }
    EXPECT_EQ(plugin.wait(ucp_put_nbx(plugin.endpoint, &word, 8, host.base, plugin.key, Call())), UCS_ERR_REJECTED);
    expect_logged("without permission to write");
    EXPECT_EQ(atomic(UCP_ATOMIC_OP_ADD, host.base, 8), UCS_ERR_REJECTED);
    expect_logged("without permission to both read and write");
    EXPECT_EQ(atomic(UCP_ATOMIC_OP_ADD, host.base + 4, 8), UCS_ERR_INVALID_PARAM);
    expect_logged("not aligned");
    EXPECT_EQ(atomic(UCP_ATOMIC_OP_ADD, host.base, 2), UCS_ERR_INVALID_PARAM);
    expect_logged("4 or 8 bytes");
    EXPECT_EQ(atomic(UCP_ATOMIC_OP_CSWAP, host.base, 8), UCS_ERR_INVALID_PARAM);
    expect_logged("reply buffer");
    Call scattered;
    scattered.items_of(1).param.datatype = ucp_dt_make_iov();
    EXPECT_EQ(get(host.base, scattered), UCS_ERR_UNSUPPORTED);
    expect_logged("contiguous");

    EXPECT_EQ(get(host.base), UCS_OK);
    EXPECT_TRUE(host.memory() == Host::initial());
}

TEST_P(UcxLayer, MemoryThatHasGoneFailsTheRequestAndTheNextFlush) {
    Host host;
    Plugin plugin(host);
    host.unmap();
    const uint64_t word = 0;
    Call call;
    void* request = ucp_put_nbx(plugin.endpoint, &word, 8, host.base, plugin.key, call.on_sent());
    ASSERT_TRUE(UCS_PTR_IS_PTR(request)) << "a card cannot know yet";
    EXPECT_EQ(plugin.wait(request), UCS_ERR_IO_ERROR);
    EXPECT_EQ(call.status, UCS_ERR_IO_ERROR);
    expect_logged("memory is gone");
    EXPECT_EQ(plugin.wait(ucp_ep_flush_nbx(plugin.endpoint, Call())), UCS_ERR_IO_ERROR);
    EXPECT_EQ(plugin.wait(ucp_ep_flush_nbx(plugin.endpoint, Call())), UCS_OK);
    EXPECT_TRUE(host.memory() == Host::initial());

    ucp_rkey_h again = nullptr;
    EXPECT_EQ(plugin.unpack(plugin.endpoint, host.key.data(), again), UCS_ERR_UNREACHABLE);
    expect_logged("stale");
    host.kill();
    EXPECT_EQ(ucp_put(plugin.endpoint, &word, 8, host.base, plugin.key), UCS_ERR_IO_ERROR);
}

TEST_P(UcxLayer, ABlockingFlushReportsALostPut) {
    const Host host;
    const Plugin plugin(host);
    host.unmap();
    host.progress();
    const uint64_t word = 0;
    EXPECT_EQ(ucp_put_nbi(plugin.endpoint, &word, 8, host.base, plugin.key), UCS_INPROGRESS);
    EXPECT_EQ(ucp_ep_flush(plugin.endpoint), UCS_ERR_IO_ERROR);
    EXPECT_EQ(ucp_put_nbi(plugin.endpoint, &word, 8, host.base, plugin.key), UCS_INPROGRESS);
    EXPECT_EQ(ucp_worker_flush(plugin.worker), UCS_ERR_IO_ERROR);
    EXPECT_EQ(ucp_worker_flush(plugin.worker), UCS_OK);
}

TEST_P(UcxLayer, ABlockingFlushCompletesAGetWhileTheHostSleeps) {
    const Host host;
    const Plugin plugin(host);
    uint64_t word = 0;
    Call get;
    ucp_request_release(ucp_get_nbx(plugin.endpoint, &word, 8, host.base, plugin.key, get.on_sent()));
    EXPECT_EQ(ucp_ep_flush(plugin.endpoint), UCS_OK);
    EXPECT_EQ(get.callbacks, 1);
    EXPECT_EQ(ucp_worker_flush(plugin.worker), UCS_OK);
}

TEST_P(UcxLayer, AKeyWorksWithoutTheLayer) {
    const Host host;
    host.progress();
    const UcpSide ucp(UcpSide::kPlain);
    ucp_ep_h endpoint = ucp.connect(host.address.data());
    void* libucp = ::dlopen("libucp.so.0", RTLD_LAZY | RTLD_NOLOAD);
    const auto unpack = reinterpret_cast<decltype(&ucp_ep_rkey_unpack)>(::dlsym(libucp, "ucp_ep_rkey_unpack"));
    ASSERT_NE(unpack, &ucp_ep_rkey_unpack);
    ucp_rkey_h key = nullptr;
    ASSERT_EQ(unpack(endpoint, host.key.data(), &key), UCS_OK);
    Bytes got(5000);
    EXPECT_EQ(ucp.wait(ucp_get_nbx(endpoint, got.data(), got.size(), host.base, key, Call())), UCS_OK);
    EXPECT_TRUE(got == part(Host::initial(), 0, got.size()));
    ucp_rkey_destroy(key);
    ::dlclose(libucp);
}

TEST_P(UcxLayer, AFlushIsUcxsOnceTheEndpointHasCarriedAMessage) {
    const ScopedVariable tcp("UCX_TLS", "tcp");  // In shared memory a message has arrived once it is sent.
    const Host host;
    const Plugin plugin(host);
    const uint64_t word = 0;
    void* send = ucp_tag_send_nbx(plugin.endpoint, &word, 8, 1, Call());
    void* flush = ucp_ep_flush_nbx(plugin.endpoint, Call());
    ASSERT_TRUE(UCS_PTR_IS_PTR(flush));
    for (int i = 0; i < 100; ++i) ucp_worker_progress(plugin.worker);
    EXPECT_EQ(ucp_request_check_status(flush), UCS_INPROGRESS) << "the host has not even accepted the connection";
    host.progress();
    EXPECT_EQ(plugin.wait(flush), UCS_OK);
    EXPECT_EQ(plugin.wait(send), UCS_OK);
}

TEST_P(UcxLayer, KeysOfDifferentRangesDiffer) {
    using Compare = ucs_status_t (*)(ucp_worker_h, ucp_rkey_h, ucp_rkey_h, const uint64_t*, int*);
    if (::dlsym(::dlopen("libucp.so.0", RTLD_LAZY | RTLD_NOLOAD), "ucp_rkey_compare") == nullptr) return;
    const auto compare = reinterpret_cast<Compare>(::dlsym(RTLD_DEFAULT, "ucp_rkey_compare"));
    Bytes memory(2);
    UcpSide ucp;
    ucp_ep_h endpoint = ucp.connect(ucp.address().data());
    const Packed first = ucp.key_of(ucp.map(std::span(memory).first(1)));
    const Packed second = ucp.key_of(ucp.map(std::span(memory).last(1)));
    const auto order = [&](const Packed& left, const Packed& right) {
        ucp_rkey_h keys[2] = {};
        require(ucp.unpack(endpoint, left.data(), keys[0]));
        require(ucp.unpack(endpoint, right.data(), keys[1]));
        const uint64_t no_fields = 0;
        int result = 0;
        require(compare(ucp.worker, keys[0], keys[1], &no_fields, &result));
        return result;
    };
    EXPECT_EQ(order(first, first), 0);
    EXPECT_EQ(order(first, second) * order(second, first), -1);
}

TEST_P(UcxLayer, AForkedChildCannotUseItsParentsKey) {
    const Host host;
    const Plugin plugin(host);
    const Bytes data(8, 1);
    const auto put = [&] { return ucp_put_nbx(plugin.endpoint, data.data(), 8, host.base, plugin.key, Call()); };
    Peer([&](Peer&) { EXPECT_NE(plugin.wait(put()), UCS_OK); }).join();
    EXPECT_TRUE(host.memory() == Host::initial());
    EXPECT_EQ(plugin.wait(put()), UCS_OK);
    EXPECT_TRUE(host.memory() == patched(Host::initial(), 0, data));
}

}  // namespace
}  // namespace softdpu::test
