// SPDX-License-Identifier: Apache-2.0
#include "services/orchestrator/flow/id_table.hpp"

#include <doca_dev.h>

#include <random>

#include "services/orchestrator/flow/checks.hpp"

namespace softdpu::flow_server {
namespace {

template <class Map>
auto& find_record(Map& records, uint64_t id, const char* what) {
    const auto found = records.find(id);
    if (found != records.end()) return found->second;
    throw Error(DOCA_ERROR_NOT_FOUND, "there is no {} with the id {}; it is gone, or never was", what, id);
}

}  // namespace

// Ids stay below 2^53, so that a client may keep them in doubles.
IdTable::IdTable() : last_id_((uint64_t{std::random_device()()} + 1) << 20) {}

PortRecord& IdTable::port(uint64_t id) { return find_record(ports, id, "port"); }
PipeRecord& IdTable::pipe(uint64_t id) { return find_record(pipes, id, "pipe"); }
EntryRecord& IdTable::entry(uint64_t id) { return find_record(entries_, id, "entry"); }

uint64_t IdTable::owner_of(uint64_t id) {
    return port(id).representor != nullptr ? id_of(doca_flow_port_switch_get(port(id).port)) : id;
}

uint64_t IdTable::id_of(const doca_flow_port* port) const {
    for (const auto& [id, record] : ports) {
        if (record.port == port) return id;
    }
    throw Error(DOCA_ERROR_BAD_STATE, "");  // The library has logged why there is no such port.
}

EntryRecord& IdTable::entry_in(uint64_t pipe_id, uint64_t id) {
    pipe(pipe_id);
    EntryRecord& record = entry(id);
    if (record.pipe_id != pipe_id) throw_invalid("the entry {} is in another pipe", id);
    return record;
}

void IdTable::add_entry(uint64_t id, EntryRecord record) {
    pipe(record.pipe_id).entries.insert(id);
    entries_.emplace(id, std::move(record));
}

void IdTable::erase_entry(uint64_t id) {
    pipe(entry(id).pipe_id).entries.erase(id);
    entries_.erase(id);
}

void IdTable::erase_pipe(uint64_t id) {
    for (const uint64_t each : pipe(id).entries) entries_.erase(each);
    pipes.erase(id);
}

void IdTable::erase_pipes_of(uint64_t port_id) {
    for (auto next = pipes.begin(); next != pipes.end();) {
        const auto& [id, record] = *next++;
        if (record.port_id == port_id) erase_pipe(id);
    }
}

void IdTable::erase_port(uint64_t id) {
    erase_pipes_of(id);
    if (port(id).representor != nullptr) std::ignore = doca_dev_rep_close(port(id).representor);
    std::ignore = doca_dev_close(port(id).device);
    ports.erase(id);
    ++erased_ports;
}

}  // namespace softdpu::flow_server
