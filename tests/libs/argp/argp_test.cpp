// SPDX-License-Identifier: Apache-2.0
#include <doca_argp.h>
#include <softdpu/error.h>
#include <unistd.h>

#include <ctime>

#include "support/doca.hpp"

namespace softdpu::test {
namespace {

using Words = std::vector<std::string>;
using testing::ElementsAre;
using testing::HasSubstr;

std::string last_mistake;

doca_error_t note(void* seen, std::string text) {
    static_cast<Words*>(seen)->push_back(std::move(text));
    return DOCA_SUCCESS;
}

std::string describe(const doca_argp_device_ctx& device) {
    char name[DOCA_DEVINFO_IBDEV_NAME_SIZE];
    ok(doca_devinfo_get_ibdev_name(doca_dev_as_devinfo(device.dev), name, sizeof(name)));
    ok(doca_dev_close(device.dev));
    return name + std::string(device.devargs != nullptr ? std::string(" ") + device.devargs : "");
}

template <doca_argp_type kType>
doca_error_t record(void* value, void* seen) {
    if (kType == DOCA_ARGP_TYPE_INT) return note(seen, std::to_string(*static_cast<int*>(value)));
    if (kType == DOCA_ARGP_TYPE_DOUBLE) return note(seen, std::to_string(*static_cast<double*>(value)));
    if (kType == DOCA_ARGP_TYPE_BOOLEAN) return note(seen, *static_cast<bool*>(value) ? "on" : "off");
    if (kType == DOCA_ARGP_TYPE_DEVICE) return note(seen, describe(*static_cast<doca_argp_device_ctx*>(value)));
    if (kType == DOCA_ARGP_TYPE_DEVICE_REP) {
        const auto& pair = *static_cast<doca_argp_device_rep_ctx*>(value);
        char name[DOCA_DEVINFO_IFACE_NAME_SIZE];
        ok(doca_devinfo_rep_get_iface_name(doca_dev_rep_as_devinfo(pair.dev_rep), name, sizeof(name)));
        ok(doca_dev_rep_close(pair.dev_rep));
        return note(seen, name + (" of " + describe(pair.dev_ctx)));
    }
    const std::string text = static_cast<char*>(value);
    return text == "refuse" ? DOCA_ERROR_TOO_BIG : note(seen, text);
}

template <doca_argp_type kType>
doca_argp_param* flag(const char* short_name, const char* long_name, void (*mark)(doca_argp_param*) = nullptr) {
    doca_argp_param* param = nullptr;
    ok(doca_argp_param_create(&param));
    if (short_name != nullptr) doca_argp_param_set_short_name(param, short_name);
    doca_argp_param_set_long_name(param, long_name);
    doca_argp_param_set_description(param, "Some words");
    doca_argp_param_set_type(param, kType);
    doca_argp_param_set_callback(param, record<kType>);
    if (mark != nullptr) mark(param);
    return param;
}

doca_argp_cmd* command(const char* name, doca_argp_cmd_cb_t callback = nullptr) {
    doca_argp_cmd* made = nullptr;
    ok(doca_argp_cmd_create(&made));
    doca_argp_cmd_set_name(made, name);
    doca_argp_cmd_set_description(made, "A command");
    if (callback != nullptr) doca_argp_cmd_set_callback(made, callback);
    return made;
}

}  // namespace

class Argp : public testing::Test {
protected:
    Argp() {
        ok(doca_argp_init(nullptr, &seen));
        ok(doca_argp_register_logger_callback([](doca_log_level, const char* format, va_list arguments) {
            char text[1024];
            std::vsnprintf(text, sizeof(text), format, arguments);
            last_mistake = text;
            return DOCA_SUCCESS;
        }));
        ok(doca_argp_register_param(flag<DOCA_ARGP_TYPE_STRING>("n", "name", doca_argp_param_set_multiplicity)));
        ok(doca_argp_register_param(flag<DOCA_ARGP_TYPE_INT>("ns", "number")));
        ok(doca_argp_register_param(flag<DOCA_ARGP_TYPE_BOOLEAN>("b", "both")));
        ok(doca_argp_register_param(flag<DOCA_ARGP_TYPE_DOUBLE>(nullptr, "ratio", doca_argp_param_set_cli_only)));
        ok(doca_argp_register_param(flag<DOCA_ARGP_TYPE_DEVICE>("a", "device", doca_argp_param_set_multiplicity)));
        ok(doca_argp_register_param(flag<DOCA_ARGP_TYPE_DEVICE_REP>("r", "rep")));
    }
    ~Argp() override {
        EXPECT_EQ(doca_argp_destroy(), DOCA_SUCCESS);
        take_log();
    }

