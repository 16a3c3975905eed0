// An operator's parameters. Those past `kCount` are placeholders.
#pragma once
#include "arch.cuh"

// Mirrors `Bindings` in `function.rs`.
template <int kCount, class A, class B, class C>
struct BindingsOf {
  const void* at[3];  // null for a value of the host's
  u32 row_step[3];
  u8 from_host[sizeof(A) + sizeof(B) + sizeof(C)];

  struct Values {
    A a;
    B b;
    C c;
  };

  DEVICE Values of_row(u64 row) const {
    return {get<A, 0, 0>(row), get<B, 1, sizeof(A)>(row), get<C, 2, sizeof(A) + sizeof(B)>(row)};
  }

  template <class T, int kAt, int kOffset>
  DEVICE T get(u64 row) const {
    T value = {};
    if constexpr (kAt < kCount) {
      copy_bytes(&value, from_host + kOffset, sizeof value);
      if (at[kAt]) value = static_cast<const T*>(at[kAt])[row * row_step[kAt]];
    }
    return value;
  }
};
