// SPDX-License-Identifier: Apache-2.0
#include "services/openmp/common/device_process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <random>

#include "runtime/base/process.hpp"
#include "runtime/base/text.hpp"
#include "services/openmp/common/comch_stream.hpp"

namespace softdpu::openmp {
namespace {

/// The process's CPUs, read before libomp pins any thread.
const cpu_set_t kInitialCpus = [] {
    cpu_set_t cpus{};
    ::sched_getaffinity(0, sizeof(cpus), &cpus);
    return cpus;
}();

std::filesystem::path own_folder() { return runtime_folder() / "openmp"; }

std::vector<std::string> command_for(uint64_t machine) {
    const std::string folder = own_folder();
    if (machine == kOwnMachine) return {folder + "/softdpu-omp-device"};
    if (machine != EM_AARCH64) {
        throw Error(DOCA_ERROR_INITIALIZATION,
                    "the device image is for ELF machine {}, which the DPU side cannot run; compile with "
                    "`softdpu cc --dpu-arch aarch64`{}",
                    machine, kOwnMachine == EM_X86_64 ? " or x86_64" : "");
    }
    const std::string program = folder + "/aarch64/lib/softdpu/openmp/softdpu-omp-device";
    if (::access(program.c_str(), R_OK) != 0) {
        throw Error(DOCA_ERROR_INITIALIZATION,
                    "the device image is for aarch64, and softdpu was built without that device; install "
                    "g++-aarch64-linux-gnu and build softdpu again");
    }
    return {"qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", program};
}

Environment environment_for(uint64_t machine, const std::string& library_path) {
    std::string search = own_folder().string() + ":" + (library_path.empty() ? "" : library_path + ":") +
                         (own_folder() / "llvm-19/lib").string();
    // qemu's loader and the device's both search this path. Each skips the libraries of the other architecture.
    if (machine != kOwnMachine) search = (own_folder() / "aarch64").string();
    Environment environment = current_environment();
    std::erase_if(environment,
                  [](const auto& entry) { return entry.first == "LD_PRELOAD" || entry.first.starts_with("__KMP_"); });
    environment["SOFTDPU_SIDE"] = "dpu";
    std::string& path = environment["LD_LIBRARY_PATH"];
    path = path.empty() ? search : search + ":" + path;
    return environment;
}

FileDescriptor checked(int fd) {
    if (fd < 0) throw Error(DOCA_ERROR_OPERATING_SYSTEM, "cannot start the device process: {}", errno_text());
    return FileDescriptor(fd);
}

}  // namespace

std::string take_collected(int fd) {
    std::string text;
    char chunk[4096];
    for (ssize_t count = 0; (count = ::read(fd, chunk, sizeof(chunk))) > 0;) text.append(chunk, count);
    if (!text.empty()) ::fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, ::lseek(fd, 0, SEEK_CUR));
    return text;
}

DeviceProcess::DeviceProcess(uint64_t machine, bool collect, const std::string& library_path) {
    std::random_device random;
    name = fmt::format("omp-{:08x}{:08x}{:08x}", random(), random(), random());
    SpawnOptions options{.command = command_for(machine),
                         .environment = environment_for(machine, library_path),
                         .close_other_descriptors = true,
                         .cpus = kInitialCpus};
    options.command.insert(options.command.end(), {name, collect ? "collect" : "inherit"});

    PipeEnds ready = make_pipe();
    options.descriptors[kReadyFd] = ready.write_end.get();
    FileDescriptor outputs[2];
    for (int i = 0; collect && i < 2; ++i) {
        outputs[i] = checked(::memfd_create("softdpu-omp-output", MFD_CLOEXEC));
        ::fcntl(outputs[i].get(), F_SETFL, O_APPEND);
        // Opening the file again gives the readers an offset of their own.
        collected_[i] =
            checked(::open(fmt::format("/proc/thread-self/fd/{}", outputs[i].get()).c_str(), O_RDWR | O_CLOEXEC));
        options.descriptors[STDOUT_FILENO + i] = outputs[i].get();
        options.descriptors[kCollectedOutFd + i] = collected_[i].get();
    }
    try {
        process_.emplace(options);
    } catch (const Error& error) {
        if (error.status() == DOCA_ERROR_OPERATING_SYSTEM) throw;
        throw Error(error.status(), "{}; install {}", error.what(),
                    machine == kOwnMachine ? "softdpu again" : "qemu-user");
    }
    ready.write_end.reset();
    await_ready(ready.read_end.get());
}

void DeviceProcess::await_ready(int fd) {
    pollfd interest{fd, POLLIN, 0};
    char byte = 0;
    // A child that the program forks meanwhile keeps the pipe open, so the process is watched too.
    for (const RunClock::time_point deadline = RunClock::now() + ComchStream::kConnectTimeout;
         RunClock::now() < deadline && !await_end({});) {
        if (::poll(&interest, 1, 200) != 1) continue;
        if (::read(fd, &byte, 1) == 1) return;
        break;
    }
    if (!await_end(std::chrono::seconds(1))) kill();
    const std::string end = await_end(std::chrono::seconds(5)).value_or("hangs");
    throw Error(DOCA_ERROR_INITIALIZATION, "the device process {} as it started. {}", end, last_output(1));
}

DeviceProcess::~DeviceProcess() { process_->wait_for(std::chrono::seconds(5)); }

std::optional<std::string> DeviceProcess::await_end(std::chrono::milliseconds time) {
    const std::optional<int> status = process_->wait_for(time);
    return status ? std::optional(describe_end(*status)) : std::nullopt;
}

std::optional<std::string> DeviceProcess::await_exit() {
    siginfo_t info{};
    if (!process_->try_wait())
        TEMP_FAILURE_RETRY(::waitid(P_PID, process_->pid(), &info, WEXITED | WSTOPPED | WNOWAIT));
    if (info.si_code == CLD_STOPPED) process_->detach();
    const int status = process_->wait();
    return status != 0 && status != kUnknownWaitStatus ? std::optional(describe_end(status)) : std::nullopt;
}

}  // namespace softdpu::openmp
