// SPDX-License-Identifier: Apache-2.0
// Sends seeded random requests through the Flow server's translator into Flow, for the sanitizers to watch.
#include <google/protobuf/text_format.h>
#include <gtest/gtest.h>

#include <map>
#include <random>

#include "services/orchestrator/flow/translator.hpp"

namespace softdpu::flow_server {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

/// A valid pipe, and a valid entry for it, in protobuf's text format.
struct SeedPipe {
    const char* pipe;
    const char* add_method;
    const char* entry;
};

constexpr SeedPipe kSeedPipes[] = {
    {R"(cfg { attr { miss_counter: true } match { outer { l3_type: 1 ip4 { dst_ip: 0xffffffff } } }
              actions { outer { l3_type: 1 ip4 { ttl: 255 } } } actions { push_exist: true push { vlan { tci: 1 } } }
              monitor { counter_type: 2 aging_enabled: true } }
        fwd { type: FWD_RSS rss_queues: [0, 1] rss_outer_flags: 1 })",
     "DocaFlowPipeAddEntry", "match { outer { ip4 { dst_ip: 1 } } } actions { outer { ip4 { ttl: 9 } } }"},
    {R"(cfg { match { parser_meta { meter_color: -1 } tun { type: TUN_VXLAN vxlan { vxlan_tun_id: 0xffffffff } } }
              actions { decap: true encap_exist: true
                        encap { outer { eth { src_mac: 2 dst_mac: 4 } l3_type: 1 ip4 { src_ip: 1 dst_ip: 2 ttl: 9 } }
                                tun { type: TUN_VXLAN vxlan { vxlan_tun_id: 0xffffffff } } } } }
        fwd { type: FWD_PORT port_id: 1 })",
     "DocaFlowPipeAddEntry", "actions { encap { tun { type: TUN_VXLAN vxlan { vxlan_tun_id: 256 } } } }"},
    {"cfg { attr { type: PIPE_CONTROL } }", "DocaFlowPipeControlAddEntry",
     "match { tun { type: TUN_GRE gre { protocol: 8 } } } actions { meta { pkt_meta: 1 } } fwd { type: FWD_DROP }"},
    {"cfg { attr { type: PIPE_LPM } match { outer { l3_type: 1 ip4 { dst_ip: 0xffffffff } } } }",
     "DocaFlowPipeLpmAddEntry",
     "match { outer { ip4 { dst_ip: 10 } } } match_mask { outer { ip4 { dst_ip: 255 } } } fwd { type: FWD_DROP }"},
    {R"(cfg { attr { type: PIPE_HASH nb_flows: 64 } match_mask { outer { l3_type: 1 ip4 { dst_ip: 0xffffffff } } } }
        fwd { type: FWD_DROP })",
     "DocaFlowPipeHashAddEntry", "entry_idx: 1"},
    {R"(cfg { attr { type: PIPE_ORDERED_LIST nb_flows: 64 }
              ordered_lists { types: [2, 0, 1] elements { monitor { counter_type: 2 } } elements { actions {} }
                              elements { action_descs { desc_array {
                                  type: ACTION_ADD
                                  field_op { dst { field_string: "outer.ipv4.ttl" } width: 8 } } } } } }
        fwd { type: FWD_DROP })",
     "DocaFlowPipeOrderedListAddEntry",
     "ordered_list { types: [2, 0] elements { monitor {} } elements { actions {} } }"},
    {"cfg { attr { type: PIPE_ACL } match { outer { l3_type: 1 ip4 { dst_ip: 0xffffffff } } } }", "AddAclEntry",
     "match { outer { l3_type: 1 ip4 { dst_ip: 10 } } } priority: 3 fwd { type: FWD_DROP }"},
    {"cfg { monitor { shared_mirror_id: 0xffffffff } }", "DocaFlowPipeAddEntry",
     "monitor { shared_mirror_id: 1 } fwd { type: FWD_PORT port_id: 1 }"},
    {"cfg { attr { type: PIPE_CT } } fwd { type: FWD_DROP }", "DocaFlowCtAddEntry",
     "pipe_queue_id: 2 flags: 22 match_origin { ip4 { src_ip: 1 next_proto: 6 } }"},
};

struct Method {
    std::string name;
    const Message* prototype;
    Reply (*handle)(FlowTranslator&, const Message&);
    /// Requests that succeeded. Mutating them reaches the checks that lie behind other checks.
    std::vector<std::string> corpus{};
    /// The pipes for which it has succeeded since the last restart.
    std::vector<uint64_t> pipes{};
};

Reply summary_of(const Reply& reply) { return reply; }

Reply summary_of(const BatchReply& batch) {
    Reply reply;
    reply.set_success(batch.success());
    reply.set_result(batch.result());
    reply.set_message(batch.message());
    return reply;
}

