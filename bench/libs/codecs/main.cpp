// SPDX-License-Identifier: Apache-2.0
#include <CLI/CLI.hpp>

#include "libs/codecs/arena.hpp"

int main(int argc, char** argv) try {
    using namespace softdpu::bench;
    CodecOptions options;
    CLI::App app("SHA, AES-GCM and Compress tasks and Flow's ESP, beside the fastest libraries for the same work");
    app.add_option("task", options.filter, "Only the tables whose titles contain this");
    app.add_option("--sizes", options.sizes, "The bytes of a message")
        ->check(CLI::Range(1, 1'000'000'000))
        ->delimiter(',');
    app.add_option("--rounds", options.rounds, "The rounds of which the median counts")->check(CLI::Range(1, 1001));
    CLI11_PARSE(app, argc, argv);

    ::setenv("SOFTDPU_PROFILE", "unlimited", 0);
    const Arena arena(options);
    fmt::print("{}\nGB/s of plain bytes, with deflate's compression in brackets. The ratio is to the fastest peer.\n",
               cpu_name());
    race_sha(arena);
    race_aes_gcm(arena);
    race_compress(arena);
    race_esp(arena.device, options);
    return 0;
} catch (const std::exception& error) {
    fmt::print(stderr, "softdpu_bench_codecs: {}\n", error.what());
    return 1;
}
