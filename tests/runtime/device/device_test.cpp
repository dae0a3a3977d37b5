// SPDX-License-Identifier: Apache-2.0
#include <doca_erasure_coding.h>

#include "support/doca.hpp"

namespace softdpu::test {

std::vector<std::string> addresses() {
    doca_devinfo** list = nullptr;
    uint32_t count = 0;
    ok(doca_devinfo_create_list(&list, &count));
    std::vector<std::string> found;
    for (doca_devinfo* info : std::span(list, count)) {
        char address[DOCA_DEVINFO_PCI_ADDR_SIZE];
        ok(doca_devinfo_get_pci_addr_str(info, address));
        const bool is_sf = get(doca_devinfo_get_pci_func_type, info) == DOCA_PCI_FUNC_TYPE_SF;
        found.push_back(is_sf ? "aux/" + std::to_string(get(doca_devinfo_get_sf_index, info)) : address);
    }
    ok(doca_devinfo_destroy_list(list));
    return found;
}

doca_error_t list_status() {
    doca_devinfo** list = nullptr;
    uint32_t count = 0;
    const doca_error_t status = doca_devinfo_create_list(&list, &count);
    return status == DOCA_SUCCESS ? doca_devinfo_destroy_list(list) : status;
}

TEST(Devices, DependOnTheSide) {
    const ScratchFolder folder;
    EXPECT_EQ(addresses().size(), 20U);
    const ScopedVariable small("SOFTDPU_PROFILE", folder.write("card.json", R"({"device": {"vfs": 1, "sfs": 2}})"));
    EXPECT_THAT(addresses(), testing::ElementsAre("0000:03:00.0", "0000:03:00.1", "aux/2", "aux/3", "0000:b1:00.0",
                                                  "0000:b1:00.1", "aux/4", "aux/5", "0000:b1:00.2", "0000:b1:00.3"));
    const ScopedVariable dpu("SOFTDPU_SIDE", "DPU");
    EXPECT_THAT(addresses(), testing::ElementsAre("0000:03:00.0", "0000:03:00.1", "aux/2", "aux/3", "aux/4", "aux/5"));
    const ScopedVariable host("SOFTDPU_SIDE", "host");
    EXPECT_THAT(addresses(), testing::ElementsAre("0000:b1:00.0", "0000:b1:00.1", "0000:b1:00.2", "0000:b1:00.3"));
    const ScopedVariable neither("SOFTDPU_SIDE", "arm");
    refused(list_status(), DOCA_ERROR_INVALID_VALUE, {"'arm'", "any, host, dpu"});
}

TEST(Devices, AreListedWhenAnAddressIsWrong) {
    EXPECT_EQ(open_device("03:00.7"), nullptr);
    EXPECT_THAT(take_log(), testing::ElementsAre(testing::ContainsRegex("03:00.7.*0000:03:00.0, 0000:03:00.1")));
    ok(doca_dev_close(open_device("0000:B1:00.1")));
    EXPECT_THAT(take_log(), testing::IsEmpty());
}

TEST(Devices, RefuseASmallNameBuffer) {
    const Bench bench;
    char name[7];
    refused(doca_devinfo_get_ibdev_name(doca_dev_as_devinfo(bench.device), name, 6), DOCA_ERROR_INVALID_VALUE);
    ok(doca_devinfo_get_ibdev_name(doca_dev_as_devinfo(bench.device), name, 7));
    EXPECT_STREQ(name, "mlx5_0");
}

TEST(Devices, HaveRepresentorsOnlyOnTheDpu) {
    const Bench dpu;
    const Bench host("b1:00.0");
    doca_devinfo_rep** list = nullptr;
    uint32_t count = 0;
    refused(doca_devinfo_rep_create_list(host.device, DOCA_DEVINFO_REP_FILTER_NET, &list, &count),
            DOCA_ERROR_NOT_SUPPORTED);
    ok(doca_devinfo_rep_create_list(dpu.device, DOCA_DEVINFO_REP_FILTER_NET, &list, &count));
    ASSERT_GE(count, 1U);
    doca_dev_rep* representor = get(doca_dev_rep_open, list[0]);
    ok(doca_devinfo_rep_destroy_list(list));
    uint8_t equal = 0;
    ok(doca_devinfo_rep_is_equal_pci_addr(doca_dev_rep_as_devinfo(representor), "b1:00.0", &equal));
    EXPECT_EQ(equal, 1);
    ok(doca_dev_rep_close(representor));
}

TEST(Profiles, GiveQueriesAndCallsTheSameAnswer) {
    for (const std::string name : {"generic", "BF3", "unlimited", "bf2", "cx7", "cx8", "cx9"}) {
        const ScopedVariable profile("SOFTDPU_PROFILE", name);
        const Bench bench;
        const bool has_engine = name != "bf2" && !name.starts_with("cx");
        const doca_error_t expected = has_engine ? DOCA_SUCCESS : DOCA_ERROR_NOT_SUPPORTED;
        EXPECT_EQ(doca_ec_cap_task_create_is_supported(doca_dev_as_devinfo(bench.device)), expected) << name;
        doca_ec* ec = nullptr;
        EXPECT_EQ(doca_ec_create(bench.device, &ec), expected) << name;
        if (ec != nullptr) ok(doca_ec_destroy(ec));
    }
}

TEST(Profiles, ReadAFileAsPeopleTypeIt) {
    const ScratchFolder folder;
    const ScopedVariable profile(
        "SOFTDPU_PROFILE",
        folder.write(
            "my card.json",
            "\xEF\xBB\xBF// mine\r\n\r\n{\"Base\": \"BF3\", /* small */ \"EC\": {\"Max_Block_Size\": 128}}\r\n"));
    const Bench bench;
    EXPECT_EQ(get(doca_ec_cap_get_max_block_size, doca_dev_as_devinfo(bench.device)), 128U);
    EXPECT_EQ(get(doca_ec_cap_get_max_buf_list_len, doca_dev_as_devinfo(bench.device)), 160U);
}

TEST(Profiles, NameTheMistakeInAFile) {
    const ScratchFolder folder;
    const std::pair<std::string, const char*> cases[] = {
        {R"({"ec": {"max_blok_size": 64}})", "max_block_size"},
        {R"({"ec": {"max_block_size": -1}})", "from 64 to"},
        {R"({"ec": {"cauchy": "maybe"}})", "true or false"},
        {R"({"ec": 1})", "object"},
        {R"({"base": "bf9"})", "generic, bf3"},
        {R"({"ec": {}, "EC": {}})", "EC"},
        {"{\n\"ec\": ", "line 2"},
        {"{\"a\":" + std::string(100000, '['), "32"},
        {std::string("{\0}\0", 4), "null bytes, as UTF-16 does; save it as UTF-8"},
        {std::string("\xFF\xFE{\0}", 5), "not valid UTF-16"},
        {std::string(2 << 20, ' '), "1048576"},
    };
    for (const auto& [content, hint] : cases) {
        const ScopedVariable profile("SOFTDPU_PROFILE", folder.write("p.json", content));
        refused(list_status(), DOCA_ERROR_INVALID_VALUE, {"p.json", hint});
    }
}

}  // namespace softdpu::test
