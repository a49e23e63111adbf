// The word-at-a-time parsers and writers against plain ones, and the laws of inference.
#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <ctime>
#include <random>

#include "common/data/column_builder.h"
#include "common/text/calendar.h"
#include "common/text/format.h"
#include "common/text/inference.h"
#include "tests/unit/csv/each_target.h"

namespace sluice {
namespace {

using Texts = std::vector<std::string>;

Column TextColumn(const Texts& texts) {
  ColumnBuilder builder(TypeKind::kText);
  for (const std::string& text : texts) builder.AppendText(text);
  return builder.Finish();
}

std::string TextAt(const Column& column, size_t row) { return FormatValue(Value::At(column, row)); }

TEST(Calendar, AgreesWithTheCLibrary) {
  const DatePattern pattern("%Y-%m-%d %j %a %B %u %U %W %V %G %I %p");
  for (int32_t days = -200'000; days < 200'000; days += 13) {
    const time_t seconds = time_t{days} * 86'400 + 3600 * (days & 15);
    tm parts{};
    gmtime_r(&seconds, &parts);
    char expected[80];
    char written[400];
    strftime(expected, sizeof(expected), "%Y-%m-%d %j %a %B %u %U %W %V %G %I %p", &parts);
    ASSERT_EQ(std::string(written, pattern.Write(days, parts.tm_hour * kMicrosecondsPerHour, written)), expected);
    ASSERT_EQ(DaysFromCivil(CivilFromDays(days * 10'000)), days * 10'000);
  }
}

// Values of every magnitude that the type holds.
Column RandomColumn(const Type& type, std::mt19937_64& random) {
  Column column = Column::Allocate(type, 3001);
  for (size_t row = 100; row < column.size; row += 1 + random() % 50) column.SetNull(row);
  for (size_t row = 0; row < column.size; ++row) {
    // Half the rows are small enough for the vector code.
    const bool is_short = type.is_numeric();
    const int least_shift = row < column.size / 2 ? (type.is(TypeKind::kDate) ? 44 : is_short ? 37 : 8) : 0;
    const auto number = static_cast<int64_t>(random()) >> (least_shift + random() % (64 - least_shift));
    const Int128 wide = static_cast<Int128>(UInt128{random()} << 64 | random()) >> random() % 128;
    if (type.is(TypeKind::kDouble)) {
      const double any = std::bit_cast<double>(random());
      column.data<double>()[row] =
          row % 2 == 0 && !std::isnan(any) ? any : static_cast<double>(number) / std::pow(10, row % 21);
    } else if (type.storage() == Storage::kInt32) {
      column.data<int32_t>()[row] = static_cast<int32_t>(number % 2'000'000'000);
    } else if (type.storage() == Storage::kInt128) {
      column.data<Int128>()[row] = wide % PowerOfTen(type.precision());
    } else if (type.is(TypeKind::kTime)) {
      column.data<int64_t>()[row] = FloorModulo(number, kMicrosecondsPerDay);
    } else {
      column.data<int64_t>()[row] = type.is(TypeKind::kDecimal) ? number % PowerOfTen(type.precision()) : number;
    }
  }
  return column;
}

const Type kTypes[] = {TypeKind::kInt,       TypeKind::kBigint,      TypeKind::kDouble,     Type::Decimal(6, 2),
                       Type::Decimal(18, 0), Type::Decimal(18, 9),   Type::Decimal(18, 18), Type::Decimal(38, 4),
                       Type::Decimal(38, 0), Type::Decimal(38, 38),  TypeKind::kDate,       TypeKind::kTime,
                       TypeKind::kTimestamp, TypeKind::kTimestampTz, TypeKind::kTimestampNs};

using Conversion = OnEachTarget;
INSTANTIATE_TEST_SUITE_P(, Conversion, AllTargets(), NameOfTarget);

TEST_P(Conversion, EveryValueReadsBackAsWritten) {
  std::mt19937_64 random(1);
  for (const Type& type : kTypes) {
    const Column values = RandomColumn(type, random);
    const Column texts = FormatColumn(values);
    RowErrors errors;
    const Column parsed = ParseColumn(texts, type, {}, errors);
    for (size_t row = 0; row < values.size; ++row) {
      ASSERT_EQ(TextAt(texts, row), TextAt(values, row));
      ASSERT_TRUE(Value::At(parsed, row) == Value::At(values, row)) << type.ToString() << " " << TextAt(texts, row);
    }
  }
}

// Half of the numbers are cut from points halfway between two doubles.
TEST_P(Conversion, DoublesAreTheNearestToTheirDigits) {
  std::mt19937_64 random(3);
  Texts texts;
  for (int row = 0; row < 200'000; ++row) {
    const double near =
        std::ldexp(static_cast<double>(row % 10 == 0 ? 1ULL << 52 : random() >> 11), -static_cast<int>(random() % 56));
    const long double number = (static_cast<long double>(near) + std::nextafter(near, row % 2 == 0 ? near : 0)) / 2;
    char text[100];
    std::snprintf(text, sizeof(text), "%s%.20Lf", row % 3 == 0 ? "-" : "", number);
    texts.push_back(std::string(text).substr(0, std::string_view(text).find('.') + 2 + random() % 19));
  }
  RowErrors errors;
  const Column parsed = ParseColumn(TextColumn(texts), TypeKind::kDouble, {}, errors);
  for (size_t row = 0; row < texts.size(); ++row) {
    ASSERT_EQ(std::bit_cast<uint64_t>(parsed.data<double>()[row]),
              std::bit_cast<uint64_t>(std::strtod(texts[row].c_str(), nullptr)))
        << texts[row];
  }
}

TEST_P(Conversion, FastParsersTakeOnlyWhatGeneralOnesAndInferenceDo) {
  std::mt19937_64 random(2);
  for (const Type& type : kTypes) {
    const Column written = FormatColumn(RandomColumn(type, random));
    Texts texts;
    for (size_t row = 0; row < written.size; ++row) {
      std::string& text = texts.emplace_back(TextAt(written, row));
      text[random() % text.size()] = "00123456789-.:/ e+\xFF"[random() % 19];
    }
    const Column column = TextColumn(texts);
    const CellParser parser(type, {});
    RowErrors errors;
    std::vector<uint32_t> other_rows;
    const Column fast = parser.Parse(CellsOf(column), errors);
    parser.ParsePlain(CellsOf(column), other_rows);
    Column general = Column::Nulls(type, texts.size());
    general.validity = {};
    for (uint32_t row = 0; row < texts.size(); ++row) {
      if (!parser.ParseOne(texts[row], general, row)) general.SetNull(row);
      ASSERT_EQ(TextAt(fast, row), TextAt(general, row)) << type.ToString() << " " << texts[row];
      if (std::ranges::binary_search(other_rows, row)) continue;
      TypeGuess guess;
      guess.Add(texts[row], {});
      if (type.is(TypeKind::kDouble)) guess.Add("1e-01", {});
      const Type inferred = guess.Resolve({}).type;
      ASSERT_TRUE(type.is_integer() || type.is(TypeKind::kDecimal) ? inferred.is_numeric() : inferred == type)
          << texts[row];
    }
  }
}

// What a job ends with that samples one value, and starts over whenever another does not fit.
InferredType InferByRestarts(const Texts& texts) {
  const Column column = TextColumn(texts);
  const std::vector<std::string_view> cells = CellsOf(column);
  TypeGuess guess;
  guess.Add(texts.front(), {});
  for (size_t row = 0; row < cells.size();) {
    InferredColumn checker(guess, {}, false);
    RowErrors errors;
    checker.Parse({&cells[row], 1}, errors);
    EXPECT_TRUE(errors.empty()) << texts[row];
    if (checker.outgrown()) guess.Merge(checker.guess());
    row = checker.outgrown() ? 0 : row + 1;
  }
  return guess.Resolve({});
}

TEST(Inference, TheOrderOfValuesDoesNotMatter) {
  const Texts pools[] = {
      {"1", "-0", "007", "1e5", "1e-05", "1.5", "2.75", "1.234", "1,234", "1,50", "1,5", "1.204,25", "1,204.25", "nan",
       "9007199254740993", "89440000000000000011", "0.30000000000000004", "0.12345678901234567890123", "1 234"},
      {"2025-04-03", "2025-04-03 10:00:00", "2025-04-03T10:00:00Z", "03/04/2025", "25/04/2025", "04/25/2025", "true",
       "x"}};
  std::mt19937 random(3);
  for (int round = 0; round < 4000; ++round) {
    Texts texts;
    std::ranges::sample(pools[round % 4 == 0], std::back_inserter(texts), 2 + round % 3, random);
    std::ranges::shuffle(texts, random);
    TypeGuess all;
    for (const std::string& text : texts) all.Add(text, {});
    const InferredType expected = all.Resolve({});
    const InferredType found = InferByRestarts(texts);
    ASSERT_EQ(found.type.ToString(), expected.type.ToString()) << testing::PrintToString(texts);
    ASSERT_TRUE(found.spelling == expected.spelling) << testing::PrintToString(texts);
  }
}

}  // namespace
}  // namespace sluice
