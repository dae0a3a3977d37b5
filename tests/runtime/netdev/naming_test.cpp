// SPDX-License-Identifier: Apache-2.0
// The spellings of devices and representors, and the items of SOFTDPU_PORTS that have them as keys.
#include <random>

#include "runtime/base/error.hpp"
#include "runtime/device/device_name.hpp"
#include "runtime/netdev/port_setting.hpp"
#include "runtime/netdev/rig.hpp"

namespace softdpu::test {
namespace {

/// The device, its representors and its devargs; or the code and the message.
std::string selected(std::string_view text, decltype(&DeviceSelection::parse) parse = DeviceSelection::parse) try {
    const DeviceSelection selection = parse(Node::current_or_throw(), text);
    std::string names = selection.device->identity().name;
    for (const Representor* representor : selection.representors) names += " " + representor->identity().iface_name;
    return selection.devargs.empty() ? names : names + " | " + selection.devargs;
} catch (const Error& error) {
    return fmt::format("{}: {}", doca_error_get_name(error.status()), error.what());
}

TEST(DeviceNames, HaveManySpellings) {
    for (const char* name : {"03:00.1", "PCI/0000:03:00.1", "pci:08:00.1", " p1 ", "mlx5_1", "03:00.1,"})
        EXPECT_EQ(selected(name), "pci/0000:03:00.1");
    for (const char* name : {"aux/4", "Auxiliary:mlx5_core.sf.4", "mlx5_core.sf.4", "enp3s0f0s1"})
        EXPECT_EQ(selected(name), "aux/4");
    for (const char* names : {"pf0vf[0-1]", "representor=pf0vf[0-1]", "representor=vf[0, 1]", "representor=[0-1]",
                              "Representor=c0pf[0]vf[0,1]", "representor=[pf0vf0,vf[1]]", "representor=0,representor=1",
                              "pf0vf0,pf0vf1", "representor=0,1"})
        EXPECT_EQ(selected(std::string("03:00.0,") + names + ",a=[1,2]"), "pci/0000:03:00.0 pf0vf0 pf0vf1 | a=[1,2]");
    for (const char* name : {"pf1hpf", "03:00.1,pf1", "03:00.1,representor=[65535]", "03:00.1,vf[-1]", "c1pf1vf-1"})
        EXPECT_EQ(selected(name), "pci/0000:03:00.1 pf1hpf");
    EXPECT_EQ(selected("03:00.0,A=B,representor=sf2"), "pci/0000:03:00.0 pf0sf2 | A=B");
    EXPECT_EQ(selected("en3f1pf1sf0"), "pci/0000:03:00.1 pf1sf0");
}

TEST(DeviceNames, ARangeSkipsWhatIsAbsent) {
    EXPECT_EQ(selected("03:00.0,sf[2-18446744073709551615]"), "pci/0000:03:00.0 pf0sf2 pf0sf3");
    EXPECT_EQ(selected("03:00.0,representor=[3-65535]"), "pci/0000:03:00.0 pf0vf3 pf0hpf");
    EXPECT_EQ(selected("03:00.1,pf[0-1]vf[3-8]"), "pci/0000:03:00.1 pf1vf3");
}

TEST(DeviceNames, ADeviceStandsForItsRepresentor) {
    EXPECT_EQ(selected("aux/5", DeviceSelection::parse_representors), "pci/0000:03:00.1 pf1sf1");
    EXPECT_EQ(selected("b1:01.1", DeviceSelection::parse_representors), "pci/0000:03:00.1 pf1vf3");
    EXPECT_EQ(selected("08:00.1,a=b", DeviceSelection::parse_representors), "pci/0000:03:00.0 p1 | a=b");
}

TEST(DeviceNames, MistakesHaveTheirCause) {
    const std::pair<const char*, const char*> mistakes[] = {
        {"aux/10", "NOT_FOUND.*'aux/10'.*aux/9"},
        {"03:00.0,pf1vf0", "NOT_FOUND.*'pf1vf0'.*has pf0hpf, pf0vf0"},
        {"aux/2,representor=0", "NOT_FOUND.*aux/2 has none"},
        {"03:00.0,pf0vf0,pf0vf99", "NOT_FOUND.*'pf0vf99'"},
        {"03:00.0,a=b,vf[0,4]", "NOT_FOUND.*'vf4'"},
        {"03:00.0,sf[0-1,4-18446744073709551615]", "NOT_FOUND.*'sf4'"},
        {"03:00.0,pf[0-1]vf[0,9]", "NOT_FOUND.*'pf0vf9'"},
        {"03:00.0,x[0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9]", "INVALID_VALUE.*over 16384 names"},
        {"03:00.0,vf[0,0]", "INVALID_VALUE.*pf0vf0 is named twice"},
        {"03:00.0,vf[0-1", "INVALID_VALUE.*no range"},
        {"03:00.0,vf[]", "INVALID_VALUE.*no range"},
        {"03:00.0,representor=", "INVALID_VALUE.*0 bytes"}};
    for (const auto& [text, message] : mistakes) EXPECT_THAT(selected(text), testing::ContainsRegex(message));
}

class KeyedItems : public Ports {
protected:
    /// The name of the wire that the function gets as port `id`.
    static std::string wire_of(std::string_view name, uint16_t id) {
        const DeviceSelection named = DeviceSelection::parse(Node::current_or_throw(), name);
        netdev::PortSetting setting;
        const PciFunction* function = named.device;
        if (!named.representors.empty()) function = named.representors[0];
        ok(netdev::read_port_setting(*function, id, setting));
        return setting.wire.name + setting.wire.out;
    }
};

TEST_F(KeyedItems, WinOverPlacesAndTakeNone) {
    set_ports("tap:a,aux/3=pcap::x=y+quiet=1,tap:b,pci/03:00.1,representor=vf[0,2]=tap,none,");
    EXPECT_EQ(wire_of("03:00.0", 0) + wire_of("03:00.1", 1), "ab");
    EXPECT_EQ(wire_of("aux/3", 0), "x=y");
    EXPECT_EQ(wire_of("pf1vf2", 1), "pf1vf2");
    EXPECT_EQ(wire_of("aux/2", 2), "");
    EXPECT_EQ(wire_of("aux/2", 3) + wire_of("aux/4", 9), "pf0sf0pf0sf1");
    set_ports("aux/2=peer,TAP");
    EXPECT_EQ(wire_of("aux/2", 0) + wire_of("aux/3", 5), "pf0sf0sdpu5");
}

TEST_F(KeyedItems, MistakesAreNamed) {
    const std::tuple<const char*, doca_error_t, const char*> mistakes[] = {
        {"aux/1=tap", DOCA_ERROR_NOT_FOUND, "no device 'aux/1'"},
        {"pf0vf9=tap", DOCA_ERROR_NOT_FOUND, "no representor 'pf0vf9'"},
        {"p1=tap,08:00.1=none", DOCA_ERROR_INVALID_VALUE, "pci/0000:03:00.1 has an item already"},
        {"pf0vf[0-1]=tap:vf", DOCA_ERROR_INVALID_VALUE, "only once"},
        {"if:v0,aux/2=if:v0", DOCA_ERROR_INVALID_VALUE, "only once"},
        {"aux/2=cable", DOCA_ERROR_INVALID_VALUE, "'cable'"},
        {"cable+quiet=1", DOCA_ERROR_INVALID_VALUE, "'cable'"},
        {"=tap", DOCA_ERROR_INVALID_VALUE, "'=tap'"},
        {"none+kernel=peer", DOCA_ERROR_INVALID_VALUE, "only a wire"},
        {"peer", DOCA_ERROR_INVALID_VALUE, "03:00.0 is no representor"}};
    for (const auto& [text, status, words] : mistakes) {
        set_ports(text);
        refused(a.start(0), status, {"SOFTDPU_PORTS", words});
    }
}

TEST_F(KeyedItems, AnyTextGivesAnItemOrOneMessage) {
    constexpr const char* kParts[] = {
        "03:00.0", "aux/2", "pf0", "vf",           "sf",  "0",     "1", "-",        "[",    "]", ",",
        ",",       "=",     "=",   "representor=", "tap", "pcap:", ":", "+kernel=", "peer", " "};
    std::mt19937 random(1);  // NOLINT(cert-msc51-cpp): repeatable.
    size_t accepted = 0;
    for (int round = 0; round < 300; ++round) {
        std::string text;
        for (size_t count = random() % 8; count > 0; --count) text += kParts[random() % std::size(kParts)];
        set_ports(text);
        netdev::PortSetting setting;
        const bool is_accepted = netdev::read_port_setting(a.function, 0, setting) == DOCA_SUCCESS;
        EXPECT_EQ(take_log().size(), is_accepted ? 0U : 1U) << text;
        accepted += is_accepted ? 1 : 0;
    }
    EXPECT_GT(accepted, 0U);
}

TEST_F(KeyedItems, StayWithTheirDevicesWhenIdsChangeHands) {
    set_ports("03:00.0=pcap::own,pcap::0,pcap::1");
    ok(a.start(0));
    ok(b.start(1));
    ok(b.start_steering(0, steering(b, b, Exit::kWire)));
    ok(a.start_steering(1, steering(a, a, Exit::kWire)));
    a.transmit(frames_of(short_frames(1)));
    b.transmit(frames_of(short_frames(2)));
    EXPECT_EQ(frames_in("own"), short_frames(1));
    EXPECT_EQ(frames_in("0"), short_frames(2));
}

TEST_F(KeyedItems, AWireThatAnotherPortOfTheProcessHoldsIsRefused) {
    set_ports("03:00.0=pcap::out");
    ok(a.start(0));
    set_ports("03:00.1=pcap::./out");
    refused(b.start(1), DOCA_ERROR_IN_USE, {"'./out' is held by 'netdev_test'", "on pci/0000:03:00.0"});
    a.stop();
    ok(b.start(1));
}

}  // namespace
}  // namespace softdpu::test
