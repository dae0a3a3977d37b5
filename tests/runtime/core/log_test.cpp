// SPDX-License-Identifier: Apache-2.0
// Back ends last as long as the process, so each test runs its body in a child and reads what that wrote.
#include <doca_log.h>
#include <doca_version.h>
#include <unistd.h>

#include <thread>

#include "support/doca.hpp"

DOCA_LOG_REGISTER(LOG::TEST);

namespace softdpu::test {

std::string output_of(const std::function<void(FILE*)>& body) {
    FILE* file = std::tmpfile();
    const pid_t child = ::fork();
    if (child == 0) {
        ::alarm(20);
        body(file);
        std::fflush(nullptr);
        ::_exit(0);
    }
    int status = -1;
    ::waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);
    std::string text(1 << 20, '\0');
    text.resize(::pread(fileno(file), text.data(), text.size(), 0));
    std::fclose(file);
    return text;
}

/// The messages alone, joined by spaces.
std::string messages_of(const std::function<void(FILE*)>& body) {
    std::istringstream lines(output_of(body));
    std::string messages;
    for (std::string line; std::getline(lines, line);) messages += line.substr(line.find("] ") + 1);
    return messages;
}

TEST(Log, WritesTheLevelThePlaceAndTheMessage) {
    const std::string text = output_of([](FILE* file) {
        doca_log_backend_create_with_fd(fileno(file), nullptr);
        DOCA_LOG_WARN("%d%% of %s", 5, "%n{}");
    });
    EXPECT_THAT(
        text, testing::MatchesRegex(R"(\[[0-9:]+\]\[[0-9]+\]\[DOCA\]\[WRN\]\[log_test.cpp:[0-9]+\].* 5% of %n\{\}.)"));
}

TEST(Log, SplitsTheStandardBackEndBySeverity) {
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
        const std::string text = messages_of([&](FILE* file) {
            ::dup2(fileno(file), stream);
            doca_log_backend_create_standard();
            DOCA_LOG_DBG("debug");
            DOCA_LOG_INFO("info");
            DOCA_LOG_ERR("error");
        });
        EXPECT_EQ(text, stream == STDOUT_FILENO ? " info" : " error");
    }
}

TEST(Log, AppliesLimitsAndKeepsStrictOnes) {
    const std::string text = messages_of([](FILE* file) {
        doca_log_backend* backend = nullptr;
        doca_log_backend_create_with_file(file, &backend);
        doca_log_level_set_global_lower_limit(DOCA_LOG_LEVEL_DEBUG);
        DOCA_LOG_DBG("a");
        doca_log_backend_set_level_upper_limit(backend, DOCA_LOG_LEVEL_WARNING);
        DOCA_LOG_ERR("too severe");
        doca_log_backend_set_level_lower_limit(backend, DOCA_LOG_LEVEL_INFO);
        doca_log_backend_set_level_lower_limit_strict(backend);
        doca_log_level_set_global_lower_limit(DOCA_LOG_LEVEL_TRACE);
        DOCA_LOG_DBG("too verbose");
        DOCA_LOG_INFO("b");
    });
    EXPECT_EQ(text, " a b");
    refused(doca_log_level_set_global_lower_limit(71), DOCA_ERROR_INVALID_VALUE, {"71"});
}

TEST(Log, KeepsTheTwoStreamsApart) {
    const std::string text = messages_of([](FILE* file) {
        doca_log_backend_create_with_file_sdk(file, nullptr);
        DOCA_LOG_ERR("the program's");
        doca_pe_create(nullptr);
    });
    EXPECT_EQ(text, " the argument 'pe' is null (DOCA_ERROR_INVALID_VALUE)");
}

TEST(Log, CutsALineToItsBuffer) {
    const std::string text = output_of([](FILE* file) {
        static char buffer[8];
        ::dup2(fileno(file), STDOUT_FILENO);
        doca_log_backend_create_with_buf(buffer, sizeof(buffer), [](char* line) { std::fputs(line, stdout); }, nullptr);
        DOCA_LOG_ERR("longer than the buffer");
    });
    EXPECT_EQ(text.size(), 7U);
}

TEST(Log, LimitsTheRateOfEachSiteAcrossThreads) {
    const std::string text = messages_of([](FILE* file) {
        doca_log_backend_create_with_file(file, nullptr);
        doca_log_set_bucket_time(1000);
        doca_log_set_quantity(3);
        const auto flood = [] {
            for (int i = 0; i < 100; ++i) DOCA_LOG_RATE_LIMIT_ERR("x");
        };
        std::thread other(flood);
        flood();
        other.join();
        DOCA_LOG_RATE_LIMIT_INFO("y");
    });
    EXPECT_EQ(text, " x x x y");
}

TEST(Errors, HaveNamesAndTheVersionIsThreeThree) {
    std::set<std::string> texts;
    for (int code = 0; code <= DOCA_ERROR_DEVICE_FATAL_ERROR; ++code) {
        texts.insert(doca_error_get_name(static_cast<doca_error_t>(code)));
        texts.insert(doca_error_get_descr(static_cast<doca_error_t>(code)));
    }
    EXPECT_EQ(texts.size(), 64U);
    EXPECT_STREQ(doca_error_get_name(DOCA_ERROR_AGAIN), "DOCA_ERROR_AGAIN");
    static_assert(DOCA_VERSION_MAJOR == 3 && DOCA_VERSION_MINOR == 3);
    EXPECT_STREQ(doca_version_runtime(), doca_version());
}

}  // namespace softdpu::test
