#include "common/connector/parquet/min_max.h"

#include <cstdint>

#include "common/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "common/connector/parquet/min_max.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace sluice::parquet_io::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <typename T>
std::pair<T, T> FindExtremes(std::span<const T> values) {
  const hn::ScalableTag<T> tag;
  auto least = hn::Set(tag, values[0]);
  auto greatest = least;
  size_t i = 0;
  for (; i + hn::Lanes(tag) <= values.size(); i += hn::Lanes(tag)) {
    const auto next = hn::LoadU(tag, &values[i]);
    least = hn::Min(least, next);
    greatest = hn::Max(greatest, next);
  }
  const auto rest = hn::LoadNOr(least, tag, values.data() + i, values.size() - i);
  return {hn::ReduceMin(tag, hn::Min(least, rest)), hn::ReduceMax(tag, hn::Max(greatest, rest))};
}

}  // namespace
}  // namespace sluice::parquet_io::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sluice::parquet_io {

template <typename T>
std::pair<T, T> LeastAndGreatest(std::span<const T> values) {
  HWY_EXPORT_T(Extremes, FindExtremes<T>);
  return HWY_DYNAMIC_DISPATCH_T(Extremes)(values);
}

template std::pair<int32_t, int32_t> LeastAndGreatest(std::span<const int32_t>);
template std::pair<int64_t, int64_t> LeastAndGreatest(std::span<const int64_t>);

}  // namespace sluice::parquet_io
#endif
