// SPDX-License-Identifier: Apache-2.0
// Custom headers, and the definitions that give their fields members.
#include <doca_flow_custom_header.h>
#include <doca_flow_custom_header_graph.h>
#include <doca_flow_definitions.h>

#include <ctime>
#include <random>

#include "libs/flow/rig.hpp"

namespace softdpu::test::flow {
namespace {

using Header = doca_flow_custom_header;
using Sampler = doca_flow_custom_header_sampler;
using NodeType = doca_flow_custom_header_graph_node_type;

constexpr NodeType kFlex = DOCA_FLOW_CUSTOM_HEADER_GRAPH_NODE_FLEX;
constexpr NodeType kUdp = DOCA_FLOW_CUSTOM_HEADER_GRAPH_NODE_UDP;
constexpr uint16_t kPort = 7777;

/// The value ends the struct, so that a sanitizer sees a read beyond it.
template <class Base>
struct Larger {
    Base base;
    uint8_t valid;
    uint8_t unused[7];
    std::array<uint8_t, 16> value;
};
using OwnMatch = Larger<Match>;
using OwnActions = Larger<Actions>;

Bytes over_udp(const Bytes& data, uint16_t port = kPort) { return eth({}, ip4({}, udp({1, port}, data))); }

class FlowCustomHeader : public testing::Test {
protected:
    FlowCustomHeader() : device(open_device("03:00.0")) { ok(doca_flow_custom_header_graph_create(&graph)); }
    ~FlowCustomHeader() override {
        clear();
        EXPECT_EQ(doca_flow_custom_header_graph_destroy(graph), DOCA_SUCCESS);
        EXPECT_EQ(doca_dev_close(device), DOCA_SUCCESS);
    }

    void clear() {
        rig.reset();
        EXPECT_EQ(doca_flow_custom_header_graph_unbind(graph), DOCA_SUCCESS);
        for (auto* each : std::exchange(arcs, {}))
            EXPECT_EQ(doca_flow_custom_header_graph_arc_destroy(each), DOCA_SUCCESS);
        for (Header* each : std::exchange(headers, {})) EXPECT_EQ(doca_flow_custom_header_destroy(each), DOCA_SUCCESS);
    }

    Header* header(uint32_t bytes) {
        ok(doca_flow_custom_header_create(&headers.emplace_back()));
        ok(doca_flow_custom_header_length_field_set_fixed_length(headers.back(), 8 * bytes));
        return headers.back();
    }

    static Sampler* sampler(Header* owner, uint32_t offset, uint32_t width) {
        Sampler* made = nullptr;
        ok(doca_flow_custom_header_sampler_create(owner, &made));
        ok(doca_flow_custom_header_sampler_set_offset(made, offset));
        ok(doca_flow_custom_header_sampler_set_length(made, width));
        return made;
    }

    void arc(NodeType from, uint32_t value, Header* source, NodeType to, Header* target, bool starts_tunnel = false) {
        ok(doca_flow_custom_header_graph_arc_create(graph, &arcs.emplace_back()));
        ok(doca_flow_custom_header_graph_arc_set_src(arcs.back(), from, value, source));
        ok(doca_flow_custom_header_graph_arc_set_dst(arcs.back(), to, target));
        ok(doca_flow_custom_header_graph_arc_set_transition(arcs.back(), starts_tunnel));
    }

    /// Gives the field of that name the members of the larger structs.
    void start(const std::string& name, bool has_valid_bit = true) {
        doca_flow_definitions_cfg* cfg = nullptr;
        doca_flow_definitions* definitions = nullptr;
        ok(doca_flow_definitions_cfg_create(&cfg));
        ok(doca_flow_definitions_create(cfg, &definitions));
        ok(doca_flow_definitions_cfg_destroy(cfg));
        const auto add = [&](const std::string& whole, uint32_t offset, uint32_t size) {
            ok(doca_flow_definitions_add_field(definitions, whole.c_str(), offset, size));
        };
        add("match.packet." + name, offsetof(OwnMatch, value), 16);
        add("actions.packet." + name, offsetof(OwnActions, value), 16);
        if (has_valid_bit) add("match.packet." + name + ".valid", offsetof(OwnMatch, valid), 1);
        rig = std::make_unique<Rig>(
            RigSpec{.more = [&](doca_flow_cfg* flow) { return doca_flow_cfg_set_definitions(flow, definitions); }});
        doca_flow_definitions_destroy(definitions);
    }

