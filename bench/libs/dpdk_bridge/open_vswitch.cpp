// SPDX-License-Identifier: Apache-2.0
#include "libs/dpdk_bridge/open_vswitch.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <sstream>
#include <thread>

#include "measure.hpp"

namespace softdpu::bench {
namespace {

constexpr const char* kVswitchd = OVS_ROOT "/usr/lib/openvswitch-switch-dpdk/ovs-vswitchd-dpdk";
constexpr const char* kConfigure = "ovs-vsctl --timeout=30";
constexpr const char* kControl = "ovs-appctl --timeout=120 -t \"$PWD/vswitchd.ctl\"";

std::string dotted(uint32_t address) {
    return fmt::format("{}.{}.{}.{}", address >> 24, address >> 16 & 255, address >> 8 & 255, address & 255);
}

bool wait_until(const std::function<bool()>& done, double seconds) {
    for (const double deadline = seconds_now() + seconds; !done();) {
        if (seconds_now() > deadline) return false;
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
    return true;
}

}  // namespace

OpenVswitch::Resources::~Resources() {
    for (const pid_t daemon : daemons) {
        kill(daemon, SIGKILL);
        waitpid(daemon, nullptr, 0);
    }
    std::error_code ignored;
    if (!folder.empty()) std::filesystem::remove_all(folder, ignored);
}

bool OpenVswitch::is_unpacked() { return access(kVswitchd, X_OK) == 0; }

OpenVswitch::OpenVswitch(uint32_t flows) {
    std::string folder = std::filesystem::temp_directory_path() / "softdpu-ovs-XXXXXX";
    if (mkdtemp(folder.data()) == nullptr) throw std::runtime_error("cannot make a folder for Open vSwitch");
    own_.folder = folder;
    map_order(flows);
    start_daemons();
    load(flows);
}

pid_t OpenVswitch::spawn(const std::string& command) const {
    const std::string script =
        "cd \"$1\" && export PATH=\"$2/usr/bin:$2/usr/sbin:$PATH\" OVS_RUNDIR=$PWD OVS_LOGDIR=$PWD OVS_DBDIR=$PWD "
        "OVS_SYSCONFDIR=$PWD RUNTIME_DIRECTORY=$PWD OVS_SYSLOG_METHOD=null OVS_RESOLV_CONF=/dev/null && " +
        command;
    const pid_t child = fork();
    if (child < 0) throw std::runtime_error("cannot fork");
    if (child > 0) return child;
    execl("/bin/sh", "sh", "-c", script.c_str(), "sh", own_.folder.c_str(), OVS_ROOT, TRAFFIC_DRIVER, kVswitchd,
          nullptr);
    _exit(127);
}

bool OpenVswitch::attempt(const std::string& command) const {
    int status = -1;
    waitpid(spawn(command + " >output 2>&1"), &status, 0);
    return status == 0;
}

void OpenVswitch::require(const std::string& command) const {
    if (!attempt(command))
        throw std::runtime_error(fmt::format("`{}` failed: {}{}", command, read("output"), read("log")));
}

std::string OpenVswitch::read(const char* file) const {
    std::ostringstream text;
    text << std::ifstream(own_.folder / file).rdbuf();
    return text.str();
}

void OpenVswitch::map_order(uint32_t flows) {
    const int file = open((own_.folder / "order").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    const bool is_sized = ftruncate(file, sizeof(TrafficOrder)) == 0;
    void* memory = mmap(nullptr, sizeof(TrafficOrder), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    if (!is_sized || memory == MAP_FAILED) throw std::runtime_error("cannot share a file with Open vSwitch");
    order_ = static_cast<TrafficOrder*>(memory);
    order_->flows = flows;
}

void OpenVswitch::start_daemons() {
    const std::string isolated = "exec unshare --map-root-user --net setpriv --pdeathsig KILL";
    require("ovsdb-tool create conf.db \"$2/usr/share/openvswitch/vswitch.ovsschema\"");
    own_.daemons.push_back(spawn(isolated + " ovsdb-server conf.db --remote=punix:db.sock -vconsole:warn 2>>log"));
    wait_until([&] { return exists(own_.folder / "db.sock"); }, 20);
    const int cpu = sched_getcpu();
    require(fmt::format(
        "{} --no-wait init -- set Open_vSwitch . other_config:dpdk-init=true other_config:per-port-memory=true "
        "other_config:pmd-cpu-mask={:x}{} other_config:dpdk-extra='\"-l {} --no-huge --legacy-mem -m512 --no-pci "
        "--allow=auxiliary: --no-shconf --no-telemetry\"'",
        kConfigure, 1U << cpu % 4, std::string(cpu / 4, '0'), cpu));
    // Its flows are in malloc's memory, which the tunable puts in huge pages.
    own_.daemons.push_back(
        spawn(fmt::format("{} env GLIBC_TUNABLES=glibc.malloc.hugetlb=1 {}=order LD_PRELOAD=\"$3\" \"$4\" "
                          "--disable-system --disable-system-route --unixctl=vswitchd.ctl -vconsole:warn >>log 2>&1",
                          isolated, TrafficOrder::kVariable)));
    require(fmt::format("{} add-br br -- set Bridge br datapath_type=netdev fail_mode=secure", kConfigure));
    for (const int port : {0, 1}) {
        require(
            fmt::format("{0} add-port br p{1} -- set Interface p{1} type=dpdk ofport_request={2} "
                        "options:dpdk-devargs=net_traffic{1}",
                        kConfigure, port, port + 1));
    }
}

void OpenVswitch::load(uint32_t flows) {
    std::ofstream rules(own_.folder / "rules");
    for (uint32_t number = 0; number < flows; ++number) {
        const UdpFlow flow(number);
        rules << fmt::format("udp,nw_src={},nw_dst={},tp_src={},tp_dst={},actions=mod_nw_dst:{},output:2\n",
                             dotted(flow.source), dotted(flow.destination), flow.source_port, flow.destination_port,
                             dotted(UdpFlow::translated(flow.source)));
    }
    rules.close();
    require("ovs-ofctl --timeout=600 --no-names -O OpenFlow14 --bundle add-flows br rules");
    // The revalidators would lower the limit until they can visit every flow in two seconds, and evict the others.
    require(fmt::format("{} revalidator/pause", kControl));
    require(fmt::format("{} upcall/set-flow-limit {}", kControl, 2 * flows));
    forward((flows + kBurst - 1) / kBurst);
    require(fmt::format("{} dpctl/show", kControl));
    if (read("output").find(fmt::format("flows: {}\n", flows)) == std::string::npos)
        throw std::runtime_error("Open vSwitch's datapath lacks some of the flows: " + read("output"));
}

double OpenVswitch::forward(uint64_t bursts) {
    order_->bursts = bursts;
    if (!wait_until([&] { return order_->bursts == 0; }, 300))
        throw std::runtime_error("Open vSwitch has stalled: " + read("log"));
    if (order_->translated != bursts * kBurst)
        throw std::runtime_error("Open vSwitch lost a frame, or did not rewrite it");
    return order_->thread_seconds;
}

std::string OpenVswitch::tune() {
    struct Choice {
        const char* name;
        const char* tool;
        const char* on;
        const char* off;
    };
    constexpr Choice kChoices[] = {
        {"no exact-match cache", kConfigure, "set Open_vSwitch . other_config:emc-insert-inv-prob=0",
         "remove Open_vSwitch . other_config emc-insert-inv-prob"},
        {"signature cache", kConfigure, "set Open_vSwitch . other_config:smc-enable=true",
         "remove Open_vSwitch . other_config smc-enable"},
        {"AVX-512 lookup", kControl, "dpif-netdev/subtable-lookup-prio-set avx512_gather 3",
         "dpif-netdev/subtable-lookup-prio-set avx512_gather 0"},
        {"AVX-512 input", kControl, "dpif-netdev/dpif-impl-set dpif_avx512", "dpif-netdev/dpif-impl-set dpif_scalar"},
        {"AVX-512 parser", kControl, "dpif-netdev/miniflow-parser-set avx512_ipv4_udp",
         "dpif-netdev/miniflow-parser-set scalar"},
        {"AVX-512 actions", kControl, "odp-execute/action-impl-set avx512", "odp-execute/action-impl-set scalar"}};
    const auto measure = [&] {
        std::vector<double> seconds(7);
        std::ranges::generate(seconds, [&] { return forward(4000); });
        return median(seconds);
    };
    std::string names;
    for (const Choice& choice : kChoices) {
        const double without = measure();
        if (!attempt(fmt::format("{} {}", choice.tool, choice.on))) continue;
        if (measure() < without) {
            names += fmt::format("{}{}", names.empty() ? "" : ", ", choice.name);
        } else {
            require(fmt::format("{} {}", choice.tool, choice.off));
        }
    }
    return names.empty() ? "its defaults" : names;
}

}  // namespace softdpu::bench
