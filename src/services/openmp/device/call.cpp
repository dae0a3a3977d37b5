// SPDX-License-Identifier: Apache-2.0
#include "services/openmp/device/device.hpp"

/// `count` must be even, and at least the number of argument registers.
extern "C" void softdpu_call_with_words(uint64_t function, const uint64_t* words, uint64_t count);

// C cannot make a call whose number of arguments is known only at run time.
asm(".text\n.type softdpu_call_with_words, %function\nsoftdpu_call_with_words:\n.cfi_startproc\n"
#if defined(__x86_64__)
    R"(
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    mov %rdi, %r11
    mov %rsi, %r10
1:  cmp $6, %rdx
    jbe 2f
    pushq -8(%r10,%rdx,8)
    dec %rdx
    jmp 1b
2:  mov (%r10), %rdi
    mov 8(%r10), %rsi
    mov 16(%r10), %rdx
    mov 24(%r10), %rcx
    mov 32(%r10), %r8
    mov 40(%r10), %r9
    call *%r11
    leave
    ret
)"
#elif defined(__aarch64__)
    R"(
    stp x29, x30, [sp, -16]!
    .cfi_def_cfa_offset 16
    .cfi_offset x29, -16
    .cfi_offset x30, -8
    mov x29, sp
    .cfi_def_cfa_register x29
    mov x16, x0
    mov x9, x1
1:  cmp x2, 8
    b.ls 2f
    sub x2, x2, 2
    add x10, x9, x2, lsl 3
    ldp x11, x12, [x10]
    stp x11, x12, [sp, -16]!
    b 1b
2:  ldp x0, x1, [x9]
    ldp x2, x3, [x9, 16]
    ldp x4, x5, [x9, 32]
    ldp x6, x7, [x9, 48]
    blr x16
    mov sp, x29
    ldp x29, x30, [sp], 16
    ret
)"
#endif
    ".cfi_endproc\n");

void softdpu::openmp::call_with_words(uint64_t function, std::vector<uint64_t>& words) {
    words.resize(std::max<size_t>(8, words.size() + words.size() % 2));
    softdpu_call_with_words(function, words.data(), words.size());
}
