// SPDX-License-Identifier: Apache-2.0
// Exported memory handles: a plugin sends from, and receives into, the memory of a host that sleeps.
#include <malloc.h>

#include "libs/urom/ucx_layer/rig.hpp"

namespace softdpu::test {
namespace {

constexpr ucp_tag_t kTag = 77;
constexpr ucp_tag_t kWholeTag = ~ucp_tag_t{0};

/// The plugin's context does not ask for exported handles, which importing does not need.
struct Importer {
    explicit Importer(const Host& host, UcpSide::Features others = UcpSide::kPlain)
        : other(others),
          to_other(ucp.connect(other.address().data())),
          from_other(other.connect(ucp.address().data())) {
        require(ucp.import(host.handle.data(), handle));
    }

    ucs_status_t wait(ucs_status_ptr_t request) const {
        other.progress_until([&] {
            ucp_worker_progress(ucp.worker);
            return !UCS_PTR_IS_PTR(request) || ucp_request_check_status(request) != UCS_INPROGRESS;
        });
        return ucp.wait(request);
    }

    UcpSide ucp{UcpSide::kPlain};
    UcpSide other;
    ucp_ep_h to_other;
    ucp_ep_h from_other;
    ucp_mem_h handle = nullptr;
};

TEST_P(UcxLayer, SendsTaggedMessagesFromHostMemory) {
    const Host host;
    const Importer plugin(host);
    for (const auto send : {ucp_tag_send_nbx, ucp_tag_send_sync_nbx}) {
        for (const size_t count : {size_t{0}, size_t{2}, Host::kSize / 4 - 1}) {
            Call call;
            void* sent = send(plugin.to_other, host.at(4), count, kTag, call.in(plugin.handle).items_of(4).on_sent());
            EXPECT_TRUE(UCS_PTR_IS_PTR(sent)) << "on a card it is never complete at once";
            EXPECT_EQ(call.callbacks, 0);
            Bytes got(4 * count);
            EXPECT_EQ(
                plugin.wait(ucp_tag_recv_nbx(plugin.other.worker, got.data(), got.size(), kTag, kWholeTag, Call())),
                UCS_OK);
            EXPECT_EQ(plugin.wait(sent), UCS_OK);
            EXPECT_EQ(call.callbacks, 1);
            EXPECT_TRUE(got == part(Host::initial(), 4, got.size()));
        }
    }
}

TEST_P(UcxLayer, ReceivesTaggedMessagesIntoHostMemory) {
    const Host host;
    const Importer plugin(host);
    Bytes expected = Host::initial();
    uint32_t seed = 10;
    for (const std::string when : {"posted first", "arrived first", "probed"}) {
        for (const size_t size : {size_t{8}, size_t{400'000}}) {
            const Bytes data = random_bytes(size, ++seed);
            void* sent = ucp_tag_send_nbx(plugin.from_other, data.data(), size, kTag, Call());
            ucp_tag_recv_info_t info{};
            ucp_tag_message_h message = nullptr;
            plugin.other.progress_until([&] {
                if (when == "posted first") return true;
                ucp_worker_progress(plugin.ucp.worker);
                return (message = ucp_tag_probe_nb(plugin.ucp.worker, kTag, kWholeTag, when == "probed", &info)) !=
                       nullptr;
            });
            Call call;
            call.in(plugin.handle).on_tagged();
            void* received = when == "probed"
                                 ? ucp_tag_msg_recv_nbx(plugin.ucp.worker, host.at(3), 500'000, message, call)
                                 : ucp_tag_recv_nbx(plugin.ucp.worker, host.at(3), 500'000, 0, 0, call);
            ASSERT_TRUE(UCS_PTR_IS_PTR(received));
            EXPECT_EQ(plugin.wait(sent), UCS_OK);
            plugin.ucp.progress_until([&] { return ucp_tag_recv_request_test(received, &info) != UCS_INPROGRESS; });
            EXPECT_EQ(plugin.wait(received), UCS_OK);
            EXPECT_EQ(call.callbacks, 1);
            for (const auto& told : {info, call.info}) {
                EXPECT_EQ(std::pair(told.sender_tag, told.length), std::pair(kTag, size)) << when;
            }
            expected = patched(expected, 3, data);
            EXPECT_TRUE(host.memory() == expected) << when;
        }
    }
}

TEST_P(UcxLayer, MovesActiveMessagesAndStreamsWithinHostMemory) {
    const Host host;
    Importer plugin(host);
    ucp_mem_h others_handle = nullptr;
    require(plugin.other.import(host.handle.data(), others_handle));
    void* offer = nullptr;
    ucp_am_handler_param_t handler{};
    handler.field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_CB | UCP_AM_HANDLER_PARAM_FIELD_ARG;
    handler.arg = static_cast<void*>(&offer);
    handler.cb = [](void* kept, const void*, size_t, void* data, size_t, const ucp_am_recv_param_t*) {
        *static_cast<void**>(kept) = data;
        return UCS_INPROGRESS;
    };
    require(ucp_worker_set_am_recv_handler(plugin.ucp.worker, &handler));

    Call send;
    send.in(others_handle).flags(UCP_OP_ATTR_FIELD_FLAGS).param.flags = UCP_AM_SEND_FLAG_RNDV;
    void* sent = ucp_am_send_nbx(plugin.from_other, 0, nullptr, 0, host.at(0), 100'000, send);
    plugin.other.progress_until([&] { return ucp_worker_progress(plugin.ucp.worker), offer != nullptr; });
    Call receive;
    receive.in(plugin.handle).on_received();
    EXPECT_EQ(plugin.wait(ucp_am_recv_data_nbx(plugin.ucp.worker, offer, host.at(200'000), 100'000, receive)), UCS_OK);
    EXPECT_EQ(plugin.wait(sent), UCS_OK);
    EXPECT_EQ(receive.info.length, 100'000);

    EXPECT_EQ(plugin.wait(ucp_stream_send_nbx(plugin.from_other, host.at(0), 10, Call().in(others_handle))), UCS_OK);
    size_t length = 0;
    EXPECT_EQ(plugin.wait(ucp_stream_recv_nbx(plugin.to_other, host.at(400'000), 99, &length, receive)), UCS_OK);
    EXPECT_EQ(receive.info.length, 10);
    const Bytes before = Host::initial();
    EXPECT_TRUE(host.memory() ==
                patched(patched(before, 200'000, part(before, 0, 100'000)), 400'000, part(before, 0, 10)));
}

TEST_P(UcxLayer, PutsFromAndGetsIntoHostMemory) {
    const Host host;
    Bytes expected = Host::initial();
    // With a key that UCX serves, and with one that the layer serves.
    for (const auto features : {UcpSide::kPlain, UcpSide::kForCard}) {
        Bytes there(Host::kSize - 8);
        Importer plugin(host, features);
        const auto address = reinterpret_cast<uintptr_t>(there.data());
        ucp_rkey_h key = nullptr;
        require(plugin.ucp.unpack(plugin.to_other, plugin.other.key_of(plugin.other.map(there)).data(), key));
        EXPECT_EQ(
            plugin.wait(ucp_put_nbx(plugin.to_other, host.at(8), there.size(), address, key, Call().in(plugin.handle))),
            UCS_OK);
        EXPECT_EQ(plugin.wait(ucp_ep_flush_nbx(plugin.to_other, Call())), UCS_OK);
        EXPECT_EQ(
            plugin.wait(ucp_get_nbx(plugin.to_other, host.at(0), there.size(), address, key, Call().in(plugin.handle))),
            UCS_OK);
        EXPECT_TRUE(there == part(expected, 8, there.size()));
        expected = patched(expected, 0, there);
        EXPECT_TRUE(host.memory() == expected);
    }
}

TEST_P(UcxLayer, AKeyOfAnImportedHandleReachesTheHost) {
    const Host host(
        {.protection = UCP_MEM_MAP_PROT_LOCAL_READ | UCP_MEM_MAP_PROT_LOCAL_WRITE | UCP_MEM_MAP_PROT_REMOTE_READ});
    Importer plugin(host);
    ucp_mem_attr_t facts{};
    facts.field_mask = UCP_MEM_ATTR_FIELD_ADDRESS | UCP_MEM_ATTR_FIELD_LENGTH;
    require(ucp_mem_query(plugin.handle, &facts));
    EXPECT_EQ(std::pair(facts.address, facts.length), std::pair(host.at(0), Host::kSize));
    EXPECT_EQ(UcpSide::exported(plugin.handle), host.handle);

    const Packed packed = plugin.ucp.key_of(plugin.handle);
    ucp_rkey_h key = nullptr;
    require(plugin.other.unpack(plugin.from_other, packed.data(), key));
    Bytes got(999);
    EXPECT_EQ(plugin.wait(ucp_get_nbx(plugin.from_other, got.data(), got.size(), host.base, key, Call())), UCS_OK);
    EXPECT_TRUE(got == part(Host::initial(), 0, got.size()));
    EXPECT_EQ(plugin.wait(ucp_put_nbx(plugin.from_other, got.data(), 1, host.base, key, Call())), UCS_ERR_REJECTED);
    expect_logged("without permission to write");

    Packed damaged = packed;
    damaged.back() ^= 1;
    EXPECT_EQ(plugin.other.unpack(plugin.from_other, damaged.data(), key), UCS_ERR_INVALID_PARAM);
    expect_logged("altered");
}

TEST_P(UcxLayer, AHandleReachesOnlyItsRangeWithItsRights) {
    const Host host({.protection = UCP_MEM_MAP_PROT_LOCAL_READ});
    const Importer plugin(host);
    EXPECT_EQ(plugin.wait(ucp_tag_send_nbx(plugin.to_other, host.at(1), Host::kSize, kTag, Call().in(plugin.handle))),
              UCS_ERR_INVALID_ADDR);
    expect_logged("[ucp_tag_send_nbx] 600000 bytes at");
    EXPECT_EQ(plugin.wait(
                  ucp_tag_send_nbx(plugin.to_other, host.at(0), SIZE_MAX, kTag, Call().in(plugin.handle).items_of(2))),
              UCS_ERR_INVALID_PARAM);
    expect_logged("too many");
    EXPECT_EQ(plugin.wait(ucp_tag_recv_nbx(plugin.ucp.worker, host.at(0), 1, 0, 0, Call().in(plugin.handle))),
              UCS_ERR_REJECTED);
    expect_logged("without permission to write");
}

TEST_P(UcxLayer, AReceiveThatFailsLeavesHostMemoryAlone) {
    const Host host;
    const Importer plugin(host);
    const auto receive = [&](size_t size) {
        return ucp_tag_recv_nbx(plugin.ucp.worker, host.at(0), size, kTag, kWholeTag, Call().in(plugin.handle));
    };
    const Bytes data = random_bytes(64, 4);
    const auto send = [&] { require(plugin.wait(ucp_tag_send_nbx(plugin.from_other, data.data(), 64, kTag, Call()))); };

    void* request = receive(64);
    ucp_request_cancel(plugin.ucp.worker, request);
    EXPECT_EQ(plugin.wait(request), UCS_ERR_CANCELED);
    request = receive(63);
    send();
    EXPECT_EQ(plugin.wait(request), UCS_ERR_MESSAGE_TRUNCATED);
    request = receive(64);
    host.unmap();
    send();
    EXPECT_EQ(plugin.wait(request), UCS_ERR_IO_ERROR);
    expect_logged("memory is gone");
    EXPECT_EQ(plugin.wait(ucp_tag_send_nbx(plugin.to_other, host.at(0), 8, kTag, Call().in(plugin.handle))),
              UCS_ERR_IO_ERROR);
    EXPECT_TRUE(host.memory() == Host::initial());
    EXPECT_TRUE(UCS_PTR_IS_PTR(receive(64)));  // It is left for the worker's end to clean up.
}

TEST_P(UcxLayer, ExportsEmptyOverlappingAndAllocatedRanges) {
    Bytes memory(9000);
    UcpSide ucp;
    const auto range_of = [](ucp_mem_h handle) {
        ucp_mem_attr_t facts{};
        facts.field_mask = UCP_MEM_ATTR_FIELD_ADDRESS | UCP_MEM_ATTR_FIELD_LENGTH;
        require(ucp_mem_query(handle, &facts));
        return std::pair(facts.address, facts.length);
    };
    const auto imported_range = [&](const Packed& exported) {
        ucp_mem_h handle = nullptr;
        require(ucp.import(exported.data(), handle));
        return range_of(handle);
    };
    const Packed whole = UcpSide::exported(ucp.map(memory));
    for (const size_t length : {size_t{0}, size_t{0}, size_t{100}}) {
        ucp_mem_h handle = ucp.map(std::span(memory).subspan(5, length));
        EXPECT_EQ(imported_range(UcpSide::exported(handle)), std::pair(static_cast<void*>(&memory[5]), length));
        ucp.unmap(handle);
    }
    EXPECT_EQ(imported_range(whole), std::pair(static_cast<void*>(memory.data()), memory.size()));

    ucp_mem_map_params_t params{};
    params.field_mask = UCP_MEM_MAP_PARAM_FIELD_LENGTH | UCP_MEM_MAP_PARAM_FIELD_FLAGS;
    params.length = 5000;
    params.flags = UCP_MEM_MAP_ALLOCATE;
    ucp_mem_h allocated = nullptr;
    require(ucp_mem_map(ucp.context, &params, &allocated));
    EXPECT_EQ(imported_range(UcpSide::exported(allocated)), range_of(allocated));

    // Such a key has parts of UCX's own in front of the layer's.
    ucp_ep_h endpoint = ucp.connect(ucp.address().data());
    ucp_rkey_h key = nullptr;
    require(ucp.unpack(endpoint, ucp.key_of(allocated).data(), key));
    auto* word = static_cast<uint64_t*>(range_of(allocated).first);
    const uint64_t value = 12345;
    EXPECT_EQ(ucp_put(endpoint, &value, 8, reinterpret_cast<uintptr_t>(word), key), UCS_OK);
    EXPECT_EQ(*word, value);
    EXPECT_EQ(ucp_put(endpoint, &value, 8, reinterpret_cast<uintptr_t>(word - 1), key), UCS_ERR_INVALID_ADDR);
    ucp.unmap(allocated);
}

TEST_P(UcxLayer, EachMappingKeepsItsOwnRangeAndLifetime) {
    for (const auto features : {UcpSide::kPlain, UcpSide::kForCard}) {
        Bytes memory = random_bytes(9000, 5);
        UcpSide ucp(features);
        const std::span all(memory);
        const std::span<uint8_t> ranges[] = {all, all.subspan(5, 100), all.subspan(7, 0), all.subspan(9, 0), all};
        std::vector<ucp_mem_h> handles;
        for (const auto range : ranges) handles.push_back(ucp.map(range));
        std::vector<Packed> exported;
        exported.reserve(handles.size());
        for (ucp_mem_h handle : handles) exported.push_back(UcpSide::exported(handle));

        // UCX must understand a handle that it did not make.
        ucp_ep_h endpoint = ucp.connect(ucp.address().data());
        Bytes got(100);
        void* receive = ucp_tag_recv_nbx(ucp.worker, got.data(), 100, kTag, kWholeTag, Call());
        EXPECT_EQ(ucp.wait(ucp_tag_send_nbx(endpoint, &memory[5], 100, kTag, Call().in(handles[1]))), UCS_OK);
        EXPECT_EQ(ucp.wait(receive), UCS_OK);
        EXPECT_TRUE(got == part(memory, 5, 100));

        for (size_t i = 0; i < handles.size(); ++i) {
            ucp_mem_h imported = nullptr;
            require(ucp.import(exported[i].data(), imported));
            ucp_mem_attr_t facts{};
            facts.field_mask = UCP_MEM_ATTR_FIELD_ADDRESS | UCP_MEM_ATTR_FIELD_LENGTH;
            require(ucp_mem_query(imported, &facts));
            EXPECT_EQ(facts.address, ranges[i].data());
            EXPECT_EQ(facts.length, ranges[i].size());
            ucp.unmap(handles[i]);
            EXPECT_EQ(ucp.import(exported[i].data(), imported), UCS_ERR_UNREACHABLE);
            expect_logged("stale");
        }
    }
}

TEST_P(UcxLayer, MappingsThatShareAHandleDoNotPileUp) {
    Bytes memory(9000);
    for (const auto features : {UcpSide::kPlain, UcpSide::kForCard}) {
        UcpSide ucp(features);
        ucp.map(memory);
        ucp.map(std::span(memory).first(0));
        const auto come_and_go = [&] {
            for (const size_t length : {size_t{0}, size_t{100}}) {
                ucp_mem_h handle = ucp.map(std::span(memory).first(length));
                ucp.key_of(handle);
                ucp.unmap(handle);
            }
        };
        come_and_go();
        const size_t before = ::mallinfo2().uordblks;
        for (int i = 0; i < 2000; ++i) come_and_go();
        EXPECT_LT(::mallinfo2().uordblks, before + 100'000);
    }
}

TEST_P(UcxLayer, RefusesAHandleThatIsForeignDamagedOrStale) {
    Host host;
    UcpSide ucp;
    ucp_mem_h handle = nullptr;
    for (const Packed& foreign : {Packed(), Packed{'x'}, host.key}) {
        EXPECT_EQ(ucp.import(foreign.data(), handle), UCS_ERR_INVALID_PARAM);
        expect_logged("is not from ucp_memh_pack");
    }
    Packed damaged = host.handle;
    damaged.at(30) ^= 1;
    EXPECT_EQ(ucp.import(damaged.data(), handle), UCS_ERR_INVALID_PARAM);
    expect_logged("descriptor");
    host.kill();
    EXPECT_EQ(ucp.import(host.handle.data(), handle), UCS_ERR_UNREACHABLE);
    expect_logged("stale");
}

}  // namespace
}  // namespace softdpu::test
