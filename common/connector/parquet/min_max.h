// The least and greatest of many integers, with the widest vectors that the processor has.
#pragma once

#include <span>
#include <utility>

namespace sluice::parquet_io {

// Of at least one int32_t or int64_t.
template <typename T>
std::pair<T, T> LeastAndGreatest(std::span<const T> values);

}  // namespace sluice::parquet_io