    static std::string name_of(Sampler* own) {
        return get(doca_flow_custom_header_sampler_get_action_definition, own) + std::strlen("actions.packet.");
    }
    void start(Sampler* own) {
        ok(doca_flow_custom_header_graph_bind(graph, device));
        start(name_of(own));
    }

    /// A root with one entry, whose hits go to the program.
    doca_error_t try_rule(const OwnMatch& match, const OwnMatch& entry, OwnActions actions = zeroed<OwnActions>(),
                          const OwnActions& values = zeroed<OwnActions>(),
                          std::vector<doca_flow_action_desc> descs = {}) {
        doca_flow_pipe_cfg* cfg = nullptr;
        doca_flow_action_descs all{static_cast<uint8_t>(descs.size()), descs.data()};
        ok(doca_flow_pipe_cfg_create(&cfg, rig->ports[0]));
        ok(doca_flow_pipe_cfg_set_is_root(cfg, true));
        ok(doca_flow_pipe_cfg_set_match(cfg, &match.base, nullptr));
        ok(doca_flow_pipe_cfg_set_actions(cfg, std::array{&actions.base}.data(), nullptr, std::array{&all}.data(), 1));
        const doca_flow_fwd fwd = to_program();
        Pipe* pipe = nullptr;
        const doca_error_t status = doca_flow_pipe_create(cfg, &fwd, nullptr, &pipe);
        ok(doca_flow_pipe_cfg_destroy(cfg));
        if (status != DOCA_SUCCESS) return status;
        ok(doca_flow_pipe_basic_add_entry(0, pipe, &entry.base, 0, &values.base, nullptr, nullptr, kNow, nullptr,
                                          nullptr));
        rig->process();
        return status;
    }

    /// Takes the packets that have the field with the value `from`, and sets it to `to`.
    void replace(const Bytes& from, const Bytes& to, uint8_t valid = 1) {
        auto match = zeroed<OwnMatch>();
        auto actions = zeroed<OwnActions>();
        match.valid = valid;
        auto entry = match;
        auto values = actions;
        match.value.fill(0xFF);
        actions.value.fill(0xFF);
        std::ranges::copy_backward(from, entry.value.end());
        std::ranges::copy_backward(to, values.value.end());
        ok(try_rule(match, entry, actions, values));
    }

    bool hits(const Bytes& frame) const { return rig->fate(frame) == "queues 0"; }

