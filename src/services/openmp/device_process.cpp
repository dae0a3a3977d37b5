// SPDX-License-Identifier: Apache-2.0
#include "services/openmp/device_process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <random>

#include "runtime/base/process.hpp"
#include "runtime/base/text.hpp"
#include "services/openmp/stream.hpp"

namespace softdpu::openmp {
namespace {

/// As they were before libomp pinned any thread.
const cpu_set_t kFirstCpus = [] {
    cpu_set_t cpus{};
    ::sched_getaffinity(0, sizeof(cpus), &cpus);
    return cpus;
}();

std::filesystem::path own_folder() { return runtime_folder() / "openmp"; }

std::vector<std::string> command_for(uint64_t machine) {
    const std::string folder = own_folder();
    if (machine == kOwnMachine) return {folder + "/softdpu-omp-device"};
    if (machine != EM_AARCH64) {
        throw Failure(
            fmt::format("the device image is for ELF machine {}, which the DPU side cannot run; compile with "
                        "`softdpu cc --dpu-arch aarch64`{}",
                        machine, kOwnMachine == EM_X86_64 ? " or x86_64" : ""));
    }
    const std::string program = folder + "/aarch64/lib/softdpu/openmp/softdpu-omp-device";
    if (::access(program.c_str(), R_OK) != 0) {
        throw Failure(
            "the device image is for aarch64, and softdpu was built without that device; install "
            "g++-aarch64-linux-gnu and build softdpu again");
    }
    return {"qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", program};
}

std::vector<std::string> environment_for(uint64_t machine, const std::string& library_path) {
    std::string search = own_folder().string() + ":" + (library_path.empty() ? "" : library_path + ":") +
                         (own_folder() / "llvm-19/lib").string();
    // Each of qemu's and the device's loaders passes over the other's libraries.
    if (machine != kOwnMachine) search = (own_folder() / "aarch64").string();
    std::vector<std::string> variables{"SOFTDPU_SIDE=dpu"};
    for (char** entry = environ; *entry != nullptr; ++entry) {
        const std::string_view variable = *entry;
        const std::string_view name = variable.substr(0, variable.find('='));
        if (name == "LD_LIBRARY_PATH") {
            if (variable.size() > name.size() + 1) search.append(":").append(variable.substr(name.size() + 1));
        } else if (name != "SOFTDPU_SIDE" && name != "LD_PRELOAD" && !name.starts_with("__KMP_")) {
            variables.emplace_back(variable);
        }
    }
    variables.push_back("LD_LIBRARY_PATH=" + search);
    return variables;
}

/// A copy that the child's numbering cannot clash with.
FileDescriptor out_of_the_way(int fd) {
    const FileDescriptor original(fd);
    FileDescriptor copy(::fcntl(fd, F_DUPFD_CLOEXEC, kCollectedErrFd + 1));
    if (!copy) throw Failure("cannot start the device process: " + errno_text());
    return copy;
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
    std::vector<std::string> command = command_for(machine);
    command.insert(command.end(), {name, collect ? "collect" : "inherit"});
    const std::vector<std::string> environment = environment_for(machine, library_path);

    int ends[2] = {-1, -1};
    if (::pipe2(ends, O_CLOEXEC) != 0) throw Failure("cannot start the device process: " + errno_text());
    const FileDescriptor ready(ends[0]);
    FileDescriptor passed[] = {out_of_the_way(ends[1]), {}, {}};
    for (int i = 0; collect && i < 2; ++i) {
        passed[1 + i] = out_of_the_way(::memfd_create("softdpu-omp-output", MFD_CLOEXEC));
        ::fcntl(passed[1 + i].get(), F_SETFL, O_APPEND);
        // Opening it again gives a position of its own, for reading.
        collected_[i] = out_of_the_way(
            ::open(fmt::format("/proc/thread-self/fd/{}", passed[1 + i].get()).c_str(), O_RDWR | O_CLOEXEC));
    }

    posix_spawn_file_actions_t actions;
    ::posix_spawn_file_actions_init(&actions);
    ::posix_spawn_file_actions_adddup2(&actions, passed[0].get(), kReadyFd);
    for (int i = 0; collect && i < 2; ++i) {
        ::posix_spawn_file_actions_adddup2(&actions, passed[1 + i].get(), STDOUT_FILENO + i);
        ::posix_spawn_file_actions_adddup2(&actions, collected_[i].get(), kCollectedOutFd + i);
    }
    ::posix_spawn_file_actions_addclosefrom_np(&actions, collect ? kCollectedErrFd + 1 : kReadyFd + 1);
    // A child starts with the CPUs of the thread that makes it.
    cpu_set_t own_cpus{};
    const bool knows_cpus = ::sched_getaffinity(0, sizeof(own_cpus), &own_cpus) == 0;
    if (knows_cpus) ::sched_setaffinity(0, sizeof(kFirstCpus), &kFirstCpus);
    const int error = ::posix_spawnp(&pid_, command[0].c_str(), &actions, nullptr, as_argv(command).data(),
                                     as_argv(environment).data());
    if (knows_cpus) ::sched_setaffinity(0, sizeof(own_cpus), &own_cpus);
    ::posix_spawn_file_actions_destroy(&actions);
    if (error != 0) {
        const char* remedy = machine == kOwnMachine ? "; install softdpu again" : "; install qemu-user";
        throw Failure(fmt::format("cannot run {}: {}{}", quote(command[0]), errno_text(error),
                                  error == ENOENT || error == EACCES ? remedy : ""));
    }
    passed[0].reset();
    await_ready(ready.get());
}

void DeviceProcess::await_ready(int fd) {
    pollfd interest{fd, POLLIN, 0};
    char byte = 0;
    // A child that the program forks meanwhile keeps the pipe open, so the process is watched too.
    for (const link::Deadline deadline = link::in(Stream::kPatience);
         link::Deadline::clock::now() < deadline && !await_end({});) {
        if (::poll(&interest, 1, 200) != 1) continue;
        if (::read(fd, &byte, 1) == 1) return;
        break;
    }
    if (!await_end(std::chrono::seconds(1))) ::kill(pid_, SIGKILL);
    const std::string end = await_end(std::chrono::seconds(5)).value_or("hangs");
    throw Failure(fmt::format("the device process {} as it started. {}", end, last_output(1)));
}

DeviceProcess::~DeviceProcess() {
    if (!await_end(std::chrono::seconds(5))) kill();
}

void DeviceProcess::kill() {
    if (await_end({})) return;
    ::kill(pid_, SIGKILL);
    await_exit();
}

std::optional<std::string> DeviceProcess::await_end(std::chrono::milliseconds time) {
    for (const link::Deadline deadline = link::in(time); !end_; ::usleep(200)) {
        int status = 0;
        const pid_t found = ::waitpid(pid_, &status, WNOHANG);
        if (found == 0 && link::Deadline::clock::now() >= deadline) break;
        if (found == 0) continue;
        end_ = found < 0 ? "ended" : describe_end(status);  // A program may reap its children itself.
    }
    return end_;
}

std::optional<std::string> DeviceProcess::await_exit() {
    int status = 0;
    if (end_) return end_;
    const bool reaped = TEMP_FAILURE_RETRY(::waitpid(pid_, &status, WUNTRACED)) == pid_ && !WIFSTOPPED(status);
    end_ = reaped ? describe_end(status) : "ended";
    return reaped && status != 0 ? end_ : std::nullopt;
}

}  // namespace softdpu::openmp
