// SPDX-License-Identifier: Apache-2.0
// A host of the test plugin. It prints how pairing went, starts a worker, and then does what each argument says:
//
//     ask:COMMAND     Prints the command's status and answer. A command is a letter of test_plugin.h and its text.
//     submit:COMMAND  Does not wait.
//     refuse:COUNT    Expects AGAIN from that many submissions, and counts one more refusal by itself.
//     finish          Waits for the submitted commands, and prints their statuses.
//     pause           Prints "paused", and makes progress until a line comes in.
//     restart         Stops the worker, and starts it again.
#include <poll.h>
#include <softdpu/urom.h>

#include <iostream>

#include "libs/urom/host.hpp"

using namespace softdpu::test;

namespace {

void refuse(const Host& host, doca_urom_worker* worker, int count) {
    Answer unused;
    doca_urom_worker_cmd_task* task = host.prepare(worker, TEST_ECHO, {}, unused);
    while (count-- > 0) {
        if (doca_task_submit(doca_urom_worker_cmd_task_as_task(task)) != DOCA_ERROR_AGAIN)
            throw std::runtime_error("a submission was not refused");
    }
    ok(doca_urom_worker_cmd_task_release(task));
    ok(softdpu_urom_worker_count_refusal(worker));
}

void wait_for_a_line(const Host& host) {
    std::cout << "paused\n";
    pollfd input{STDIN_FILENO, POLLIN, 0};
    host.progress_until([&] { return ::poll(&input, 1, 1) != 0; });
    std::cin.get();
}

void run(Host& host, std::span<char*> steps) {
    doca_urom_worker* worker = host.running_worker();
    std::vector<const Answer*> submitted;
    for (const std::string_view step : steps) {
        const std::string verb(step.substr(0, step.find(':')));
        const std::string rest(step.substr(std::min(verb.size() + 1, step.size())));
        if (verb == "ask") {
            const Answer answer = host.ask(worker, rest.at(0), rest.substr(1));
            std::cout << doca_error_get_name(answer.status) << ' ' << answer.text << '\n';
        } else if (verb == "submit") {
            submitted.push_back(&host.submit(worker, rest.at(0), rest.substr(1)));
        } else if (verb == "refuse") {
            refuse(host, worker, std::stoi(rest));
        } else if (verb == "finish") {
            host.progress_until([&] { return std::ranges::all_of(submitted, &Answer::done); });
            for (const Answer* answer : std::exchange(submitted, {}))
                std::cout << doca_error_get_name(answer->status) << '\n';
        } else if (verb == "pause") {
            wait_for_a_line(host);
        } else if (verb == "restart") {
            host.stop(context_of(worker));
            host.start(context_of(worker));
        } else {
            throw std::runtime_error("there is no step " + verb);
        }
    }
}

}  // namespace

int main(int argc, char** argv) try {
    Host host;
    const doca_error_t status = doca_ctx_start(context_of(host.service));
    std::cout << std::unitbuf << doca_error_get_name(status) << '\n';
    if (status != DOCA_SUCCESS) return 0;
    host.find_plugin();
    run(host, {argv + 1, argv + argc});
    return 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