    doca_error_t start(Words words) {
        seen.clear();
        words.insert(words.begin(), "/some/program");
        std::vector<char*> argv;
        for (std::string& word : words) argv.push_back(word.data());
        return doca_argp_start(static_cast<int>(argv.size()), argv.data());
    }
    Words parse(Words words, Where where = Where::current()) {
        ok(start(std::move(words)), where);
        return seen;
    }
    void expect_mistake(const Words& words, doca_error_t code, const std::string& hint) {
        EXPECT_EQ(start(words), code) << hint;
        EXPECT_THAT(last_mistake, HasSubstr(hint));
        EXPECT_THAT(softdpu_last_error(), HasSubstr(hint));
        EXPECT_THAT(seen, testing::IsEmpty()) << hint;
    }

    Words seen;
    ScratchFolder folder;
};

TEST_F(Argp, ReadsEachTypeAndSpelling) {
    EXPECT_THAT(parse({"-n", "-x", "--name=a=b", "-nc", "-ns", "-0x10", "-b", "--ratio", "1e-2"}),
                ElementsAre("-x", "a=b", "c", "-16", "on", "0.010000"));
    EXPECT_THAT(parse({"--number", "-2147483648", "--name", ""}), ElementsAre("-2147483648", ""));
}

TEST_F(Argp, OpensDevicesAndRepresentors) {
    EXPECT_THAT(parse({"-a", "pci/03:00.1", "-a", "AUX/2,dv_flow_en=2,x=[1,2]", "-a", "b1:00.0"}),
                ElementsAre("mlx5_1", "mlx5_2 dv_flow_en=2,x=[1,2]", "mlx5_4"));
    EXPECT_THAT(parse({"-r", "pci/0000:03:00.0,c0pf0vf-1,a=b"}), ElementsAre("pf0hpf of mlx5_0 a=b"));
    expect_mistake({"-b", "-a", "pci/03:00.5"}, DOCA_ERROR_NOT_FOUND, "pci/0000:03:00.1, aux/2");
    expect_mistake({"-r", "pci/03:00.0,pf0sf[99-99999999999]"}, DOCA_ERROR_NOT_FOUND, "pf0hpf");
    expect_mistake({"-r", "pci/03:00.0,pf0vf[3-1]"}, DOCA_ERROR_INVALID_VALUE, "[0-2,5]");
    expect_mistake({"-r", "pci/03:00.0"}, DOCA_ERROR_INVALID_VALUE, "add a representor");
}

TEST_F(Argp, TakesTheSecondPortAndDpdksSpellings) {
    EXPECT_THAT(parse({"-r", "pci/08:00.1,a=b", "-a", "03:00.1,mtu=99,representor=vf[0,1]"}),
                ElementsAre("p1 of mlx5_0 a=b", "mlx5_1 representor=[pf1vf0,pf1vf1],mtu=99"));
    expect_mistake({"-a", "03:00.1,representor=sf9"}, DOCA_ERROR_NOT_FOUND, "'sf9'");
}

TEST_F(Argp, NamesAMistakeBeforeAnyCallbackRuns) {
    expect_mistake({"-b", "--nmae%s\n"}, DOCA_ERROR_NOT_SUPPORTED, "'--nmae%s\\");
    expect_mistake({"-b", "--number"}, DOCA_ERROR_INVALID_VALUE, "needs a value");
    expect_mistake({"-b", "--number", "2147483648"}, DOCA_ERROR_INVALID_VALUE, "2147483647");
    expect_mistake({"--number", "1x"}, DOCA_ERROR_INVALID_VALUE, "'1x'");
    expect_mistake({"--ratio", "nan"}, DOCA_ERROR_INVALID_VALUE, "finite");
    expect_mistake({"-b", "-b"}, DOCA_ERROR_INVALID_VALUE, "more than once");
    expect_mistake({"stray"}, DOCA_ERROR_INVALID_VALUE, "'stray'");
    expect_mistake({"-l", "55"}, DOCA_ERROR_INVALID_VALUE, "60 or debug");
    expect_mistake({"-n", "refuse"}, DOCA_ERROR_TOO_BIG, "--name 'refuse'");
}

TEST_F(Argp, EnforcesMandatoryAndSingularFlagsAndValidates) {
    ok(doca_argp_register_param(flag<DOCA_ARGP_TYPE_STRING>(nullptr, "needed", doca_argp_param_set_mandatory)));
    ok(doca_argp_register_param(flag<DOCA_ARGP_TYPE_BOOLEAN>(nullptr, "list", doca_argp_param_set_singular)));
    ok(doca_argp_register_validation_callback([](void* list) { return note(list, "validated"); }));
    expect_mistake({"-b"}, DOCA_ERROR_INVALID_VALUE, "missing: --needed");
    expect_mistake({"--list", "-b"}, DOCA_ERROR_INVALID_VALUE, "--list cannot be combined with --both");
    EXPECT_THAT(parse({"--list"}), ElementsAre("on", "validated"));
}

TEST_F(Argp, SetsLogLevels) {
    parse({"-l", "Debug", "--sdk-log-level", "30"});
    int level = 0;
    ok(doca_argp_get_log_level(&level));
    EXPECT_EQ(level, DOCA_LOG_LEVEL_DEBUG);
    EXPECT_EQ(doca_log_level_get_global_lower_limit(), DOCA_LOG_LEVEL_DEBUG);
    ok(doca_argp_get_sdk_log_level(&level));
    EXPECT_EQ(level, DOCA_LOG_LEVEL_ERROR);
    EXPECT_EQ(doca_log_level_get_global_sdk_limit(), DOCA_LOG_LEVEL_ERROR);
}

TEST_F(Argp, ReadsJsonAsPeopleTypeItAndLetsTheCommandLineWin) {
    const std::string path = folder.write("a.json",
                                          "\xEF\xBB\xBF/* head */\r\n{\r\n\r\n// names\r\n"
                                          R"("Name": ["a//b", "c"], "number": 3, "both": false})");
    EXPECT_THAT(parse({"-j", path}), ElementsAre("a//b", "c", "3", "off"));
    EXPECT_THAT(parse({"--number", "4", "--json", path}), ElementsAre("a//b", "c", "off", "4"));

    const auto file = [&](const char* content) { return Words{"-j", folder.write("b.json", content)}; };
    expect_mistake(file(R"({"both": true, "nmae": 1})"), DOCA_ERROR_NOT_SUPPORTED, "'nmae'");
    expect_mistake(file(R"({"ratio": 1})"), DOCA_ERROR_NOT_SUPPORTED, "only for the command line");
    expect_mistake(file(R"({"number": [1, 2]})"), DOCA_ERROR_INVALID_VALUE, "more than once");
    expect_mistake(file(R"({"name": {}})"), DOCA_ERROR_INVALID_VALUE, "nested");
    expect_mistake(file(R"({"name": "a\u0000b"})"), DOCA_ERROR_INVALID_VALUE, "null bytes");
    expect_mistake(file("{"), DOCA_ERROR_IO_FAILED, "b.json");
    expect_mistake({"-j", folder.path() / "none"}, DOCA_ERROR_IO_FAILED, "none");
}

TEST_F(Argp, TakesACommaBeforeAClosingBracketAndNowhereElse) {
    const auto file = [&](const char* content) { return Words{"-j", folder.write("a.json", content)}; };
    EXPECT_THAT(parse(file("{\"name\": [\"a,]\", \"b\\\",}\\\\\", /* \" ] */ ], // \"\r\n\"number\": 3, // }\n}")),
                ElementsAre("a,]", "b\",}\\", "3"));
    for (const char* text : {"{,}", R"({"name": [,]})", R"({"both": true,,})", R"({"both":,})", "{},", "{/*"})
        expect_mistake(file(text), DOCA_ERROR_IO_FAILED, "a.json");
}

TEST_F(Argp, ReadsAFileOfManyObjectsInLinearTime) {
    std::string text = R"({"unknown": [)";
    for (int i = 0; i < 200000; ++i) text += "{},";
    const std::clock_t start = std::clock();
    expect_mistake({"-j", folder.write("a.json", text + "]}")}, DOCA_ERROR_NOT_SUPPORTED, "'unknown'");
    EXPECT_LT(std::clock() - start, 10 * CLOCKS_PER_SEC);
}

TEST_F(Argp, PassesOverUnknownKeysOnRequest) {
    ok(doca_argp_disable_pedantic_config_parsing());
    const char* text =
        R"({"new": {"a": 1}, "doca_program_flags": {"newer": 1, "number": 2}, "doca_dpdk_flags": {"x": 1}})";
    EXPECT_THAT(parse({"-j", folder.write("a.json", text)}), ElementsAre("2"));
    expect_mistake({"--new"}, DOCA_ERROR_NOT_SUPPORTED, "unknown flag");
}

TEST_F(Argp, NamesTheJsonTypeOfOlderReleases) {
    expect_mistake({"-j", folder.write("a.json", R"({"device": [{"a": 1}]})")}, DOCA_ERROR_NOT_SUPPORTED, "JSON_OBJ");
}

TEST_F(Argp, LetsTheProgramOpenDevices) {
    int opens_left = 2;
    const auto open = [](doca_devinfo* devinfo, void* left, doca_dev** dev) {
        return (*static_cast<int*>(left))-- > 0 ? doca_dev_open(devinfo, dev) : DOCA_ERROR_DRIVER;
    };
    ok(doca_argp_register_dev_open_callback(open, &opens_left));
    EXPECT_THAT(parse({"-a", "aux/2", "-r", "03:00.0,pf0hpf"}), ElementsAre("mlx5_2", "pf0hpf of mlx5_0"));
    expect_mistake({"-a", "aux/3"}, DOCA_ERROR_DRIVER, "aux/3");
}

TEST(ArgpBeforeInit, MakesNothing) {
    doca_argp_param* param = nullptr;
    doca_argp_cmd* cmd = nullptr;
    refused(doca_argp_param_create(&param), DOCA_ERROR_BAD_STATE, {"doca_argp_init"});
    refused(doca_argp_cmd_create(&cmd), DOCA_ERROR_BAD_STATE, {"doca_argp_init"});
}

TEST_F(Argp, HandsDpdkItsPart) {
    static Words dpdk;
    doca_argp_set_dpdk_program([](int argc, char** argv) { return dpdk.assign(argv + 1, argv + argc), DOCA_SUCCESS; });
    EXPECT_THAT(parse({"-l", "0-1", "--", "-b"}), ElementsAre("on"));
    EXPECT_THAT(dpdk, ElementsAre("-l", "0-1"));
    const std::string path = folder.write("a.json", R"({
        "doca_dpdk_flags": {"devices": [{"device": "sf", "id": "2", "hws": true}], "flags": " --no-huge  -m 64"},
        "doca_general_flags": {"log-level": 50}, "doca_program_flags": {"number": 8}})");
    EXPECT_THAT(parse({"--json", path}), ElementsAre("8"));
    EXPECT_THAT(dpdk, ElementsAre("-a", "auxiliary:mlx5_core.sf.2,dv_flow_en=2", "--no-huge", "-m", "64"));
}

TEST_F(Argp, FollowsCommands) {
    doca_argp_cmd* outer = command("disk");
    ok(doca_argp_cmd_register_param(outer, flag<DOCA_ARGP_TYPE_INT>("i", "id", doca_argp_param_set_inherited)));
    ok(doca_argp_cmd_register_cmd(outer, command("add", [](void* list) { return note(list, "adding"); })));
    ok(doca_argp_register_cmd(outer));
    refused(doca_argp_register_cmd(outer), DOCA_ERROR_BAD_STATE);
    EXPECT_THAT(parse({"disk", "add", "-i", "2"}), ElementsAre("adding", "2"));
    expect_mistake({"disk"}, DOCA_ERROR_INVALID_VALUE, "use one of add");
    expect_mistake({"-b", "disk", "add"}, DOCA_ERROR_NOT_SUPPORTED, "--both");
}

TEST_F(Argp, RefusesIncompleteAndRepeatedDeclarations) {
    refused(doca_argp_init("again", nullptr), DOCA_ERROR_BAD_STATE);
    doca_argp_param* bare = nullptr;
    ok(doca_argp_param_create(&bare));
    refused(doca_argp_register_param(bare), DOCA_ERROR_INITIALIZATION, {"no name"});
    refused(doca_argp_register_param(flag<DOCA_ARGP_TYPE_INT>("b", "other")), DOCA_ERROR_INITIALIZATION, {"--both"});
}

TEST_F(Argp, EndsTheProcessAfterHelpOrVersion) {
    ok(doca_argp_register_param(flag<DOCA_ARGP_TYPE_INT>(nullptr, "secret", doca_argp_param_set_hidden)));
    const auto run = [&](const char* word) {
        ::dup2(STDERR_FILENO, STDOUT_FILENO);
        start({word, "--unknown"});
    };
    EXPECT_EXIT(run("--help"), testing::ExitedWithCode(0),
                testing::AllOf(HasSubstr("Usage: program "), HasSubstr("-ns, --number"), Not(HasSubstr("secret"))));
    EXPECT_EXIT(run("-v"), testing::ExitedWithCode(0), "DOCA 3.3");
}

}  // namespace softdpu::test