    doca_dev* device;
    doca_flow_custom_header_graph* graph = nullptr;
    std::vector<Header*> headers;
    std::vector<doca_flow_custom_header_graph_arc*> arcs;
    std::unique_ptr<Rig> rig;
};

TEST_F(FlowCustomHeader, MatchesAndSetsAnyRangeOfBitsAndKeepsTheChecksum) {
    std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the seed is fixed on purpose.
    for (uint32_t round = 0; round < 60; ++round, clear()) {
        const auto width = static_cast<uint32_t>(round < 4 ? 128 : 1 + random() % 128);
        const auto offset = static_cast<uint32_t>(round % 3 == 0 ? 192 - width : random() % (193 - width));
        SCOPED_TRACE(testing::Message() << width << " bits from " << offset);
        Header* own = header(24);
        Sampler* field = sampler(own, offset, width);
        arc(kUdp, kPort, nullptr, kFlex, own);
        start(field);

        const auto bit = [](auto& bytes, uint32_t at) { return bytes[at / 8] >> (7 - at % 8) & 1; };
        const auto flip = [](Bytes& bytes, uint32_t at) { bytes[at / 8] ^= 0x80 >> at % 8; };
        const auto value_in = [&](const Bytes& data) {
            Bytes value(16);
            for (uint32_t i = 0; i < width; ++i) {
                if (bit(data, offset + i) != 0) flip(value, 128 - width + i);
            }
            return value;
        };
        const Bytes before = random_bytes(24, round);
        Bytes after = before;
        for (uint32_t i = 0; i < width; ++i) {
            if (random() % 2 == 0) flip(after, offset + i);
        }
        replace(value_in(before), value_in(after));
        ASSERT_EQ(rig->through(over_udp(before)).frame, over_udp(after));
        for (uint32_t at = 0; at < 192; ++at) {
            Bytes other = before;
            flip(other, at);
            ASSERT_EQ(hits(over_udp(other)), at < offset || at >= offset + width) << at;
        }
        ASSERT_FALSE(hits(over_udp(before, kPort + 1)));
        ASSERT_FALSE(hits(over_udp({before.begin(), before.begin() + (offset + width - 1) / 8})));
    }
}

TEST_F(FlowCustomHeader, FindsAnOptionWhereverItLies) {
    Header* own = header(0);
    ok(doca_flow_custom_header_length_field_set_length(own, 8));
    ok(doca_flow_custom_header_tlv_options_set_offset(own, 8));
    ok(doca_flow_custom_header_tlv_options_type_set_length(own, 8));
    ok(doca_flow_custom_header_tlv_options_length_set_offset(own, 8));
    ok(doca_flow_custom_header_tlv_options_length_set_length(own, 8));
    Sampler* field = sampler(own, 16, 16);
    ok(doca_flow_custom_header_sampler_enable_is_options(field, 9));
    arc(kUdp, 4789, nullptr, kFlex, own);
    start(field);
    replace({0xAB, 0xCD}, {0x12, 0x34});
    const auto frame = [](const Bytes& options) {
        return over_udp(join({big(options.size() + 1, 1), options, {9, 4, 0xAB, 0xCD}}), 4789);
    };
    EXPECT_EQ(rig->through(frame({9, 4, 0xAB, 0xCD})).frame, frame({9, 4, 0x12, 0x34}));
    EXPECT_EQ(rig->through(frame({1, 3, 9, 9, 5, 0xAB, 0xCD, 0})).frame, frame({1, 3, 9, 9, 5, 0x12, 0x34, 0}));
    for (const Bytes& options :
         {Bytes{}, {8, 4, 0xAB, 0xCD}, {9, 3, 0xAB, 0xCD}, {1, 0, 9, 4, 0xAB, 0xCD}, {9, 5, 0xAB, 0xCD}})
        EXPECT_FALSE(hits(frame(options)));
}

TEST_F(FlowCustomHeader, LeadsIntoATunnelThatCanBeMatchedAndRemoved) {
    Header* own = header(4);
    ok(doca_flow_custom_header_next_hdr_set_length(own, 8));
    Sampler* field = sampler(own, 8, 24);
    arc(DOCA_FLOW_CUSTOM_HEADER_GRAPH_NODE_IP, 253, nullptr, kFlex, own);
    arc(kFlex, 1, own, kFlex, own);
    arc(kFlex, 2, own, DOCA_FLOW_CUSTOM_HEADER_GRAPH_NODE_MAC, nullptr, true);
    start(field);
    auto match = zeroed<OwnMatch>();
    match.value.back() = 7;
    match.base.inner.l3_type = DOCA_FLOW_L3_TYPE_IP4;
    match.base.inner.ip4.dst_ip = htonl(5);
    auto actions = zeroed<OwnActions>();
    actions.base.decap_type = DOCA_FLOW_RESOURCE_TYPE_NON_SHARED;
    actions.base.decap_cfg.is_l2 = true;
    ok(try_rule(match, match, actions));
    const auto frame = [](const Bytes& own_headers, uint32_t destination) {
        return eth({}, ip6({}, {253, join({own_headers, packet_to(destination)})}));
    };
    EXPECT_EQ(rig->through(frame({2, 0, 0, 7}, 5)).frame, packet_to(5));
    EXPECT_EQ(rig->through(frame({1, 0, 0, 7, 2, 0, 0, 8}, 5)).frame, packet_to(5));
    EXPECT_FALSE(hits(frame({2, 0, 0, 7}, 6)));
    EXPECT_FALSE(hits(frame({3, 0, 0, 7}, 5)));
}

TEST_F(FlowCustomHeader, KeepsBothChecksumsOfAHeaderInsideATunnel) {
    Header* own = header(4);
    Sampler* field = sampler(own, 8, 16);
    ok(doca_flow_custom_header_sampler_set_tunnel_mode(field, DOCA_FLOW_CUSTOM_HEADER_SAMPLER_TUNNEL_MODE_INNER));
    arc(kUdp, kPort, nullptr, kFlex, own);
    start(field);
    replace({2, 3}, {0xEE, 0xFF});
    const auto tunnelled = [](const Bytes& data) {
        return over_udp(join({big(8, 1), Bytes(7), over_udp(data)}), 4789);
    };
    EXPECT_EQ(rig->through(tunnelled({1, 2, 3, 4})).frame, tunnelled({1, 0xEE, 0xFF, 4}));
    EXPECT_FALSE(hits(over_udp({1, 2, 3, 4})));
}

TEST_F(FlowCustomHeader, CountsAsMalformedWhatItsOwnGraphSays) {
    Header* own = header(4);
    Sampler* field = sampler(own, 0, 8);
    arc(kUdp, 4789, nullptr, kFlex, own);
    start(field);
    replace({1}, {2});
    EXPECT_TRUE(hits(over_udp({1, 0, 0, 0}, 4789)));
    EXPECT_EQ(rig->counters().malformed, 0);
    hits(over_udp({1, 0, 0}, 4789));
    EXPECT_EQ(rig->counters().malformed, 1);
}

TEST_F(FlowCustomHeader, KeepsTheStandardArcsBesideAsManyHeadersAsArcsCanJoin) {
    Header* first = header(4);
    Sampler* field = sampler(first, 0, 8);
    arc(kUdp, kPort, nullptr, kFlex, first);
    while (arcs.size() < 64) {
        Header* source = header(4);
        ok(doca_flow_custom_header_next_hdr_set_length(source, 16));
        arc(kFlex, 0x0800, source, kFlex, header(4));
    }
    start(field);
    replace({1}, {2});
    EXPECT_TRUE(hits(over_udp({1, 0, 0, 0})));
}

TEST_F(FlowCustomHeader, RefusesADescriptorWhoseSamplerHasShrunk) {
    Header* own = header(16);
    Sampler* field = sampler(own, 0, 128);
    const std::string name = name_of(field);
    start(name);
    doca_flow_action_desc copy{DOCA_FLOW_ACTION_COPY, {{"meta.data", 0}, {name.c_str(), 0}, 32}};
    doca_flow_action_descs descs{1, &copy};
    auto actions = zeroed<OwnActions>();
    doca_flow_pipe_cfg* cfg = nullptr;
    ok(doca_flow_pipe_cfg_create(&cfg, rig->ports[0]));
    ok(doca_flow_pipe_cfg_set_actions(cfg, std::array{&actions.base}.data(), nullptr, std::array{&descs}.data(), 1));
    ok(doca_flow_custom_header_sampler_set_length(field, 32));
    arc(kUdp, kPort, nullptr, kFlex, own);
    ok(doca_flow_custom_header_graph_bind(graph, device));
    const doca_flow_fwd fwd = to_program();
    Pipe* pipe = nullptr;
    refused(doca_flow_pipe_create(cfg, &fwd, nullptr, &pipe), DOCA_ERROR_INVALID_VALUE, {"has changed"});
    ok(doca_flow_pipe_cfg_destroy(cfg));
}

TEST_F(FlowCustomHeader, TakesTheTimeOfDay) {
    Header* own = header(8);
    Sampler* field = sampler(own, 0, 64);
    arc(kUdp, kPort, nullptr, kFlex, own);
    start(field);
    const std::string name = name_of(field);
    ok(try_rule(zeroed<OwnMatch>(), zeroed<OwnMatch>(), zeroed<OwnActions>(), zeroed<OwnActions>(),
                {{DOCA_FLOW_ACTION_COPY, {{"parser_meta.utc.time", 0}, {name.c_str(), 0}, 64}}}));
    const auto before = std::time(nullptr);
    const Bytes frame = rig->through(over_udp(Bytes(8))).frame;
    uint32_t words[2];
    std::memcpy(words, &frame[42], sizeof(words));
    EXPECT_THAT(ntohl(words[0]), testing::AllOf(testing::Ge(before), testing::Le(std::time(nullptr) + 1)));
    EXPECT_LT(ntohl(words[1]), 1'000'000'000);
}

TEST_F(FlowCustomHeader, DefinesAWordOfALongPspHeader) {
    start("tunnel.psp.dw8", false);
    replace(big(0x11223344, 4), big(0x55667788, 4), 0);
    const auto psp = [](uint8_t length, uint32_t word) {
        return over_udp(join({{17, length}, Bytes(30), big(word, 4), payload()}), 1000);
    };
    EXPECT_EQ(rig->through(psp(4, 0x11223344)).frame, psp(4, 0x55667788));
    EXPECT_FALSE(hits(psp(3, 0x11223344)));
}

TEST_F(FlowCustomHeader, NamesWhatIsWrongWithAHeader) {
    Header* own = header(0);
    refused(doca_flow_custom_header_length_field_set_fixed_length(own, 12), DOCA_ERROR_INVALID_VALUE,
            {"multiple of 32"});
    refused(doca_flow_custom_header_length_field_set_multiplier(own, 3), DOCA_ERROR_INVALID_VALUE, {"power of 2"});
    Sampler* field = sampler(own, 16, 32);
    refused(doca_flow_custom_header_sampler_set_length(field, 129), DOCA_ERROR_INVALID_VALUE, {"at most 128"});
    const auto bind = [&] { return doca_flow_custom_header_graph_bind(graph, device); };
    const auto with_length = [&](uint32_t bits) {
        if (!arcs.empty()) ok(doca_flow_custom_header_graph_arc_destroy(std::exchange(arcs, {})[0]));
        ok(doca_flow_custom_header_length_field_set_fixed_length(own, bits));
        arc(kUdp, kPort, nullptr, kFlex, own);
        return bind();
    };
    refused(with_length(0), DOCA_ERROR_INVALID_VALUE, {"neither a fixed length"});
    refused(with_length(32), DOCA_ERROR_INVALID_VALUE, {"sampler ends at byte 6 of at most 4"});
    refused(doca_flow_custom_header_sampler_set_offset(field, 0), DOCA_ERROR_BAD_STATE, {"in an arc"});
    refused(doca_flow_custom_header_graph_arc_set_src(arcs[0], kUdp, 65536, nullptr), DOCA_ERROR_INVALID_VALUE,
            {"16 bits"});

    start(name_of(field));
    auto match = zeroed<OwnMatch>();
    match.valid = 1;
    refused(try_rule(match, match), DOCA_ERROR_INVALID_VALUE, {"no graph that is bound"});
    ok(with_length(64));
    refused(bind(), DOCA_ERROR_ALREADY_EXIST, {"already"});
    refused(doca_flow_custom_header_graph_destroy(graph), DOCA_ERROR_BAD_STATE, {"bound"});
    refused(doca_flow_custom_header_graph_unbind(graph), DOCA_ERROR_IN_USE, {"port 0"});

    Header* crowded = header(4);
    for (int count = 1; count < 10; ++count) sampler(crowded, 0, 1);
    refused(doca_flow_custom_header_sampler_create(crowded, &field), DOCA_ERROR_FULL, {"10 samplers"});
}

TEST_F(FlowCustomHeader, NamesWhatIsWrongWithADefinition) {
    doca_flow_definitions_cfg* cfg = nullptr;
    doca_flow_definitions* definitions = nullptr;
    ok(doca_flow_definitions_cfg_create(&cfg));
    ok(doca_flow_definitions_create(cfg, &definitions));
    const auto add = [&](const char* name, int offset, uint32_t size) {
        return doca_flow_definitions_add_field(definitions, name, static_cast<int>(sizeof(Match)) + offset, size);
    };
    constexpr const char* kWord = "match.packet.tunnel.psp.dw6";
    refused(add("tunnel.psp.dw6", 0, 4), DOCA_ERROR_INVALID_VALUE, {"no field 'tunnel.psp.dw6'"});
    refused(add(kWord, 0, 3), DOCA_ERROR_INVALID_VALUE, {"3 bytes"});
    refused(add(kWord, -4, 4), DOCA_ERROR_INVALID_VALUE, {"behind DOCA's struct"});
    refused(add(kWord, 1021, 4), DOCA_ERROR_INVALID_VALUE, {"behind DOCA's struct"});
    refused(add("actions.packet.inner.ipv4.ttl", 1000, 1), DOCA_ERROR_NOT_SUPPORTED, {"only be read"});
    ok(add(kWord, 0, 4));
    refused(add(kWord, 8, 4), DOCA_ERROR_ALREADY_EXIST, {"already"});
    refused(add("match.packet.tunnel.psp.dw7", 2, 4), DOCA_ERROR_INVALID_VALUE, {"overlap"});
    doca_flow_definitions_destroy(definitions);
    EXPECT_THAT(take_log(), testing::ElementsAre(testing::HasSubstr("never given")));
    ok(doca_flow_definitions_cfg_destroy(cfg));
}

TEST(FlowRoce, MatchesAndSetsTheBaseTransportHeader) {
    Rig rig;
    Match match = match_on(DOCA_FLOW_L3_TYPE_NONE, DOCA_FLOW_L4_TYPE_EXT_ROCE_V2);
    match.outer.roce_v2.bth.opcode = 0x64;
    all_ones(match.outer.roce_v2.bth.dest_qp);
    auto actions = zeroed<Actions>();
    actions.outer.l4_type_ext = DOCA_FLOW_L4_TYPE_EXT_ROCE_V2;
    assign(actions.outer.roce_v2.bth.psn, std::array<uint8_t, 3>{7, 8, 9});
    Pipe* pipe = rig.pipe({.match = match, .actions = {actions}});
    assign(match.outer.roce_v2.bth.dest_qp, std::array<uint8_t, 3>{1, 2, 3});
    rig.add(pipe, {.match = match});
    const auto roce = [](uint32_t queue_pair, uint32_t number, uint16_t port = 4791) {
        return over_udp(join({{0x64, 0, 0xFF, 0xFF}, big(queue_pair, 4), big(number, 4), payload()}), port);
    };
    EXPECT_EQ(rig.through(roce(0x010203, 1)).frame, roce(0x010203, 0x070809));
    EXPECT_EQ(rig.fate(roce(0x010204, 1)), "kernel 0");
    EXPECT_EQ(rig.fate(roce(0x010203, 1, 4792)), "kernel 0");
    for (const uint16_t port : std::array<uint16_t, 3>{1000, 4500, 4791}) rig.fate(over_udp({0xFF}, port));
    EXPECT_EQ(rig.counters().malformed, 0) << "other traffic uses those ports too";
}

}  // namespace
}  // namespace softdpu::test::flow
