// SPDX-License-Identifier: Apache-2.0
// The Comch calls that need a DPA or a GPU. All return NOT_SUPPORTED.
#include <doca_comch_consumer.h>
#include <doca_comch_msgq.h>
#include <doca_comch_producer.h>

#include "runtime/base/api.hpp"

using namespace softdpu;

namespace {

Status no_dpa() { return unsupported("Comch on a DPA"); }
Status no_gpu() { return unsupported("Comch on a GPU"); }

}  // namespace

doca_error_t doca_comch_producer_dpa_completion_attach(doca_comch_producer* producer, doca_dpa_completion* completion) {
    return api(NON_NULL(producer, completion), no_dpa);
}

doca_error_t doca_comch_producer_set_dev_max_num_send(doca_comch_producer* producer, uint32_t /*count*/) {
    return api(NON_NULL(producer), no_dpa);
}

doca_error_t doca_comch_producer_get_dpa_handle(doca_comch_producer* producer, doca_dpa_dev_comch_producer_t* handle) {
    return api(NON_NULL(producer, handle), no_dpa);
}

doca_error_t doca_comch_producer_get_gpu_handle(doca_comch_producer* producer, doca_comch_gpu_producer** handle) {
    return api(NON_NULL(producer, handle), no_gpu);
}

doca_error_t doca_comch_consumer_set_completion(doca_comch_consumer* consumer,
                                                doca_comch_consumer_completion* completion, uint32_t /*user_data*/) {
    return api(NON_NULL(consumer, completion), no_dpa);
}

doca_error_t doca_comch_consumer_set_dev_max_num_recv(doca_comch_consumer* consumer, uint32_t /*count*/) {
    return api(NON_NULL(consumer), no_dpa);
}

doca_error_t doca_comch_consumer_get_dpa_handle(doca_comch_consumer* consumer, doca_dpa_dev_comch_consumer_t* handle) {
    return api(NON_NULL(consumer, handle), no_dpa);
}

doca_error_t doca_comch_consumer_completion_create(doca_comch_consumer_completion** completion) {
    return api(NON_NULL(completion), no_dpa);
}

doca_error_t doca_comch_consumer_completion_start(doca_comch_consumer_completion* completion) {
    return api(NON_NULL(completion), no_dpa);
}

doca_error_t doca_comch_consumer_completion_stop(doca_comch_consumer_completion* completion) {
    return api(NON_NULL(completion), no_dpa);
}

doca_error_t doca_comch_consumer_completion_destroy(doca_comch_consumer_completion* completion) {
    return api(NON_NULL(completion), no_dpa);
}

doca_error_t doca_comch_consumer_completion_set_dpa_thread(doca_comch_consumer_completion* completion,
                                                           doca_dpa_thread* thread) {
    return api(NON_NULL(completion, thread), no_dpa);
}

doca_error_t doca_comch_consumer_completion_set_imm_data_len(doca_comch_consumer_completion* completion,
                                                             uint32_t /*length*/) {
    return api(NON_NULL(completion), no_dpa);
}

doca_error_t doca_comch_consumer_completion_set_max_num_consumers(doca_comch_consumer_completion* completion,
                                                                  uint32_t /*count*/) {
    return api(NON_NULL(completion), no_dpa);
}

doca_error_t doca_comch_consumer_completion_set_max_num_recv(doca_comch_consumer_completion* completion,
                                                             uint32_t /*count*/) {
    return api(NON_NULL(completion), no_dpa);
}

doca_error_t doca_comch_consumer_completion_get_dpa_handle(doca_comch_consumer_completion* completion,
                                                           doca_dpa_dev_comch_consumer_completion_t* handle) {
    return api(NON_NULL(completion, handle), no_dpa);
}

doca_error_t doca_comch_consumer_completion_get_imm_data_len(const doca_comch_consumer_completion* completion,
                                                             uint32_t* length) {
    return api(NON_NULL(completion, length), no_dpa);
}

doca_error_t doca_comch_consumer_completion_get_max_num_consumers(const doca_comch_consumer_completion* completion,
                                                                  uint32_t* count) {
    return api(NON_NULL(completion, count), no_dpa);
}

doca_error_t doca_comch_consumer_completion_get_max_num_recv(const doca_comch_consumer_completion* completion,
                                                             uint32_t* count) {
    return api(NON_NULL(completion, count), no_dpa);
}

doca_error_t doca_comch_consumer_get_gpu_handle(doca_comch_consumer* consumer, doca_comch_gpu_consumer** handle) {
    return api(NON_NULL(consumer, handle), no_gpu);
}

doca_error_t doca_comch_msgq_create(doca_dev* dev, doca_comch_msgq** msgq) { return api(NON_NULL(dev, msgq), no_dpa); }

doca_error_t doca_comch_msgq_start(doca_comch_msgq* msgq) { return api(NON_NULL(msgq), no_dpa); }

doca_error_t doca_comch_msgq_stop(doca_comch_msgq* msgq) { return api(NON_NULL(msgq), no_dpa); }

doca_error_t doca_comch_msgq_destroy(doca_comch_msgq* msgq) { return api(NON_NULL(msgq), no_dpa); }

doca_error_t doca_comch_msgq_set_dpa_producer(doca_comch_msgq* msgq, doca_dpa* /*dpa*/) {
    return api(NON_NULL(msgq), no_dpa);
}

doca_error_t doca_comch_msgq_set_max_num_producers(doca_comch_msgq* msgq, uint32_t /*count*/) {
    return api(NON_NULL(msgq), no_dpa);
}

doca_error_t doca_comch_msgq_producer_create(doca_comch_msgq* msgq, doca_comch_producer** producer) {
    return api(NON_NULL(msgq, producer), no_dpa);
}

doca_error_t doca_comch_msgq_set_dpa_consumer(doca_comch_msgq* msgq, doca_dpa* /*dpa*/) {
    return api(NON_NULL(msgq), no_dpa);
}

doca_error_t doca_comch_msgq_set_max_num_consumers(doca_comch_msgq* msgq, uint32_t /*count*/) {
    return api(NON_NULL(msgq), no_dpa);
}

doca_error_t doca_comch_msgq_consumer_create(doca_comch_msgq* msgq, doca_comch_consumer** consumer) {
    return api(NON_NULL(msgq, consumer), no_dpa);
}
