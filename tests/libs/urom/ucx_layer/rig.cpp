// SPDX-License-Identifier: Apache-2.0
#include "libs/urom/ucx_layer/rig.hpp"

#include <cstring>

namespace softdpu::test {
namespace {

enum Order : uint8_t { kShow, kUnmap, kProgress };
constexpr size_t kPiece = 60'000;
/// The registered range does not begin or end with its allocation, or at the edge of a page.
constexpr size_t kMargin = 24;

void be_host(Peer& test, const Host::Options& options) {
    if (!options.node.empty()) ::setenv("SOFTDPU_DIR", options.node.c_str(), 1);
    Bytes all = patched(Bytes(Host::kSize + 2 * kMargin), kMargin, Host::initial());
    const auto memory = std::span(all).subspan(kMargin, Host::kSize);
    UcpSide ucp(options.features);
    ucp_mem_h handle = ucp.map(memory, options.protection);
    Bytes base(sizeof(void*));
    const uint8_t* pointer = memory.data();
    std::memcpy(base.data(), &pointer, base.size());
    for (const Bytes& fact : {base, ucp.address(), UcpSide::exported(handle), ucp.key_of(handle)}) test.say(fact);

    for (;;) {
        const uint8_t order = test.hear().at(0);
        if (order == kShow) {
            for (size_t done = 0; done < Host::kSize; done += kPiece) test.say(part(all, kMargin + done, kPiece));
        } else if (order == kUnmap) {
            ucp.unmap(handle);
            test.say();
        } else {
            ucp.progress_until([&] { return test.has_spoken(); });
        }
    }
}

Call& record(void* user_data, ucs_status_t status) {
    Call& call = *static_cast<Call*>(user_data);
    ++call.callbacks;
    call.status = status;
    return call;
}

}  // namespace

UcxLayer::UcxLayer() : transports_("UCX_TLS", std::string(GetParam()) == "shm" ? "posix,sysv,self" : "tcp") {
    take_log();
}

SOFTDPU_ON_EACH_TRANSPORT(UcxLayer);

Host::Host(const Options& options) : peer_([&](Peer& test) { be_host(test, options); }) {
    std::memcpy(&base, peer_.hear().data(), sizeof(base));
    address = peer_.hear();
    handle = peer_.hear();
    key = peer_.hear();
}

Bytes Host::memory() const {
    peer_.say({kShow});
    Bytes all(kSize);
    for (size_t done = 0; done < kSize; done += kPiece) std::ranges::copy(peer_.hear(), all.data() + done);
    return all;
}

void Host::unmap() const {
    peer_.say({kUnmap});
    peer_.hear();
}

void Host::progress() const { peer_.say({kProgress}); }

Plugin::Plugin(const Host& host) : endpoint(connect(host.address.data())) {
    require(unpack(endpoint, host.key.data(), key));
}

Call& Call::flags(uint32_t more) {
    param.op_attr_mask |= more;
    return *this;
}

Call& Call::in(ucp_mem_h handle) {
    param.memh = handle;
    return flags(UCP_OP_ATTR_FIELD_MEMH);
}

Call& Call::items_of(size_t size) {
    param.datatype = ucp_dt_make_contig(size);
    return flags(UCP_OP_ATTR_FIELD_DATATYPE);
}

Call& Call::reply_to(void* buffer) {
    param.reply_buffer = buffer;
    return flags(UCP_OP_ATTR_FIELD_REPLY_BUFFER);
}

Call& Call::on_sent() {
    param.user_data = this;
    param.cb.send = [](void*, ucs_status_t result, void* self) { record(self, result); };
    return flags(UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA);
}

Call& Call::on_tagged() {
    on_sent().param.cb.recv = [](void*, ucs_status_t result, const ucp_tag_recv_info_t* about, void* self) {
        record(self, result).info = *about;
    };
    return *this;
}

Call& Call::on_received() {
    on_sent().param.cb.recv_am = [](void*, ucs_status_t result, size_t length, void* self) {
        record(self, result).info.length = length;
    };
    return *this;
}

Bytes part(const Bytes& bytes, size_t offset, size_t length) {
    return {bytes.data() + offset, bytes.data() + offset + length};
}

Bytes patched(Bytes bytes, size_t offset, const Bytes& patch) {
    std::ranges::copy(patch, bytes.data() + offset);
    return bytes;
}

void expect_logged(const std::string& words, Where where) {
    EXPECT_THAT(take_log(), testing::ElementsAre(testing::HasSubstr(words))) << "line " << where.line();
}

}  // namespace softdpu::test
