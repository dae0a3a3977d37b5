// SPDX-License-Identifier: Apache-2.0
// softdpu-omp-device NAME collect|inherit: runs one host program's regions, and ends with it. See DeviceProcess.
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "runtime/base/run_clock.hpp"
#include "runtime/base/thread.hpp"
#include "services/openmp/common/device_process.hpp"
#include "services/openmp/device/device.hpp"

// These override libomp's functions, which would answer for a host.
extern "C" {
int omp_is_initial_device() { return 0; }
int omp_get_device_num() { return 0; }
int omp_get_num_devices() { return 1; }
int omp_get_initial_device() { return 1; }
}

int main(int argc, char** argv) {
    using namespace softdpu::openmp;
    if (argc != 3) {
        std::fputs("softdpu-omp-device is started by the offload runtime, or by `softdpu omp-service`\n", stderr);
        return 2;
    }
    // The terminal sends these signals to the host too, which decides what they mean.
    std::signal(SIGINT, SIG_IGN);
    std::signal(SIGQUIT, SIG_IGN);
    std::setvbuf(stdout, nullptr, _IOLBF, 0);  // So that a crash loses no whole line.
    if (std::string_view(argv[2]) == "collect") ::prctl(PR_SET_PDEATHSIG, SIGKILL);  // End with the service.
    try {
        const std::string name = argv[1];
        ComchStream host(ComchStream::Role::kServer, queue_name(name, 0));
        if (!softdpu::write_all(kReadyFd, "!")) return 1;
        ::close(kReadyFd);
        serve_queue(host, name, 0, std::string_view(argv[2]) == "collect");
        // A kernel may still be running, so no destructor is safe. Flush as exit does, unless a lock blocks that.
        softdpu::start_thread("softdpu-end", [] {
            using softdpu::RunClock;
            for (const auto end = RunClock::now() + std::chrono::seconds(2); RunClock::now() < end;) ::usleep(100000);
            std::_Exit(1);
        }).detach();
        ::fcloseall();
        std::_Exit(0);
    } catch (const std::exception& error) {
        std::fprintf(stderr, "softdpu openmp device: %s\n", error.what());
        return 1;
    }
}
