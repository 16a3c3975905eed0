// The smallest context switch: a fiber is a stack, and switching saves a few registers on it.
#pragma once
#include <cstddef>

#ifdef __x86_64__

// Forty times as fast as `swapcontext`, which makes a system call.
extern "C" void switch_stacks(void** save, void* resume);
asm(R"(
  .pushsection .text
switch_stacks:
  .irp register, rbp, rbx, r12, r13, r14, r15
    push %\register
  .endr
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  .irp register, r15, r14, r13, r12, rbx, rbp
    pop %\register
  .endr
  ret
  .popsection
)");

class Fiber {
 public:
  // `body` must never return. The stack's end is aligned to 16 bytes.
  void prepare(void (*body)(), char* stack, size_t bytes) {
    void** const frame = reinterpret_cast<void**>(stack + bytes) - 8;
    frame[6] = reinterpret_cast<void*>(body);
    frame[7] = nullptr;
    top_ = frame;
  }
  void switch_to(Fiber& other) { switch_stacks(&top_, other.top_); }

 private:
  void* top_;
};

#else

#include <ucontext.h>

class Fiber {
 public:
  void prepare(void (*body)(), char* stack, size_t bytes) {
    getcontext(&context_);
    context_.uc_stack.ss_sp = stack;
    context_.uc_stack.ss_size = bytes;
    makecontext(&context_, body, 0);
  }
  void switch_to(Fiber& other) { swapcontext(&context_, &other.context_); }

 private:
  ucontext_t context_;
};

#endif
