// Each value gets a slot of fixed size, and its cell leaves out the zeros at either end.
#include "common/text/vector_writes.h"

#include "common/simd/targets.h"
#include "common/text/calendar.h"
#include "common/text/digits.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "common/text/vector_writes.cpp"
#include <hwy/foreach_target.h>
// After foreach_target.h, so that it is included for each target.
#include "common/text/cells-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sluice::text::HWY_NAMESPACE {
namespace {

using SignedTag = hn::RebindToSigned<WordTag>;

// As digits::Spread.
HWY_INLINE Words Spread(Words number) {
  const hn::Repartition<uint16_t, WordTag> tag;
  const Words high = hn::ShiftRight<40>(Times(number, 109951163));
  const auto fours = hn::BitCast(tag, hn::Or(high, hn::ShiftLeft<32>(hn::Sub(number, Times(high, 10'000)))));
  const auto hundreds = hn::ShiftRight<3>(hn::MulHigh(fours, hn::Set(tag, 5243)));
  const Words rests = hn::BitCast(WordTag(), hn::Sub(fours, hn::Mul(hundreds, hn::Set(tag, 100))));
  const auto twos = hn::Or(hundreds, hn::BitCast(tag, hn::ShiftLeft<16>(rests)));
  const auto tens = hn::MulHigh(twos, hn::Set(tag, 6554));
  return hn::BitCast(WordTag(), hn::Or(tens, hn::ShiftLeft<8>(hn::Sub(twos, hn::Mul(tens, hn::Set(tag, 10))))));
}

// 1 in each byte before the first that is not 0.
HWY_INLINE Words MarkLeadingZeros(Words values) {
  return hn::And(hn::ShiftRight<7>(hn::AndNot(values, hn::Sub(values, Splat(1)))), Splat(0x0101010101010101));
}

HWY_INLINE Words SumBytes(Words words) { return hn::SumsOf8(hn::BitCast(hn::Repartition<uint8_t, WordTag>(), words)); }

// `count` bytes from `from` on, moved to `to`.
template <int kFrom, int kCount, int kTo>
HWY_INLINE Words MoveBytes(Words words) {
  return hn::ShiftLeft<8 * kTo>(hn::And(hn::ShiftRight<8 * kFrom>(words), Splat((1ULL << 8 * kCount) - 1)));
}

HWY_INLINE bool AllBelow(Words words, uint64_t limit) { return hn::AllTrue(WordTag(), hn::Lt(words, Splat(limit))); }

// Each writer fills the slots of a vector of values, and says where in them the texts are; or else returns false.

struct NumberWriter {
  static constexpr size_t kSlotBytes = 16;
  int scale;  // Below 8.

  HWY_INLINE bool operator()(Words values, uint64_t* slots, Words& begin, Words& end) const {
    const Words magnitude = hn::BitCast(WordTag(), hn::Abs(hn::BitCast(SignedTag(), values)));
    if (!AllBelow(magnitude, digits::kPowersOfTen[8])) return false;
    const Words spread = Spread(magnitude);
    const int whole_bits = 64 - 8 * scale;
    const Words zeros = MarkLeadingZeros(hn::Or(spread, Splat(1ULL << (whole_bits - 8))));
    // Whatever stands before the digits is a minus, so a negative number just starts a byte earlier.
    Words low = hn::Sub(hn::Or(spread, Splat(digits::kZeros)), hn::Add(zeros, hn::ShiftLeft<1>(zeros)));
    Words high = Splat(0x2D2D2D2D2D2D2D2D);
    if (scale > 0) {
      const Words fraction_mask = Splat(~0ULL << whole_bits);
      high = hn::Or(hn::ShiftRight<8>(high), hn::ShiftLeft<56>(low));
      low = hn::Or3(hn::ShiftRight<8>(hn::AndNot(fraction_mask, low)), Splat(uint64_t{'.'} << (whole_bits - 8)),
                    hn::And(low, fraction_mask));
    }
    hn::StoreInterleaved2(high, low, WordTag(), slots);
    begin = hn::Sub(hn::Add(SumBytes(zeros), Splat(scale > 0 ? 7 : 8)), hn::ShiftRight<63>(values));
    end = Splat(kSlotBytes);
    return true;
  }
};

// "2025-04-" and "03", as in CivilFromDays. False beyond the years 1 to 9999.
HWY_INLINE bool SpellDates(Words days, WordPair& text) {
  constexpr int64_t kFirstDay = DaysFromCivil({1, 1, 1});
  if (!AllBelow(hn::Sub(days, Splat(kFirstDay)), DaysFromCivil({10'000, 1, 1}) - kFirstDay)) return false;
  constexpr int64_t kFirstMarch = DaysFromCivil({0, 3, 1});
  const Words quarters = hn::Or(hn::ShiftLeft<2>(hn::Sub(days, Splat(kFirstMarch))), Splat(3));
  const Words century = hn::ShiftRight<41>(Times(quarters, 15'051'803));  // Divides by 146,097.
  const Words in_century = hn::Or(hn::Sub(quarters, Times(century, calendar::kDaysIn400Years)), Splat(3));
  const Words year = hn::ShiftRight<32>(Times(in_century, 2'939'745));  // Divides by 1,461.
  const Words day_of_year = hn::ShiftRight<2>(hn::Sub(in_century, Times(year, 1461)));
  const Words month = hn::ShiftRight<16>(hn::Add(Times(day_of_year, 2141), Splat(197'913)));  // From 3 to 14.
  const Words day = hn::Sub(day_of_year, DaysSinceMarch(month));
  // January and February belong to the next year.
  const Words carry = hn::IfThenElseZero(Above(month, Splat(12)), Splat(10'000 - 1200));
  const Words number = hn::Add(hn::Add(Times(century, 1'000'000), Times(year, 10'000)),
                               hn::Add(hn::Add(Times(month, 100), carry), hn::Add(day, Splat(1))));
  const Words characters = hn::Or(Spread(number), Splat(digits::kZeros));
  text = {hn::Or3(MoveBytes<0, 4, 0>(characters), MoveBytes<4, 2, 5>(characters), Splat(0x2D00002D00000000)),
          hn::ShiftRight<48>(characters)};
  return true;
}

struct DateWriter {
  static constexpr size_t kSlotBytes = 16;

  HWY_INLINE bool operator()(Words days, uint64_t* slots, Words& /*begin*/, Words& end) const {
    WordPair text;
    if (!SpellDates(days, text)) return false;
    hn::StoreInterleaved2(text.first, text.second, WordTag(), slots);
    end = Splat(10);
    return true;
  }
};

struct TimestampWriter {
  static constexpr size_t kSlotBytes = 32;

  HWY_INLINE bool operator()(Words values, uint64_t* slots, Words& /*begin*/, Words& end) const {
    // Vectors divide only doubles. The remainder shows whether that was exact enough.
    const hn::RebindToFloat<WordTag> reals;
    const auto quotient =
        hn::Div(hn::ConvertTo(reals, hn::BitCast(SignedTag(), values)), hn::Set(reals, kMicrosecondsPerDay));
    const Words days = hn::BitCast(WordTag(), hn::ConvertTo(SignedTag(), hn::Floor(quotient)));
    const Words time = hn::Sub(values, hn::Mul(days, Splat(kMicrosecondsPerDay)));
    WordPair date;
    if (!AllBelow(time, kMicrosecondsPerDay) || !SpellDates(days, date)) return false;

    const Words seconds = hn::ShiftRight<45>(Times(hn::ShiftRight<6>(time), 2'251'799'814));  // Divides by 10^6.
    const Words minutes = hn::ShiftRight<32>(Times(seconds, 71'582'789));                     // Divides by 60.
    const Words hours = hn::ShiftRight<32>(Times(minutes, 71'582'789));
    // Counts each minute as 100 seconds and each hour as 100 minutes, which spells 00HHMMSS.
    const Words clock =
        hn::Or(Spread(hn::Add(seconds, hn::Add(Times(minutes, 40), Times(hours, 4000)))), Splat(digits::kZeros));
    const Words microseconds = hn::Sub(time, Times(seconds, kMicrosecondsPerSecond));
    const Words spread = Spread(microseconds);
    const Words fraction = hn::Or(spread, Splat(digits::kZeros));
    const Words middle =
        hn::Or3(hn::Or(date.second, Splat(0x00003A0000200000)), MoveBytes<2, 2, 3>(clock), MoveBytes<4, 2, 6>(clock));
    const Words third = hn::Or3(Splat(0x2E00003A), MoveBytes<6, 2, 1>(clock), MoveBytes<2, 4, 4>(fraction));
    hn::StoreInterleaved4(date.first, middle, third, hn::ShiftRight<48>(fraction), WordTag(), slots);
    const Words trailing_zeros = SumBytes(MarkLeadingZeros(hn::ReverseLaneBytes(spread)));
    end = hn::IfThenElse(hn::Eq(microseconds, Splat(0)), Splat(19), hn::Sub(Splat(26), trailing_zeros));
    return true;
  }
};

template <typename Writer>
HWY_INLINE size_t WriteGroups(const Column& column, size_t first, std::span<std::string_view> cells, char*& out,
                              Writer write) {
  const hn::Rebind<int32_t, WordTag> narrow;
  const hn::Rebind<uint8_t, WordTag> bytes;
  const bool is_narrow = column.type.storage() == Storage::kInt32;
  const void* elements = column.data<void>();
  const uint8_t* valid = column.valid();
  const Words slot_offsets = Times(hn::Iota(WordTag(), 0), Writer::kSlotBytes);
  char* slots = out;
  size_t done = 0;
  for (; done + kWordLanes <= cells.size(); done += kWordLanes, slots += kWordLanes * Writer::kSlotBytes) {
    const size_t row = first + done;
    const auto loaded = is_narrow
                            ? hn::PromoteTo(SignedTag(), hn::LoadU(narrow, static_cast<const int32_t*>(elements) + row))
                            : hn::LoadU(SignedTag(), static_cast<const int64_t*>(elements) + row);
    const Words flags = valid == nullptr ? Splat(1) : hn::PromoteTo(WordTag(), hn::LoadU(bytes, valid + row));
    const WordMask is_null = hn::Eq(flags, Splat(0));
    Words begin = Splat(0);
    Words end = Splat(0);
    if (!write(hn::IfThenZeroElse(is_null, hn::BitCast(WordTag(), loaded)), reinterpret_cast<uint64_t*>(slots), begin,
               end))
      break;
    const Words address = hn::Add(Splat(reinterpret_cast<uintptr_t>(slots)), hn::Add(slot_offsets, begin));
    StoreCells({address, hn::IfThenZeroElse(is_null, hn::Sub(end, begin))}, cells.data() + done);
  }
  out = slots;
  return done;
}

size_t WriteVectors(const Column& column, size_t first, std::span<std::string_view> cells, char*& out) {
  const Type& type = column.type;
  if (type.is(TypeKind::kDate)) return WriteGroups(column, first, cells, out, DateWriter{});
  if (type.is(TypeKind::kTimestamp)) return WriteGroups(column, first, cells, out, TimestampWriter{});
  const bool is_short_decimal = type.is(TypeKind::kDecimal) && type.storage() == Storage::kInt64 && type.scale() < 8;
  return type.is_integer() || is_short_decimal ? WriteGroups(column, first, cells, out, NumberWriter{type.scale()}) : 0;
}

}  // namespace
}  // namespace sluice::text::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sluice::text {

HWY_EXPORT(WriteVectors);

size_t WriteVectors(const Column& column, size_t first, std::span<std::string_view> cells, char*& out) {
  return HWY_DYNAMIC_DISPATCH(WriteVectors)(column, first, cells, out);
}

}  // namespace sluice::text
#endif
