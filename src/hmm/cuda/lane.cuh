#pragma once

// A GPU thread as one more Highway target, with one lane, so that it compiles the same density
// formulas as the processors do.

#include <cmath>

#include "hmm/cuda/launch.cuh"

#define HWY_NAMESPACE gpu_lane
#define HWY_BEFORE_NAMESPACE() static_assert(true)
#define HWY_AFTER_NAMESPACE() static_assert(true)
#define HWY_INLINE MARKOVKIT_DEVICE
#define MARKOVKIT_UNROLL _Pragma("unroll")

namespace markovkit::kernels::gpu_lane {

using detail::infinity;
using std::size_t;

enum Full { full };
using Vector = double;
template <class>
using Mask = bool;

// clang-format off
HWY_INLINE double Zero(Full) { return 0; }
HWY_INLINE double Set(Full, double x) { return x; }
HWY_INLINE double Load(Full, const double* from) { return *from; }
HWY_INLINE void Store(double x, Full, double* to) { *to = x; }
HWY_INLINE double Neg(double x) { return -x; }
HWY_INLINE double Sqrt(double x) { return sqrt(x); }
HWY_INLINE double Log(Full, double x) { return log(x); }
HWY_INLINE double Add(double a, double b) { return a + b; }
HWY_INLINE double Sub(double a, double b) { return a - b; }
HWY_INLINE double Mul(double a, double b) { return a * b; }
HWY_INLINE double Div(double a, double b) { return a / b; }
HWY_INLINE double Max(double a, double b) { return fmax(a, b); }
HWY_INLINE double MulAdd(double a, double b, double c) { return fma(a, b, c); }
HWY_INLINE double NegMulAdd(double a, double b, double c) { return fma(-a, b, c); }
HWY_INLINE bool IsNaN(double x) { return isnan(x); }
HWY_INLINE bool Lt(double a, double b) { return a < b; }
HWY_INLINE bool Gt(double a, double b) { return a > b; }
HWY_INLINE double IfThenElse(bool mask, double yes, double no) { return mask ? yes : no; }
HWY_INLINE double IfThenElseZero(bool mask, double yes) { return mask ? yes : 0; }
HWY_INLINE double IfThenZeroElse(bool mask, double no) { return mask ? 0 : no; }
HWY_INLINE double finite_or_zero(double x) { return x > -infinity ? x : 0; }
// clang-format on

}  // namespace markovkit::kernels::gpu_lane

#include "kernels/formulas-inl.hpp"

#include "kernels/conditioner-inl.hpp"

namespace markovkit::detail::gpu {
namespace lane = kernels::gpu_lane;
}
