// SPDX-License-Identifier: Apache-2.0
// SHA and AES-GCM have faster code than OpenSSL's, which must not get around OpenSSL's configuration.
#include <openssl/core_dispatch.h>
#include <openssl/evp.h>
#include <openssl/provider.h>

#include <list>

#include "libs/codecs/codec_bench.hpp"

namespace softdpu::test {
namespace {

/// Gives this thread an OpenSSL configuration of its own, with no provider loaded yet.
class OpensslPolicy : public testing::Test {
protected:
    ~OpensslPolicy() override {
        OSSL_LIB_CTX_set0_default(outer_);
        for (OSSL_PROVIDER* provider : providers_) OSSL_PROVIDER_unload(provider);
        OSSL_LIB_CTX_free(library_);
    }

    void load(const char* name) { ASSERT_NE(providers_.emplace_back(OSSL_PROVIDER_load(library_, name)), nullptr); }

    static void expect_no_cryptography(doca_error_t key_status) {
        CodecBench bench;
        doca_aes_gcm_key* key = nullptr;
        for (const auto type : {DOCA_AES_GCM_KEY_128, DOCA_AES_GCM_KEY_256})
            refused(doca_aes_gcm_key_create(bench.aes, Bytes(32).data(), type, &key), key_status, {"OpenSSL"});

        std::vector<doca_task*> tasks;
        for (uint8_t i = 0; i < 16; ++i) {
            tasks.push_back(bench.hash(DOCA_SHA_ALGORITHM_SHA256, bench.source({i}), bench.destination(32)));
            ok(doca_task_submit(tasks.back()));
        }
        bench.drain();
        for (doca_task* task : tasks) EXPECT_EQ(doca_task_get_status(task), DOCA_ERROR_DRIVER);
        EXPECT_THAT(take_log(), testing::Each(testing::HasSubstr("OpenSSL")));
    }

private:
    OSSL_LIB_CTX* library_ = OSSL_LIB_CTX_new();
    OSSL_LIB_CTX* outer_ = OSSL_LIB_CTX_set0_default(library_);
    std::vector<OSSL_PROVIDER*> providers_;
};

void* refuse_context(void* /*provider*/) { return nullptr; }

/// The default provider's digests or ciphers, none of which can begin any work.
class RefusingAlgorithms {
public:
    explicit RefusingAlgorithms(int operation) {
        static_assert(OSSL_FUNC_DIGEST_NEWCTX == OSSL_FUNC_CIPHER_NEWCTX);
        OSSL_LIB_CTX* library = OSSL_LIB_CTX_new();
        OSSL_PROVIDER* model = OSSL_PROVIDER_load(library, "default");
        int uncacheable = 0;
        for (const OSSL_ALGORITHM* algorithm = OSSL_PROVIDER_query_operation(model, operation, &uncacheable);
             algorithm->algorithm_names != nullptr; ++algorithm) {
            // OpenSSL takes the first entry for a function.
            auto& functions = functions_.emplace_back();
            functions.push_back({OSSL_FUNC_DIGEST_NEWCTX, reinterpret_cast<void (*)()>(refuse_context)});
            for (const OSSL_DISPATCH* entry = algorithm->implementation; functions.back().function_id != 0; ++entry)
                functions.push_back(*entry);
            algorithms_.push_back({algorithm->algorithm_names, "fips=yes", functions.data(), nullptr});
        }
        algorithms_.emplace_back();
        OSSL_PROVIDER_unload(model);  // Its names and functions are part of libcrypto, and so stay.
        OSSL_LIB_CTX_free(library);
    }
    const OSSL_ALGORITHM* list() const { return algorithms_.data(); }

private:
    std::list<std::vector<OSSL_DISPATCH>> functions_;
    std::vector<OSSL_ALGORITHM> algorithms_;
};

const OSSL_ALGORITHM* query_refusing_module(void* /*provider*/, int operation, int* uncacheable) {
    static const RefusingAlgorithms kDigests(OSSL_OP_DIGEST);
    static const RefusingAlgorithms kCiphers(OSSL_OP_CIPHER);
    *uncacheable = 0;
    if (operation == OSSL_OP_DIGEST) return kDigests.list();
    return operation == OSSL_OP_CIPHER ? kCiphers.list() : nullptr;
}

/// Stands in for a FIPS module that has failed its self-test, so that a task's failure shows that it went there.
int open_refusing_module(const OSSL_CORE_HANDLE* /*core*/, const OSSL_DISPATCH* /*offered*/,
                         const OSSL_DISPATCH** functions, void** /*provider*/) {
    static const OSSL_DISPATCH kFunctions[] = {
        {OSSL_FUNC_PROVIDER_QUERY_OPERATION, reinterpret_cast<void (*)()>(query_refusing_module)}, {}};
    *functions = kFunctions;
    return 1;
}

TEST_F(OpensslPolicy, AnAlgorithmThatNoLoadedProviderHasFails) {
    load("base");
    expect_no_cryptography(DOCA_ERROR_NOT_SUPPORTED);
}

TEST_F(OpensslPolicy, FipsModeWithoutItsModuleAllowsNothing) {
    load("default");
    ASSERT_EQ(EVP_default_properties_enable_fips(nullptr, 1), 1);
    expect_no_cryptography(DOCA_ERROR_NOT_SUPPORTED);
}

TEST_F(OpensslPolicy, InFipsModeAllWorkGoesToTheModule) {
    ASSERT_EQ(OSSL_PROVIDER_add_builtin(nullptr, "refusing", open_refusing_module), 1);
    load("default");
    load("refusing");
    ASSERT_EQ(EVP_default_properties_enable_fips(nullptr, 1), 1);
    expect_no_cryptography(DOCA_ERROR_DRIVER);
}

}  // namespace
}  // namespace softdpu::test
