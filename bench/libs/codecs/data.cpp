// SPDX-License-Identifier: Apache-2.0
#include "libs/codecs/data.hpp"

#include <dlfcn.h>
#include <openssl/crypto.h>

#include <algorithm>
#include <fstream>
#include <random>
#include <stdexcept>

namespace softdpu::bench {
namespace {

/// Words of a small vocabulary, the first ones the most often, which deflate shrinks about as it does English.
void write_prose(std::span<uint8_t> to) {
    std::mt19937 random(1);
    std::vector<std::string> words(2000);
    for (std::string& word : words) {
        for (size_t count = 2 + random() % 8; count > 0; --count) word += static_cast<char>('a' + random() % 26);
        word += ' ';
    }
    for (size_t at = 0; at < to.size();) {
        const size_t among = 1 + random() % (1 + random() % words.size());
        const std::string& word = words[random() % among];
        for (size_t i = 0; i < word.size() && at < to.size(); ++i) to[at++] = word[i];
    }
}

/// Machine code and tables: the system's libcrypto, over and over.
void write_binary(std::span<uint8_t> to) {
    Dl_info library{};
    ::dladdr(OpenSSL_version(OPENSSL_VERSION), &library);
    while (!to.empty()) {
        std::ifstream file(library.dli_fname, std::ios::binary);
        file.read(reinterpret_cast<char*>(to.data()), static_cast<std::streamsize>(to.size()));
        if (file.gcount() == 0) throw std::runtime_error("cannot read libcrypto");
        to = to.subspan(file.gcount());
    }
}

void write_random(std::span<uint8_t> to) { std::ranges::generate(to, std::mt19937(1)); }
void write_zeros(std::span<uint8_t> to) { std::ranges::fill(to, 0); }

}  // namespace

const DataKind kDataKinds[] = {
    {"text", write_prose}, {"binary", write_binary}, {"random", write_random}, {"zeros", write_zeros}};

}  // namespace softdpu::bench
