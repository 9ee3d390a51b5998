#pragma once

// Chooses the instruction sets that kernels are compiled for. It comes before any Highway header.

// The bit after HWY_NEON is NEON without AES, as on a Raspberry Pi. Highway 1.0.3 has no name for
// it.
#define HWY_DISABLED_TARGETS \
  (~(HWY_AVX3 | HWY_AVX2 | HWY_NEON | (HWY_NEON << 1) | HWY_EMU128 | HWY_SCALAR))

/// Defines `accessor()`, which returns the file's `table` for the best target of this processor.
#define MARKOVKIT_EXPORT_KERNELS(Table, accessor)     \
  namespace markovkit::kernels {                      \
  HWY_EXPORT(accessor##_table);                       \
  const Table& accessor() {                           \
    return *HWY_DYNAMIC_DISPATCH(accessor##_table)(); \
  }                                                   \
  }

/// Unrolls a loop over a few vectors, so that an array of them stays in registers.
#define MARKOVKIT_UNROLL _Pragma("GCC unroll 16")
