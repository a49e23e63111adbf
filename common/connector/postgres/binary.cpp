#include "common/connector/postgres/binary.h"

#include <limits>

#include "common/base/error.h"
#include "common/text/calendar.h"

namespace sluice::postgres {
namespace {

// PostgreSQL counts from 2000.
constexpr int32_t kEpochDays = 10'957;
constexpr int64_t kEpochMicroseconds = kEpochDays * kMicrosecondsPerDay;

// A numeric is its count of base-10000 digits, the power of the first, its sign, its scale, and the digits.
constexpr int kNumericBase = 10'000;
constexpr int kDecimalsPerDigit = 4;
constexpr uint16_t kNegative = 0x4000;
constexpr size_t kMaxNumericDigits = 12;
constexpr size_t kMaxFixedFieldBytes = 4 + 8 + 2 * kMaxNumericDigits;

template <typename T>
T Swapped(T value) {
  if constexpr (sizeof(T) == 2) return static_cast<T>(__builtin_bswap16(value));
  if constexpr (sizeof(T) == 4) return static_cast<T>(__builtin_bswap32(value));
  return static_cast<T>(__builtin_bswap64(value));
}

template <typename T>
T Get(const char* at) {
  T value;
  std::memcpy(&value, at, sizeof(T));
  return Swapped(value);
}

template <typename T>
char* Put(char* at, T value) {
  value = Swapped(value);
  std::memcpy(at, &value, sizeof(T));
  return at + sizeof(T);
}

template <typename T>
char* PutField(char* at, T value) {
  return Put(Put<int32_t>(at, sizeof(T)), value);
}

[[noreturn]] void Unexpected() {
  Throw(ErrorKind::kFailed, "PostgreSQL sent a row of another shape than the catalogue gave; was the table altered?");
}

template <typename T>
T Whole(std::string_view field) {
  if (field.size() != sizeof(T)) Unexpected();
  return Get<T>(field.data());
}

// These append the value and return null, or return why it has no place in the column.

const char* AppendNumeric(std::string_view field, ColumnBuilder& column) {
  if (field.size() < 8 || field.size() != 8 + 2 * size_t{Get<uint16_t>(field.data())}) Unexpected();
  const auto sign = Get<uint16_t>(field.data() + 4);
  if (sign != 0 && sign != kNegative) return "NaN and infinity are no decimals; declare the column as double or text";
  constexpr const char* kTooLong = "the number has more digits than the column's type; declare the column as text";
  const Type& type = column.type();
  Int128 value = 0;
  int exponent = Get<int16_t>(field.data() + 2) * kDecimalsPerDigit + type.scale();
  for (size_t at = 8; at < field.size(); at += 2, exponent -= kDecimalsPerDigit) {
    const int digit = Get<int16_t>(field.data() + at);
    if (digit == 0) continue;
    Int128 part = 0;
    if (exponent < 0) {
      const int divisor = exponent > -kDecimalsPerDigit ? static_cast<int>(PowerOfTen(-exponent)) : kNumericBase;
      if (digit % divisor != 0) return kTooLong;
      part = digit / divisor;
    } else if (exponent >= kMaxDecimalDigits || __builtin_mul_overflow(PowerOfTen(exponent), digit, &part)) {
      return kTooLong;
    }
    if (__builtin_add_overflow(value, part, &value)) return kTooLong;
  }
  if (value >= PowerOfTen(type.precision())) return kTooLong;
  if (sign == kNegative) value = -value;
  type.storage() == Storage::kInt64 ? column.Append(static_cast<int64_t>(value)) : column.Append(value);
  return nullptr;
}

template <typename T>
const char* AppendMoment(std::string_view field, T epoch, ColumnBuilder& column) {
  T value = Whole<T>(field);
  if (value == std::numeric_limits<T>::min() || __builtin_add_overflow(value, epoch, &value)) {
    return "infinity is no point in time; declare the column as text";
  }
  column.Append(value);
  return nullptr;
}

const char* AppendField(std::string_view field, ColumnBuilder& column) {
  switch (column.type().kind()) {
    case TypeKind::kBool:
      column.Append<uint8_t>(field == "\1");
      return nullptr;
    case TypeKind::kInt:
      column.Append<int32_t>(field.size() == 2 ? Get<int16_t>(field.data()) : Whole<int32_t>(field));
      return nullptr;
    case TypeKind::kFloat:
      column.Append(Whole<int32_t>(field));
      return nullptr;
    case TypeKind::kTime:
      if (Whole<int64_t>(field) >= kMicrosecondsPerDay) return "24:00 is no time of day; declare the column as text";
      [[fallthrough]];
    case TypeKind::kBigint:
    case TypeKind::kDouble:
      column.Append(Whole<int64_t>(field));
      return nullptr;
    case TypeKind::kDecimal:
      return AppendNumeric(field, column);
    case TypeKind::kDate:
      return AppendMoment(field, kEpochDays, column);
    case TypeKind::kTimestamp:
    case TypeKind::kTimestampTz:
      return AppendMoment(field, kEpochMicroseconds, column);
    case TypeKind::kInterval:
      if (field.size() != sizeof(Interval)) Unexpected();
      column.Append(
          Interval{Get<int32_t>(field.data() + 12), Get<int32_t>(field.data() + 8), Get<int64_t>(field.data())});
      return nullptr;
    default:
      column.AppendText(field);
      return nullptr;
  }
}

template <typename Unsigned>
char* PutNumeric(char* at, Unsigned magnitude, bool negative, int scale) {
  // The last digit is padded with zeros, so that the point falls between two digits.
  int16_t digits[kMaxNumericDigits];
  int count = 0;
  if (const int last_places = scale % kDecimalsPerDigit; last_places != 0) {
    const unsigned unit = last_places == 1 ? 10 : last_places == 2 ? 100 : 1000;
    digits[count++] = static_cast<int16_t>(static_cast<unsigned>(magnitude % unit) * (kNumericBase / unit));
    magnitude /= unit;
  }
  for (; magnitude != 0; magnitude /= kNumericBase) digits[count++] = static_cast<int16_t>(magnitude % kNumericBase);
  at = Put<int32_t>(at, 8 + 2 * count);
  at = Put(at, static_cast<int16_t>(count));
  at = Put(at, static_cast<int16_t>(count - 1 - (scale + kDecimalsPerDigit - 1) / kDecimalsPerDigit));
  at = Put<uint16_t>(at, negative ? kNegative : 0);
  at = Put(at, static_cast<int16_t>(scale));
  while (count > 0) at = Put(at, digits[--count]);
  return at;
}

char* PutValue(char* at, const Column& column, size_t row) {
  switch (column.type.kind()) {
    case TypeKind::kBool:
      at = Put<int32_t>(at, 1);
      *at = static_cast<char>(column.data<uint8_t>()[row]);
      return at + 1;
    case TypeKind::kInt:
    case TypeKind::kFloat:
      return PutField(at, column.data<int32_t>()[row]);
    case TypeKind::kBigint:
    case TypeKind::kDouble:
    case TypeKind::kTime:
      return PutField(at, column.data<int64_t>()[row]);
    case TypeKind::kDate:
      return PutField(at, column.data<int32_t>()[row] - kEpochDays);
    case TypeKind::kTimestamp:
    case TypeKind::kTimestampTz:
      return PutField(at, column.data<int64_t>()[row] - kEpochMicroseconds);
    case TypeKind::kInterval: {
      const Interval& value = column.data<Interval>()[row];
      return Put(Put(Put(Put<int32_t>(at, sizeof(Interval)), value.microseconds), value.days), value.months);
    }
    case TypeKind::kDecimal:
      if (column.type.storage() == Storage::kInt64) {
        const int64_t value = column.data<int64_t>()[row];
        return PutNumeric(at, static_cast<uint64_t>(value < 0 ? -value : value), value < 0, column.type.scale());
      } else {
        const Int128 value = column.data<Int128>()[row];
        return PutNumeric(at, static_cast<UInt128>(value < 0 ? -value : value), value < 0, column.type.scale());
      }
    default: {
      const Text& text = column.data<Text>()[row];
      at = Put(at, static_cast<int32_t>(text.size()));
      std::memcpy(at, text.data(), text.size());
      return at + text.size();
    }
  }
}

}  // namespace

void DecodeRow(std::string_view row, std::span<ColumnBuilder> columns, std::span<RowErrors> errors) {
  if (columns.empty()) return;
  if (row.size() < 2 || Get<uint16_t>(row.data()) != columns.size()) Unexpected();
  row.remove_prefix(2);
  for (size_t i = 0; i < columns.size(); ++i) {
    if (row.size() < 4) Unexpected();
    const auto size = Get<int32_t>(row.data());
    row.remove_prefix(4);
    if (size < 0) {
      columns[i].AppendNull();
      continue;
    }
    if (row.size() < static_cast<size_t>(size)) Unexpected();
    if (const char* problem = AppendField(row.substr(0, size), columns[i])) {
      errors[i].push_back({static_cast<uint32_t>(columns[i].size()), problem});
      columns[i].AppendNull();
    }
    row.remove_prefix(size);
  }
}

void EncodeRows(const Batch& batch, std::string& bytes) {
  size_t most = batch.rows * (2 + batch.columns.size() * kMaxFixedFieldBytes);
  for (const Column& column : batch.columns) {
    if (column.type.storage() != Storage::kText) continue;
    for (const Text& text : std::span(column.data<Text>(), column.size)) most += text.size();
  }
  bytes.resize(most);
  char* at = bytes.data();
  for (size_t row = 0; row < batch.rows; ++row) {
    at = Put(at, static_cast<int16_t>(batch.columns.size()));
    for (const Column& column : batch.columns)
      at = column.IsNull(row) ? Put<int32_t>(at, -1) : PutValue(at, column, row);
  }
  bytes.resize(static_cast<size_t>(at - bytes.data()));
}

}  // namespace sluice::postgres
