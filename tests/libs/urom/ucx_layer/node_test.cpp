// SPDX-License-Identifier: Apache-2.0
// Keys from another node of this machine. test_ucx_layer.py has those from another machine.
#include <filesystem>

#include "libs/urom/ucx_layer/rig.hpp"

namespace softdpu::test {
namespace {

constexpr unsigned kReadOnly =
    UCP_MEM_MAP_PROT_LOCAL_READ | UCP_MEM_MAP_PROT_LOCAL_WRITE | UCP_MEM_MAP_PROT_REMOTE_READ;

ucs_status_t put(const UcpSide& ucp, ucp_ep_h endpoint, const Bytes& data, uint64_t address, ucp_rkey_h key) {
    return ucp.wait(ucp_put_nbx(endpoint, data.data(), data.size(), address, key, Call()));
}

TEST_P(UcxLayer, AKeyReachesASleepingHostOnAnotherNode) {
    const Host host({.node = folder.path() / "other"});
    const Plugin plugin(host);
    const Bytes data = random_bytes(5000, 3);
    EXPECT_EQ(put(plugin, plugin.endpoint, data, host.base, plugin.key), UCS_OK);
    EXPECT_EQ(plugin.wait(ucp_ep_flush_nbx(plugin.endpoint, Call())), UCS_OK);
    EXPECT_TRUE(host.memory() == patched(Host::initial(), 0, data));
    EXPECT_THAT(take_log(), testing::IsEmpty());
    host.unmap();
    EXPECT_EQ(put(plugin, plugin.endpoint, data, host.base, plugin.key), UCS_ERR_IO_ERROR);
}

TEST_P(UcxLayer, AKeyOfAnImportedHandleCrossesNodes) {
    const std::string other = folder.path() / "other";
    Host host({.node = other});
    const Peer worker([&](Peer& test) {
        ::setenv("SOFTDPU_DIR", other.c_str(), 1);
        UcpSide ucp(UcpSide::kPlain);
        ucp_mem_h handle = nullptr;
        require(ucp.import(host.handle.data(), handle));
        test.say(ucp.address());
        test.say(ucp.key_of(handle));
        test.hear();
    });
    UcpSide ucp(UcpSide::kPlain);
    ucp_ep_h endpoint = ucp.connect(worker.hear().data());
    const Packed packed = worker.hear();
    ucp_rkey_h key = nullptr;
    require(ucp.unpack(endpoint, packed.data(), key));
    const Bytes data = random_bytes(5000, 3);
    EXPECT_EQ(put(ucp, endpoint, data, host.base + 1, key), UCS_OK);
    EXPECT_EQ(put(ucp, endpoint, data, host.base - 1, key), UCS_ERR_INVALID_ADDR);
    expect_logged("are not inside");
    EXPECT_TRUE(host.memory() == patched(Host::initial(), 1, data));
    host.kill();
    EXPECT_EQ(ucp.unpack(endpoint, packed.data(), key), UCS_ERR_UNREACHABLE);
    expect_logged("has gone");
}

TEST_P(UcxLayer, AKeyThatOnlyUcxCanServeKeepsItsRangeAndRights) {
    const Host writable({.node = folder.path() / "other"});
    const Host readable({.protection = kReadOnly, .node = folder.path() / "other"});
    writable.progress();
    readable.progress();
    std::filesystem::rename(folder.path() / "other", folder.path() / "out-of-reach");
    const Bytes data = random_bytes(5000, 3);
    const uint64_t word = 1;

    const Plugin writer(writable);
    EXPECT_EQ(put(writer, writer.endpoint, data, writable.base, writer.key), UCS_OK);
    EXPECT_EQ(put(writer, writer.endpoint, data, writable.base + Host::kSize - 1, writer.key), UCS_ERR_INVALID_ADDR);
    expect_logged("are not inside");
    EXPECT_EQ(ucp_atomic_add64(writer.endpoint, word, writable.base - 8, writer.key), UCS_ERR_INVALID_ADDR);
    expect_logged("are not inside");
    EXPECT_EQ(ucp_ep_flush(writer.endpoint), UCS_OK);
    EXPECT_TRUE(writable.memory() == patched(Host::initial(), 0, data));

    const Plugin reader(readable);
    Bytes got(5000);
    EXPECT_EQ(put(reader, reader.endpoint, data, readable.base, reader.key), UCS_ERR_REJECTED);
    expect_logged("without permission to write");
    EXPECT_EQ(ucp_atomic_add64(reader.endpoint, word, readable.base, reader.key), UCS_ERR_REJECTED);
    expect_logged("without permission to both");
    EXPECT_EQ(ucp_get(reader.endpoint, got.data(), got.size(), readable.base, reader.key), UCS_OK);
    EXPECT_TRUE(got == part(Host::initial(), 0, got.size()));
    EXPECT_TRUE(readable.memory() == Host::initial());
}

}  // namespace
}  // namespace softdpu::test
