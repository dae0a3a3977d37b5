// SPDX-License-Identifier: Apache-2.0
// A host for the tests of the daemon as a program. It prints how pairing went. If well, it prints its worker's process
// id, leaves one command in the plugin's hands, and prints how that ends.
#include <iostream>

#include "libs/urom/host.hpp"

using namespace softdpu::test;

int main() try {
    Host host;
    const doca_error_t status = doca_ctx_start(context_of(host.service));
    std::cout << doca_error_get_name(status) << '\n' << std::unitbuf;
    if (status != DOCA_SUCCESS) return 0;
    ok(doca_ctx_stop(context_of(host.service)));
    host.pair();
    doca_urom_worker* worker = host.running_worker(3);
    const Answer& held = host.submit(worker, TEST_HOLD);
    host.ask(worker, TEST_FAIL);
    std::cout << host.pid_of(worker) << '\n';
    host.progress_until([&] { return ::usleep(1000), held.done(); });
    std::cout << doca_error_get_name(held.status) << '\n';
    return 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
