#include "common/data/compare.h"

#include <algorithm>

#include "common/data/text_words.h"

namespace sluice {
namespace {

template <typename T>
int Compare(const T& left, const T& right) {
  if constexpr (std::is_floating_point_v<T>) {
    return Compare(OrderedBits(left), OrderedBits(right));
  } else {
    return left == right ? 0 : left < right ? -1 : 1;
  }
}

int CompareLists(const Column& left_elements, ListEntry left, const Column& right_elements, ListEntry right) {
  for (uint32_t i = 0; i < std::min(left.size, right.size); ++i) {
    if (const int order = CompareValues(left_elements, left.offset + i, right_elements, right.offset + i)) return order;
  }
  return Compare(left.size, right.size);
}

int ComparePresent(const Column& left, size_t left_row, const Column& right, size_t right_row) {
  if (left.type.is(TypeKind::kStruct)) {
    for (size_t i = 0; i < left.children.size(); ++i) {
      if (const int order = CompareValues(left.children[i], left_row, right.children[i], right_row)) return order;
    }
    return 0;
  }
  if (left.type.is(TypeKind::kInterval)) {
    return Compare(TotalMicroseconds(left.data<Interval>()[left_row]),
                   TotalMicroseconds(right.data<Interval>()[right_row]));
  }
  return VisitStorage(left.type.storage(), [&]<typename T>(T) {
    if constexpr (std::is_same_v<T, ListEntry>) {
      return CompareLists(left.children[0], left.data<T>()[left_row], right.children[0], right.data<T>()[right_row]);
    } else {
      return Compare(left.data<T>()[left_row], right.data<T>()[right_row]);
    }
  });
}

bool Equal(int64_t left, int64_t right) { return left == right; }
bool Equal(const Text& left, const Text& right) {
  return left.is_inline() ? SameAsInlineText(left, right) : SameText(left, right);
}

// The right rows lie anywhere in a large table. Each is asked for ahead, and the bytes of a long text after that.
template <typename T>
void ClearUnlessEqual(const Column& left, Rows left_rows, const Column& right, Rows right_rows, uint8_t* same) {
  constexpr size_t kAheadRows = 16;
  const T* left_values = left.data<T>();
  const T* right_values = right.data<T>();
  const uint8_t* left_valid = left.valid();
  const uint8_t* right_valid = right.valid();
  const size_t count = left_rows.size();
  for (size_t i = 0; i < count; ++i) {
    if (i + 2 * kAheadRows < count) {
      __builtin_prefetch(&right_values[right_rows[i + 2 * kAheadRows]]);
      if constexpr (std::is_same_v<T, Text>) __builtin_prefetch(right_values[right_rows[i + kAheadRows]].data());
    }
    const bool is_null = left_valid != nullptr && left_valid[left_rows[i]] == 0;
    same[i] &= is_null == (right_valid != nullptr && right_valid[right_rows[i]] == 0) &&
               (is_null || Equal(left_values[left_rows[i]], right_values[right_rows[i]]));
  }
}

}  // namespace

int CompareValues(const Column& left, size_t left_row, const Column& right, size_t right_row) {
  const bool left_null = left.IsNull(left_row);
  const bool right_null = right.IsNull(right_row);
  if (left_null || right_null) return Compare(left_null, right_null);
  return ComparePresent(left, left_row, right, right_row);
}

int CompareRows(std::span<const Column> left, size_t left_row, std::span<const Column> right, size_t right_row,
                std::span<const Direction> directions) {
  for (size_t i = 0; i < directions.size(); ++i) {
    if (const int order = CompareValues(left[i], left_row, right[i], right_row)) {
      const bool by_null = left[i].IsNull(left_row) || right[i].IsNull(right_row);
      return (by_null ? directions[i].nulls_first : directions[i].descending) ? -order : order;
    }
  }
  return 0;
}

void ClearUnlessSame(const Column& left, Rows left_rows, const Column& right, Rows right_rows, uint8_t* same) {
  switch (left.type.storage()) {
    case Storage::kInt32:
      return ClearUnlessEqual<int32_t>(left, left_rows, right, right_rows, same);
    case Storage::kInt64:
      return ClearUnlessEqual<int64_t>(left, left_rows, right, right_rows, same);
    case Storage::kText:
      return ClearUnlessEqual<Text>(left, left_rows, right, right_rows, same);
    default:
      for (size_t i = 0; i < left_rows.size(); ++i) same[i] &= SameValue(left, left_rows[i], right, right_rows[i]);
  }
}

}  // namespace sluice
