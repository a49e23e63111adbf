#include "common/text/vector_runs.h"

#include <algorithm>

#include "common/simd/targets.h"
#include "common/text/calendar.h"
#include "common/text/digits.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "common/text/vector_runs.cpp"
#include <hwy/foreach_target.h>
// After foreach_target.h, so that it is included for each target.
#include "common/text/cells-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sluice::text::HWY_NAMESPACE {
namespace {

// What is read in place of a NULL.
constexpr char kNullBytes[32] = {};

// A vector of cells.
struct Group {
  const std::string_view* cells;
  Words address;
  Words size;
  WordMask present;
  bool has_nulls;

  HWY_INLINE WordPair BytesAt(size_t place) const {
    if (!has_nulls) return LoadWordPairs([&](size_t lane) { return cells[lane].data() + place; });
    alignas(64) uint64_t addresses[kWordLanes];
    hn::Store(hn::IfThenElse(present, address, Splat(reinterpret_cast<uintptr_t>(kNullBytes))), WordTag(), addresses);
    return LoadWordPairs([&](size_t lane) { return std::bit_cast<const char*>(addresses[lane]) + place; });
  }
};

// Calls `visit(row, group)` for each vector of cells. The last is filled up with copies. Returns whether a cell is
// NULL.
template <typename Visit>
HWY_INLINE bool ForEachGroup(Cells cells, Visit visit) {
  std::string_view last[kWordLanes];
  // It stays set, so that scattered NULLs cost no mispredicted branches.
  bool has_nulls = false;
  for (size_t row = 0; row < cells.size(); row += kWordLanes) {
    const std::string_view* from = cells.data() + row;
    if (HWY_UNLIKELY(cells.size() - row < kWordLanes)) {
      std::fill(std::copy(from, cells.data() + cells.size(), last), std::end(last), cells.back());
      from = last;
    }
    const CellWords words = LoadCells(from);
    const WordMask present = hn::Ne(words.address, Splat(0));
    has_nulls |= !hn::AllTrue(WordTag(), present);
    visit(row, Group{from, words.address, words.size, present, has_nulls});
  }
  return has_nulls;
}

// `parse(group, faults)` returns the values, and sets bits in the lanes of `faults` that it cannot parse.
template <typename Parse>
HWY_INLINE void ParseGroups(Cells cells, Column& column, RunResult& result, Parse parse) {
  char* const values = column.data<char>();
  const bool is_narrow = column.type.storage() == Storage::kInt32;
  uint32_t* left = result.left_rows;
  result.has_nulls = ForEachGroup(cells, [&](size_t row, const Group& group) HWY_ATTR {
    Words faults = Splat(0);
    const Words parsed = hn::IfThenElseZero(group.present, parse(group, faults));
    if (is_narrow) {
      const hn::Rebind<uint32_t, WordTag> narrow;
      hn::StoreU(hn::TruncateTo(narrow, parsed), narrow, reinterpret_cast<uint32_t*>(values) + row);
    } else {
      hn::StoreU(parsed, WordTag(), reinterpret_cast<uint64_t*>(values) + row);
    }
    const WordMask failed = hn::And(group.present, hn::Ne(faults, Splat(0)));
    for (uint64_t bits = hn::BitsFromMask(WordTag(), failed); bits != 0; bits &= bits - 1) {
      *left = row + std::countr_zero(bits);
      left += *left < cells.size();
    }
  });
  result.left_count = left - result.left_rows;
}

HWY_INLINE void Refuse(WordMask wrong, Words& faults) { faults = hn::Or(faults, hn::VecFromMask(WordTag(), wrong)); }

HWY_INLINE Words NonDigits(Words values, uint64_t headroom = 0x7676767676767676) {
  return hn::And(hn::Or(hn::Add(values, Splat(headroom)), values), Splat(0x8080808080808080));
}

// From eight digits to four numbers of 16 bits.
HWY_INLINE auto CombinePairs(Words values) {
  const hn::Repartition<uint8_t, WordTag> bytes;
  const hn::Repartition<int8_t, WordTag> weights;
  const hn::Repartition<int16_t, WordTag> pairs;
  return hn::SatWidenMulPairwiseAdd(pairs, hn::BitCast(bytes, values), hn::BitCast(weights, Splat(0x010A010A010A010A)));
}

// As digits::Combine.
HWY_INLINE Words Combine(Words values) {
  const hn::Repartition<int16_t, WordTag> pairs;
  const hn::Repartition<int32_t, WordTag> quads;
  const auto weights = hn::BitCast(pairs, Splat(0x0001006400010064));
  const Words halves = hn::BitCast(WordTag(), hn::WidenMulPairwiseAdd(quads, CombinePairs(values), weights));
  return hn::Add(Times(halves, 10'000), hn::ShiftRight<32>(halves));
}

// Moves the first `count` (0 to 8) bytes of each word to its end.
HWY_INLINE Words AlignRight(Words words, Words count) {
  const Words bits = hn::And(hn::ShiftLeft<3>(hn::Sub(Splat(8), count)), Splat(63));
  return hn::IfThenZeroElse(hn::Eq(count, Splat(0)), hn::Shl(words, bits));
}

template <bool kHasMark>
HWY_INLINE Words ParseNumbers(const Group& group, const ShortNumber& shape, Words& faults) {
  const Words zeros = Splat(digits::kZeros);
  const WordPair bytes = group.BytesAt(0);
  Words head = hn::Xor(bytes.first, zeros);
  const WordMask negative = hn::Eq(hn::And(head, Splat(0xFF)), Splat('-' ^ '0'));
  const Words sign_size = hn::IfThenElseZero(negative, Splat(1));
  const Words first_digit = hn::And(hn::Shr(head, hn::ShiftLeft<3>(sign_size)), Splat(0xFF));
  head = hn::AndNot(hn::IfThenElseZero(negative, Splat(0xFF)), head);
  const Words whole = hn::Sub(hn::Sub(group.size, sign_size), Splat(kHasMark ? shape.scale + 1 : 0));
  Refuse(hn::Or(Above(Splat(1), whole), Above(whole, Splat(shape.max_whole_digits))), faults);
  // 007 and -0 are no plain numbers.
  Refuse(hn::And(hn::Eq(first_digit, Splat(0)), Above(kHasMark ? whole : group.size, Splat(1))), faults);

  // The last eight characters, and those before them.
  Words low = AlignRight(head, group.size);
  Words high = Splat(0);
  const WordMask is_long = Above(group.size, Splat(8));
  const bool any_long = !hn::AllFalse(WordTag(), is_long);
  if (any_long) {
    Refuse(Above(group.size, Splat(16)), faults);
    const Words excess = hn::IfThenElseZero(is_long, hn::Sub(group.size, Splat(8)));
    const Words moved =
        hn::ShiftRight<8>(hn::Shr(head, hn::And(hn::ShiftLeft<3>(hn::Sub(excess, Splat(1))), Splat(63))));
    low = hn::IfThenElse(is_long, hn::Or(moved, AlignRight(hn::Xor(bytes.second, zeros), excess)), low);
    high = AlignRight(head, excess);
  }
  if constexpr (kHasMark) {
    const int fraction_shift = 64 - 8 * static_cast<int>(shape.scale);
    const Words mark = hn::And(hn::ShiftRightSame(low, fraction_shift - 8), Splat(0xFF));
    faults = hn::Or(faults, hn::Xor(mark, Splat(shape.mark ^ '0')));
    low = hn::BitwiseIfThenElse(Splat(~0ULL << fraction_shift), low,
                                hn::Or(hn::ShiftLeft<8>(low), hn::ShiftRight<56>(high)));
    high = hn::ShiftLeft<8>(high);
  }
  faults = hn::Or(faults, NonDigits(low));
  Words magnitude = Combine(low);
  if (any_long) {
    faults = hn::Or(faults, NonDigits(high));
    magnitude = hn::Add(magnitude, Times(Combine(high), 100'000'000));
  }
  return hn::IfThenElse(negative, hn::Sub(Splat(0), magnitude), magnitude);
}

HWY_INLINE WordMask HasBits(Words words, uint64_t bits) { return hn::Ne(hn::And(words, Splat(bits)), Splat(0)); }

// For exponents from 0 to 8.
HWY_INLINE Words PowerOfTen(Words exponent) {
  const auto factor = [&](uint64_t bit) HWY_ATTR {
    return hn::IfThenElse(HasBits(exponent, bit), Splat(digits::kPowersOfTen[bit]), Splat(1));
  };
  const hn::Repartition<uint32_t, WordTag> halves;
  const auto times = [&](Words left, Words right)
                         HWY_ATTR { return hn::MulEven(hn::BitCast(halves, left), hn::BitCast(halves, right)); };
  return times(times(factor(1), factor(2)), times(factor(4), factor(8)));
}

// A sign and up to 19 digits, among which may stand one mark.
struct LongNumber {
  Words digits;
  Words places;
  Words marks;
  WordMask negative;
  Words whole_digits;

  template <bool kMayHaveMark>
  HWY_INLINE void Read(const Group& group, char mark, Words& faults) {
    const Words zeros = Splat(digits::kZeros);
    const WordPair bytes = group.BytesAt(0);
    const Words head = hn::Xor(bytes.first, zeros);
    negative = hn::Eq(hn::And(head, Splat(0xFF)), Splat('-' ^ '0'));
    const Words sign_size = hn::IfThenElseZero(negative, Splat(1));
    Words left = group.size;
    digits = places = marks = Splat(0);
    Append<kMayHaveMark>(hn::AndNot(hn::IfThenElseZero(negative, Splat(0xFF)), head), mark, left, faults);
    if (!hn::AllTrue(WordTag(), hn::Eq(left, Splat(0)))) {
      Append<kMayHaveMark>(hn::Xor(bytes.second, zeros), mark, left, faults);
      Append<kMayHaveMark>(hn::Xor(group.BytesAt(16).first, zeros), mark, left, faults);
    }
    const Words count = hn::Sub(hn::Sub(group.size, sign_size), marks);
    whole_digits = hn::Sub(count, places);
    Refuse(hn::Or(Above(count, Splat(digits::kMaxDigits)), Above(Splat(1), whole_digits)), faults);
    Refuse(hn::Or(Above(marks, Splat(1)), Above(marks, places)), faults);
    // Neither 007 nor, as an integer, -0.
    const Words first_digit = hn::And(hn::Shr(head, hn::ShiftLeft<3>(sign_size)), Splat(0xFF));
    Refuse(hn::And(hn::Eq(first_digit, Splat(0)), Above(kMayHaveMark ? whole_digits : group.size, Splat(1))), faults);
  }

 private:
  // Takes up to eight of the characters that are `left`.
  template <bool kMayHaveMark>
  HWY_INLINE void Append(Words word, char mark, Words& left, Words& faults) {
    Words count = hn::IfThenElse(Above(left, Splat(8)), Splat(8), left);
    left = hn::Sub(left, count);
    word = AlignRight(word, count);
    if constexpr (kMayHaveMark) {
      const hn::Repartition<uint8_t, WordTag> bytes;
      const auto is_mark = hn::Eq(hn::BitCast(bytes, word), hn::Set(bytes, static_cast<uint8_t>(mark ^ '0')));
      const Words found = hn::And(hn::BitCast(WordTag(), hn::VecFromMask(bytes, is_mark)), Splat(0x0101010101010101));
      const WordMask has_mark = hn::Ne(found, Splat(0));
      const Words before = hn::IfThenElseZero(has_mark, hn::Sub(found, Splat(1)));
      const Words after = hn::IfThenElse(has_mark, hn::Sub(Splat(0), hn::ShiftLeft<8>(found)), Splat(~0ULL));
      const Words after_count = hn::SumsOf8(hn::BitCast(bytes, hn::And(after, Splat(0x0101010101010101))));
      const Words found_count = hn::SumsOf8(hn::BitCast(bytes, found));
      places =
          hn::Add(places, hn::IfThenElse(has_mark, after_count, hn::IfThenElseZero(Above(marks, Splat(0)), count)));
      marks = hn::Add(marks, found_count);
      count = hn::Sub(count, found_count);
      word = hn::Or(hn::And(word, after), hn::ShiftLeft<8>(hn::And(word, before)));
    }
    faults = hn::Or(faults, NonDigits(word));
    digits = hn::Add(hn::Mul(digits, PowerOfTen(count)), Combine(word));
  }
};

using RealTag = hn::Rebind<double, WordTag>;
using Reals = hn::Vec<RealTag>;

HWY_INLINE Reals Real(double value) { return hn::Set(RealTag(), value); }

// For lanes below 2^32.
HWY_INLINE Reals AsReals(Words words) {
  return hn::Sub(hn::BitCast(RealTag(), hn::Or(words, hn::BitCast(WordTag(), Real(0x1p52)))), Real(0x1p52));
}

// Divides the digits by their power of ten, which a double holds exactly. A fused multiply-add then gives the
// remainder, which corrects the quotient and proves it the nearest double; lanes that are too close to call are
// refused.
HWY_INLINE Words NearestDoubles(const LongNumber& number, bool lossless, Words& faults) {
  const Reals high = hn::Mul(AsReals(hn::ShiftRight<32>(number.digits)), Real(0x1p32));
  const Reals low = AsReals(hn::And(number.digits, Splat(0xFFFFFFFF)));
  const Reals rounded = hn::Add(high, low);
  const Reals lost = hn::Add(hn::Sub(high, rounded), low);
  const auto factor = [&](uint64_t bit) HWY_ATTR {
    const auto power = static_cast<double>(digits::kPowersOfTen[bit]);
    return hn::IfThenElse(hn::RebindMask(RealTag(), HasBits(number.places, bit)), Real(power), Real(1));
  };
  const Reals divisor = hn::Mul(hn::Mul(AsReals(PowerOfTen(hn::And(number.places, Splat(7)))), factor(8)), factor(16));
  const auto remainder = [&](Reals quotient)
                             HWY_ATTR { return hn::Add(hn::NegMulAdd(quotient, divisor, rounded), lost); };
  const Reals inverse = hn::Div(Real(1), divisor);
  const Reals guess = hn::Mul(rounded, inverse);
  const Reals value = hn::MulAdd(remainder(guess), inverse, guess);
  const Reals error = hn::Abs(remainder(value));

  // The step down to the next double, which at a power of two is the smaller one.
  const Words bits = hn::BitCast(WordTag(), value);
  const Reals step = hn::Sub(value, hn::BitCast(RealTag(), hn::Sub(bits, Splat(1))));
  const Reals nearly_half = Real(0.499999);
  const auto as_words = [](hn::Mask<RealTag> mask) HWY_ATTR { return hn::RebindMask(WordTag(), mask); };
  const WordMask is_nearest = as_words(hn::Lt(error, hn::Mul(hn::Mul(step, divisor), nearly_half)));
  Refuse(hn::AndNot(is_nearest, hn::Ne(number.digits, Splat(0))), faults);
  if (lossless) {
    // As PrintsBack.
    const WordMask prints_back = hn::And(as_words(hn::Lt(error, nearly_half)), as_words(hn::Lt(rounded, Real(1e17))));
    Refuse(hn::AndNot(prints_back, as_words(hn::Ge(rounded, Real(1e15)))), faults);
  }
  return hn::Or(bits, hn::IfThenElseZero(number.negative, Splat(1ULL << 63)));
}

// Eight bytes of a layout, from some place on.
class LayoutWord {
 public:
  LayoutWord(const DateLayout& layout, size_t place)
      : expected_(digits::LoadWord(layout.text.data() + place)),
        headroom_(digits::LoadWord(layout.headroom.data() + place)) {}

  // The digits as numbers.
  HWY_INLINE Words Read(Words bytes, Words& faults) const {
    const Words values = hn::Xor(bytes, Splat(expected_));
    faults = hn::Or(faults, NonDigits(values, headroom_));
    return values;
  }

 private:
  uint64_t expected_;
  uint64_t headroom_;
};

// A date in the first ten bytes of a layout, and perhaps "T14:30:05" after it.
class MomentParser {
 public:
  explicit MomentParser(const DateLayout& layout)
      : size_(layout.text.size()),
        year_(layout.slots[0].offset),
        month_(layout.slots[1].offset),
        day_(layout.slots[2].offset),
        words_{{layout, 0}, {layout, size_ == kDateBytes ? 2U : 3U}, {layout, size_ - 8}} {}

  HWY_INLINE Words Days(const Group& group, Words& faults) const {
    faults = hn::Or(faults, hn::Xor(group.size, Splat(size_)));
    const WordPair bytes = group.BytesAt(0);
    const int second_place = size_ == kDateBytes ? 2 : 3;
    const Words first = words_[0].Read(bytes.first, faults);
    const Words second = words_[1].Read(hn::Or(hn::ShiftRightSame(bytes.first, 8 * second_place),
                                               hn::ShiftLeftSame(bytes.second, 64 - 8 * second_place)),
                                        faults);
    const auto part = [&](int place, int width) HWY_ATTR {
      const bool in_first = place + width <= 8;
      return hn::And(hn::ShiftRightSame(in_first ? first : second, 8 * (in_first ? place : place - second_place)),
                     Splat((1ULL << 8 * width) - 1));
    };
    const Words all = hn::Or3(part(year_, 4), hn::ShiftLeft<32>(part(month_, 2)), hn::ShiftLeft<48>(part(day_, 2)));
    const Words pairs = hn::BitCast(WordTag(), CombinePairs(all));
    const Words pair_mask = Splat(0xFFFF);
    const Words year = hn::Add(Times(hn::And(pairs, pair_mask), 100), hn::And(hn::ShiftRight<16>(pairs), pair_mask));
    return DaysFromCivil(year, hn::And(hn::ShiftRight<32>(pairs), pair_mask), hn::ShiftRight<48>(pairs), faults);
  }

  HWY_INLINE Words Microseconds(const Group& group, Words& faults) const {
    const Words clock = words_[2].Read(group.BytesAt(kDateBytes + 1).first, faults);
    // The hour, minute and second in bytes 0, 3 and 6, as in ReadTriple.
    const Words parts =
        hn::And(hn::Add(hn::Add(hn::ShiftLeft<3>(clock), hn::ShiftLeft<1>(clock)), hn::ShiftRight<8>(clock)),
                Splat(0x00FF0000FF0000FF));
    faults = hn::Or(faults, hn::And(hn::Add(parts, Splat(0x0044000044000068)), Splat(0x0080000080000080)));
    const Words minutes =
        hn::Add(Times(hn::And(parts, Splat(0xFF)), 60), hn::And(hn::ShiftRight<24>(parts), Splat(0xFF)));
    const Words seconds = hn::Add(Times(minutes, 60), hn::ShiftRight<48>(parts));
    return hn::Add(hn::Mul(Days(group, faults), Splat(kMicrosecondsPerDay)), Times(seconds, kMicrosecondsPerSecond));
  }

 private:
  static constexpr size_t kDateBytes = 10;

  // As in calendar.h. The year 0 and the 29th of February are left to the general parser.
  static HWY_INLINE Words DaysFromCivil(Words year, Words month, Words day, Words& faults) {
    const Words one = Splat(1);
    const Words usual_length = hn::Add(Splat(30), hn::And(hn::Add(month, hn::ShiftRight<3>(month)), one));
    Refuse(Above(day, hn::IfThenElse(hn::Eq(month, Splat(2)), Splat(28), usual_length)), faults);
    Refuse(Above(month, Splat(12)), faults);
    faults = hn::Or(faults, hn::ShiftRight<63>(hn::Or3(hn::Sub(year, one), hn::Sub(month, one), hn::Sub(day, one))));
    const WordMask early = Above(Splat(3), month);
    const Words years = hn::Sub(year, hn::IfThenElseZero(early, one));
    const Words months = hn::Add(month, hn::IfThenElseZero(early, Splat(12)));
    const Words centuries = hn::ShiftRight<19>(Times(years, 5243));  // Divides by 100.
    const Words year_days =
        hn::Add(hn::Sub(hn::ShiftRight<2>(Times(years, 1461)), centuries), hn::ShiftRight<2>(centuries));
    constexpr int64_t kBeforeFirstMarch = sluice::DaysFromCivil({0, 3, 1}) - 1;
    return hn::Add(hn::Add(year_days, DaysSinceMarch(months)), hn::Add(day, Splat(kBeforeFirstMarch)));
  }

  size_t size_;
  int year_;
  int month_;
  int day_;
  LayoutWord words_[3];
};

void ParseShortNumbers(Cells cells, const ShortNumber& given, Column& column, RunResult& result) {
  const ShortNumber shape = given;
  if (shape.scale == 0) {
    ParseGroups(cells, column, result,
                [&](const Group& group, Words& faults) HWY_ATTR { return ParseNumbers<false>(group, shape, faults); });
  } else {
    ParseGroups(cells, column, result,
                [&](const Group& group, Words& faults) HWY_ATTR { return ParseNumbers<true>(group, shape, faults); });
  }
}

void ParseLongIntegers(Cells cells, Column& column, RunResult& result) {
  ParseGroups(cells, column, result, [](const Group& group, Words& faults) HWY_ATTR {
    LongNumber number;
    number.Read<false>(group, 0, faults);
    faults = hn::Or(faults, hn::ShiftRight<63>(number.digits));
    return hn::IfThenElse(number.negative, hn::Sub(Splat(0), number.digits), number.digits);
  });
}

void ParseDoubles(Cells cells, char mark, bool lossless, Column& column, RunResult& result) {
  constexpr uint64_t kMostWholeDigits = 16;
  if (!HWY_NATIVE_FMA) {
    std::fill_n(column.data<double>(), cells.size(), 0);
    return ListValues(cells, result);
  }
  ParseGroups(cells, column, result, [&](const Group& group, Words& faults) HWY_ATTR {
    LongNumber number;
    number.Read<true>(group, mark, faults);
    Refuse(Above(number.whole_digits, Splat(kMostWholeDigits)), faults);
    return NearestDoubles(number, lossless, faults);
  });
}

void ParseFixedMoments(Cells cells, const DateLayout& layout, Column& column, RunResult& result) {
  const MomentParser parser(layout);
  if (column.type.is(TypeKind::kDate)) {
    ParseGroups(cells, column, result,
                [&](const Group& group, Words& faults) HWY_ATTR { return parser.Days(group, faults); });
  } else {
    ParseGroups(cells, column, result,
                [&](const Group& group, Words& faults) HWY_ATTR { return parser.Microseconds(group, faults); });
  }
}

// As Text::FromPadded.
bool MakeTexts(Cells cells, Text* texts) {
  return ForEachGroup(cells, [&](size_t row, const Group& group) HWY_ATTR {
    // The bits of the first `count` modulo 8 bytes.
    const auto first_bytes = [](Words count) HWY_ATTR {
      return hn::Sub(hn::Shl(Splat(1), hn::And(hn::ShiftLeft<3>(count), Splat(63))), Splat(1));
    };
    const WordMask is_long = Above(group.size, Splat(Text::kInlineBytes));
    const WordMask has_rest = Above(group.size, Splat(7));
    const WordPair bytes = group.BytesAt(0);
    const Words start = hn::IfThenElse(has_rest, bytes.first, hn::And(bytes.first, first_bytes(group.size)));
    const Words rest = hn::IfThenElseZero(has_rest, hn::And(bytes.second, first_bytes(group.size)));
    const Words tail =
        hn::IfThenElse(is_long, group.address, hn::Or(hn::ShiftRight<32>(start), hn::ShiftLeft<32>(rest)));
    const Words head = hn::Or(group.size, hn::ShiftLeft<32>(start));
    hn::StoreInterleaved2(head, tail, WordTag(), reinterpret_cast<uint64_t*>(texts + row));
  });
}

}  // namespace
}  // namespace sluice::text::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sluice::text {

HWY_EXPORT(ParseShortNumbers);
HWY_EXPORT(ParseLongIntegers);
HWY_EXPORT(ParseDoubles);
HWY_EXPORT(ParseFixedMoments);
HWY_EXPORT(MakeTexts);

void ListValues(Cells cells, RunResult& result) {
  uint32_t* left = result.left_rows;
  for (uint32_t row = 0; row < cells.size(); ++row) {
    *left = row;
    left += cells[row].data() != nullptr;
  }
  result.left_count = left - result.left_rows;
  result.has_nulls = result.left_count < cells.size();
}

void ParseShortNumbers(Cells cells, const ShortNumber& shape, Column& column, RunResult& result) {
  HWY_DYNAMIC_DISPATCH(ParseShortNumbers)(cells, shape, column, result);
}

void ParseFixedMoments(Cells cells, const DateLayout& layout, Column& column, RunResult& result) {
  HWY_DYNAMIC_DISPATCH(ParseFixedMoments)(cells, layout, column, result);
}

void ParseLongIntegers(Cells cells, Column& column, RunResult& result) {
  HWY_DYNAMIC_DISPATCH(ParseLongIntegers)(cells, column, result);
}

void ParseDoubles(Cells cells, char mark, bool lossless, Column& column, RunResult& result) {
  HWY_DYNAMIC_DISPATCH(ParseDoubles)(cells, mark, lossless, column, result);
}

bool MakeTexts(Cells cells, Text* texts) { return HWY_DYNAMIC_DISPATCH(MakeTexts)(cells, texts); }

}  // namespace sluice::text
#endif