class RandomClient {
public:
    RandomClient(FlowTranslator& translator, uint32_t seed) : translator_(translator), random_(seed) {
#define SOFTDPU_METHOD(name, Request, handler, Response)                                                             \
    methods.push_back({#name, &Request::default_instance(), [](FlowTranslator& to, const Message& request) {         \
                           Response reply;                                                                           \
                           to.serve(#name, reply, [&] { to.handler(static_cast<const Request&>(request), reply); }); \
                           return summary_of(reply);                                                                 \
                       }});
        SOFTDPU_FLOW_METHODS(SOFTDPU_METHOD)
        SOFTDPU_RULES_METHODS(SOFTDPU_METHOD)
#undef SOFTDPU_METHOD
        std::erase_if(methods, [](const Method& method) { return method.name == "ShutdownServer"; });
    }

    /// Starts the library afresh, with two ports and the seed pipes.
    void restart() {
        expect_success("DocaFlowDestroy", "");
        pipes_.clear();
        entries_.clear();
        for (Method& method : methods) method.pipes.clear();
        expect_success("DocaFlowInit", R"(queues: 2 mode_args: 'vnf,hws' resource { nb_counters: 99 nb_meters: 9 }
            nr_shared_resources: [4, 4, 4, 0, 4] ct_cfg { nb_arm_queues: 1 nb_arm_sessions: [8, 8] flags: 16 })");
        expect_success("DocaFlowPortStart", "port_id: 0");
        expect_success("DocaFlowPortStart", "port_id: 1 priv_data_size: 8");
        expect_success("DocaFlowPortPair", "pair_port_id: 1");
        expect_success("DocaFlowSharedResourceCfg",
                       "type: SHARED_RESOURCE_MIRROR id: 1 cfg { mirror_cfg { target { fwd { type: FWD_PORT } } } }");
        for (const SeedPipe& seed : kSeedPipes) {
            const uint64_t pipe = expect_success("DocaFlowPipeCreate", seed.pipe).pipe_id();
            expect_success(seed.add_method, fmt::format("pipe_id: {} {}", pipe, seed.entry));
        }
        for (const char* name : {"DocaFlowCtUpdateEntry", "DocaFlowCtGetEntry", "DocaFlowCtRmEntry"}) {
            expect_success(name,
                           fmt::format("pipe_queue_id: 2 pipe_id: {} entry_id: {}", pipes_.back(), entries_.back()));
        }
        expect_success("AddEntries", fmt::format(R"(entries {{ basic {{ pipe_id: {} actions {{}} }}
            columns {{ field: "match.outer.ip4.dst_ip" values: [2, 3] }} }})",
                                                 pipes_.front()));
        expect_success("DocaFlowEntriesProcess", "");
    }

    void send_random_request() {
        Method& method = choose_method();
        const std::unique_ptr<Message> request(method.prototype->New());
        if (!method.corpus.empty() && below(4) != 0)
            request->ParseFromString(method.corpus[below(method.corpus.size())]);
        for (size_t edits = below(4); edits > 0; --edits) mutate(*request);
        for (int i = 0; i < request->GetDescriptor()->field_count(); ++i) {
            const FieldDescriptor& field = *request->GetDescriptor()->field(i);
            if (!field.containing_oneof() && (is_pipe_id(field) || field.name() == "entry_id"))
                set_field(*request, field);
        }
        if (const FieldDescriptor* pipe = pipe_field(*request);
            pipe != nullptr && !method.pipes.empty() && below(4) != 0)
            request->GetReflection()->SetUInt64(request.get(), pipe, known_id(method.pipes));
        // An update must name an entry together with its pipe.
        if (auto* update = dynamic_cast<DocaFlowPipeUpdateEntryRequest*>(request.get());
            update != nullptr && below(8) != 0)
            update->set_pipe_id(pipe_of_[update->entry_id()]);
        const Reply reply = call(method, *request);
        ASSERT_EQ(reply.success(), reply.result() == DOCA_SUCCESS);
        ASSERT_TRUE(reply.success() || !reply.message().empty()) << method.name << " " << request->DebugString();
    }

    std::vector<Method> methods;

