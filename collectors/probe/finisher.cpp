// A thread comes here only from a sampler's stop. wire/ring/finisher.hpp has its frame.
#if defined(__x86_64__)
asm(R"(
    .pushsection .text
    .globl waitline_finish_transfer
    .type waitline_finish_transfer, @function
waitline_finish_transfer:
    .cfi_startproc
    .cfi_def_cfa_offset 1248
    .cfi_offset %rip, -1216
    syscall
    test %rax, %rax
    jns 1f
    xor %eax, %eax
1:  add (%rsp), %rax
    mov 8(%rsp), %rdi
    mov 16(%rsp), %rsi
    mov 24(%rsp), %rdx
    mov 32(%rsp), %rcx
    lea 1248(%rsp), %rsp
    .cfi_def_cfa_offset 0
    .cfi_register %rip, %rcx
    jmp *%rcx
    .cfi_endproc
    .size waitline_finish_transfer, . - waitline_finish_transfer
    .popsection
)");
#endif
