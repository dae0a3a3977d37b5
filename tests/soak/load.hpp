// SPDX-License-Identifier: Apache-2.0
// The processes of scripts/soak.py. Each repeats its work for ever, and outlives its peers.
#pragma once

#include <string>

#include "support/doca.hpp"

namespace softdpu::test {

/// Reads each host's stripe by DMA, encodes it, and writes the parity back.
[[noreturn]] void serve_stripes(const std::string& service);
[[noreturn]] void ask_for_stripes(const std::string& service);
/// Lends memory to one RDMA client after another, and checks what each writes.
[[noreturn]] void serve_rdma(uint16_t port);
[[noreturn]] void ask_by_rdma(uint16_t port);
[[noreturn]] void use_urom();
[[noreturn]] void churn_flow();

/// Ends the process unless the bytes were right, and otherwise tells the script now and then.
void note_round(bool right);

/// Unwinds to `main`, so that everything is cleaned up.
struct Departure {};
/// Forks, execs or exits, if a letter on stdin says so. scripts/soak.py names the letters.
void obey_orders();
/// Obeys orders meanwhile, with work in flight.
void progress_gently(const Bench& bench, const std::function<bool()>& done);

}  // namespace softdpu::test