private:
    size_t below(size_t limit) { return random_() % limit; }
    template <class T>
    T one_of(std::initializer_list<T> choices) {
        return choices.begin()[below(choices.size())];
    }
    uint64_t known_id(const std::vector<uint64_t>& ids) { return ids.empty() ? 0 : ids[below(ids.size())]; }
    static const FieldDescriptor* pipe_field(const Message& request) {
        return request.GetDescriptor()->FindFieldByName("pipe_id");
    }
    static bool is_pipe_id(const FieldDescriptor& field) {
        return field.name().ends_with("pipe_id") || field.name() == "ordered_list_pipe";
    }

    /// Favours the methods that translate rules, and seldom picks one that destroys something.
    Method& choose_method() {
        while (true) {
            Method& method = methods[below(methods.size())];
            const auto has = [&](const char* word) { return method.name.find(word) != std::string::npos; };
            const bool destroys = has("Destroy") || has("Stop") || has("Flush");
            const bool translates = has("PipeCreate") || has("Add") || has("UpdateEntry");
            if (below(translates ? 1 : destroys ? 50 : 5) == 0) return method;
        }
    }

    /// Sets one field at any depth, or makes a list longer.
    void mutate(Message& message) {
        if (message.GetDescriptor()->field_count() == 0) return;
        const FieldDescriptor& field =
            *message.GetDescriptor()->field(static_cast<int>(below(message.GetDescriptor()->field_count())));
        for (int items = field.is_repeated() ? one_of({1, 1, 1, 2, 4, 9, 40}) : 1; items > 0; --items)
            set_field(message, field);
    }

    uint64_t number_for(const FieldDescriptor& field) {
        if (is_pipe_id(field)) return known_id(pipes_);
        if (field.name().starts_with("entry_id")) return known_id(entries_);
        if (field.enum_type() != nullptr && below(8) != 0)
            return field.enum_type()->value(static_cast<int>(below(field.enum_type()->value_count())))->number();
        return one_of<uint64_t>({0, 1, 1, 2, 3, 8, 32, 255, 256, 65535, UINT32_MAX, UINT32_MAX, UINT64_MAX, random_()});
    }

    void set_field(Message& message, const FieldDescriptor& field) {
        const google::protobuf::Reflection& access = *message.GetReflection();
        const uint64_t number = number_for(field);
#define SOFTDPU_PUT(Type, value) \
    (field.is_repeated() ? access.Add##Type(&message, &field, value) : access.Set##Type(&message, &field, value))
        switch (field.cpp_type()) {
            case FieldDescriptor::CPPTYPE_MESSAGE: {
                if (!field.is_repeated()) return mutate(*access.MutableMessage(&message, &field));
                const int item = static_cast<int>(below(access.FieldSize(message, &field) + 1));
                return mutate(item < access.FieldSize(message, &field)
                                  ? *access.MutableRepeatedMessage(&message, &field, item)
                                  : *access.AddMessage(&message, &field));
            }
            case FieldDescriptor::CPPTYPE_STRING:
                return SOFTDPU_PUT(String, one_of({"", "1", "vnf", "outer.ipv4.ttl", "meta.data", "outer.eth.dst_mac",
                                                   "match.outer.ip6.dst_ip.0", "match.outer.ip4.ttl", "fwd.type"}));
            case FieldDescriptor::CPPTYPE_ENUM:
                return SOFTDPU_PUT(EnumValue, static_cast<int>(number));
            case FieldDescriptor::CPPTYPE_BOOL:
                return SOFTDPU_PUT(Bool, number != 0);
            case FieldDescriptor::CPPTYPE_INT32:
                return SOFTDPU_PUT(Int32, static_cast<int32_t>(number));
            case FieldDescriptor::CPPTYPE_UINT32:
                return SOFTDPU_PUT(UInt32, static_cast<uint32_t>(number));
            default:
                return SOFTDPU_PUT(UInt64, number);
        }
#undef SOFTDPU_PUT
    }

    Reply call(Method& method, const Message& request) {
        Reply reply = method.handle(translator_, request);
        if (!reply.success()) return reply;
        method.corpus.push_back(request.SerializeAsString());
        if (reply.pipe_id() != 0) pipes_.push_back(reply.pipe_id());
        if (const FieldDescriptor* pipe = pipe_field(request))
            method.pipes.push_back(request.GetReflection()->GetUInt64(request, pipe));
        if (reply.entry_id() != 0 && pipe_of_.emplace(reply.entry_id(), method.pipes.back()).second)
            entries_.push_back(reply.entry_id());
        return reply;
    }

    Reply expect_success(const std::string& name, const std::string& text) {
        Method& method = *std::ranges::find(methods, name, &Method::name);
        const std::unique_ptr<Message> request(method.prototype->New());
        EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, request.get())) << text;
        Reply reply = call(method, *request);
        EXPECT_TRUE(reply.success()) << name << ": " << reply.message();
        return reply;
    }

    FlowTranslator& translator_;
    std::mt19937 random_;
    /// The ids since the last restart, some of which have become stale.
    std::vector<uint64_t> pipes_;
    std::vector<uint64_t> entries_;
    std::map<uint64_t, uint64_t> pipe_of_;
};

/// `--gtest_random_seed=N` gives other requests.
TEST(FlowTranslator, AnswersRandomRequests) {
    doca_devinfo** devices = nullptr;
    uint32_t count = 0;
    ASSERT_EQ(doca_devinfo_create_list(&devices, &count), DOCA_SUCCESS);
    {
        FlowTranslator translator({{devices[0]}, {devices[1]}});
        RandomClient client(translator, GTEST_FLAG_GET(random_seed));
        for (int request = 0; request < 20'000 && !HasFailure(); ++request) {
            if (request % 250 == 0) client.restart();
            client.send_random_request();
        }
        for (const Method& method : client.methods)
            EXPECT_EQ(method.corpus.empty(), method.name == "DocaFlowPortSwitchGet") << method.name;
    }
    EXPECT_EQ(doca_devinfo_destroy_list(devices), DOCA_SUCCESS);
}

}  // namespace
}  // namespace softdpu::flow_server
