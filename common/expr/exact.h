// Integers and decimals as one kind of number: an unscaled value, and a limit that its type sets.
#pragma once

#include <optional>

#include "common/data/column.h"
#include "common/expr/expr.h"

namespace sluice::expr {

inline bool IsExact(const Type& type) { return type.is_integer() || type.is(TypeKind::kDecimal); }
inline bool FitsInt64(Int128 value) { return value == static_cast<int64_t>(value); }
inline UInt128 Magnitude(Int128 value) { return value < 0 ? -static_cast<UInt128>(value) : value; }

// The largest unscaled value of an exact type.
Int128 LimitOf(const Type& type);
// Whether both are exact, and every `narrow` is also a `wide`.
bool HoldsAllOf(const Type& wide, const Type& narrow);

// Rounds half away from zero. The divisor is positive.
Int128 DivideRounded(Int128 value, Int128 divisor);

std::string OverflowReason(const Type& type);
[[noreturn]] void FailOverflow(const Type& type);

// Reads a bool, integer or decimal column of any width.
class ExactReader {
 public:
  explicit ExactReader(const Column& column) : values_(column.values.data()), width_(column.type.width()) {}

  Int128 operator[](size_t row) const {
    if (width_ == sizeof(int64_t)) return reinterpret_cast<const int64_t*>(values_)[row];
    if (width_ == sizeof(int32_t)) return reinterpret_cast<const int32_t*>(values_)[row];
    return width_ == sizeof(Int128) ? reinterpret_cast<const Int128*>(values_)[row] : values_[row];
  }

 private:
  const char* values_;
  size_t width_;
};

// Writes an integer or decimal column of any width.
class ExactWriter {
 public:
  explicit ExactWriter(const Column& column)
      : values_(column.values.data()),
        width_(column.type.width()),
        highest_(LimitOf(column.type)),
        lowest_(-highest_ - column.type.is_integer()) {}

  // Writes nothing if the type cannot hold the value.
  bool TryWrite(size_t row, Int128 value) const {
    if (value < lowest_ || value > highest_) return false;
    if (width_ == sizeof(int64_t)) {
      reinterpret_cast<int64_t*>(values_)[row] = static_cast<int64_t>(value);
    } else if (width_ == sizeof(int32_t)) {
      reinterpret_cast<int32_t*>(values_)[row] = static_cast<int32_t>(value);
    } else {
      reinterpret_cast<Int128*>(values_)[row] = value;
    }
    return true;
  }

 private:
  char* values_;
  size_t width_;
  Int128 highest_;
  Int128 lowest_;
};

// A call on exact numbers whose result is bounded by the bounds of its operands.
struct ExactStep {
  enum class Kind : uint8_t { kAdd, kSubtract, kMultiply, kScale };

  Kind kind = Kind::kScale;
  Int128 factor = 1;  // For kScale, which is a cast or a negation.

  // On the magnitude of the result; the largest UInt128 if that is passed. kScale ignores `right`.
  UInt128 Bound(UInt128 left, UInt128 right) const;
};
std::optional<ExactStep> ExactStepOf(const Expr& expr);

// The FailureRule of such calls, from the types and constants below them.
bool MayOverflow(const Expr& call);

}  // namespace sluice::expr
