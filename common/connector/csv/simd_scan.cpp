#include "common/connector/csv/simd_scan.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "common/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "common/connector/csv/simd_scan.cpp"
#include <hwy/foreach_target.h>
// After foreach_target.h, so that it is included for each target.
#include "common/text/cells-inl.h"

HWY_BEFORE_NAMESPACE();
namespace sluice::csv::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr size_t kStepBytes = 64;
using Bytes = hn::CappedTag<uint8_t, kStepBytes>;
constexpr size_t kLanes = hn::MaxLanes(Bytes());

// A bit for each of 64 bytes, set where it equals `wanted`.
HWY_INLINE uint64_t Match(const uint8_t* from, uint8_t wanted) {
  const Bytes tag;
  uint64_t bits = 0;
  HWY_UNROLL(4)
  for (size_t lane = 0; lane < kStepBytes; lane += kLanes) {
    bits |= hn::BitsFromMask(tag, hn::Eq(hn::LoadU(tag, from + lane), hn::Set(tag, wanted))) << lane;
  }
  return bits;
}

HWY_INLINE hn::Vec<Bytes> OrBytes(hn::Vec<Bytes> all, const uint8_t* from) {
  HWY_UNROLL(4)
  for (size_t lane = 0; lane < kStepBytes; lane += kLanes) all = hn::Or(all, hn::LoadU(Bytes(), from + lane));
  return all;
}

// Bit i becomes the parity of bits 0 to i: set from an opening quote up to the byte before the closing one.
HWY_INLINE uint64_t PrefixXor(uint64_t bits) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  const hn::Full128<uint64_t> tag;
  return hn::GetLane(hn::CLMulLower(hn::Set(tag, bits), hn::Set(tag, ~0ULL)));
#else
  for (int shift = 1; shift < 64; shift *= 2) bits ^= bits << shift;
  return bits;
#endif
}

// A bit for each of 64 bytes.
struct Quoting {
  uint64_t inside;
  uint64_t doubled;
  uint64_t strays;  // A quote that opens in the middle of a field, or text after a closing one.
};

HWY_INLINE Quoting FollowQuotes(uint64_t quotes, uint64_t field_starts, uint64_t breaks, uint64_t was_inside,
                                uint64_t after_close) {
  const uint64_t inside = PrefixXor(quotes) ^ was_inside;
  const uint64_t behind_close = (quotes & ~inside) << 1 | after_close;
  return {inside, behind_close & quotes,
          (quotes & inside & ~(field_starts | behind_close)) | (behind_close & ~(breaks | quotes))};
}

// Writes `base` plus the number of each set bit. It writes more than needed where that spares a branch.
HWY_INLINE uint32_t* WriteOffsets(uint64_t bits, uint32_t base, uint32_t* out) {
  const size_t count = hwy::PopCount(bits);
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL
  const Bytes bytes;
  const hn::Repartition<uint32_t, Bytes> words;
  const hn::Rebind<uint8_t, decltype(words)> quarter;
  auto packed = hn::Compress(hn::Iota(bytes, 0), hn::LoadMaskBits(bytes, reinterpret_cast<const uint8_t*>(&bits)));
  for (size_t done = 0;; packed = hn::SlideDownBlocks<1>(bytes, packed)) {
    const auto offsets = hn::PromoteTo(words, hn::ResizeBitCast(quarter, packed));
    hn::StoreU(hn::Add(offsets, hn::Set(words, base)), words, out + done);
    done += hn::Lanes(words);
    if (done >= count) break;
  }
#else
  constexpr size_t kGroup = 10;
  for (size_t done = 0; done < count; done += kGroup) {
    HWY_UNROLL(10)
    for (size_t i = 0; i < kGroup; ++i) {
      // The volatile store keeps the compiler from packing these into vectors, which is slower.
      *static_cast<volatile uint32_t*>(out + done + i) = base + std::countr_zero(bits);
      bits &= bits - 1;
    }
  }
#endif
  return out + count;
}

// `kIsPlain` promises a quote and neither padding nor an escape.
template <bool kIsPlain>
ScanResult ScanDialect(std::string_view text, size_t start, const Dialect& dialect, uint32_t* ends) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(text.data());
  const auto delimiter = static_cast<uint8_t>(dialect.delimiter.front());
  const auto quote = static_cast<uint8_t>(dialect.quote.value_or(0));
  const uint64_t quoting = kIsPlain || dialect.quote ? ~0ULL : 0;
  const bool padded = !kIsPlain && dialect.padded;
  const bool has_escape = !kIsPlain && dialect.escape.has_value();
  const auto escape = static_cast<uint8_t>(dialect.escape.value_or(0));

  // What the byte before each step was, in bit 0; whether it was inside quotes, in all bits.
  uint64_t after_break = 1;
  uint64_t after_delimiter = 0;
  uint64_t after_close = 0;
  uint64_t was_inside = 0;
  uint64_t any_quotes = 0;
  uint64_t any_doubled = 0;
  uint64_t any_returns = 0;
  auto any_bits = hn::Zero(Bytes());
  size_t line_ends = 0;
  uint32_t* out = ends;
  size_t at = start;
  for (; at < text.size(); at += kStepBytes) {
    const uint8_t* from = bytes + at;
    const uint64_t present = text.size() - at >= kStepBytes ? ~0ULL : (1ULL << (text.size() - at)) - 1;
    const uint64_t delimiters = Match(from, delimiter);
    const uint64_t returns = Match(from, '\r');
    uint64_t lines = Match(from, '\n');
    const uint64_t breaks = delimiters | returns | lines;
    const uint64_t padding = padded ? (delimiters << 1 | after_delimiter) & Match(from, ' ') : 0;
    const uint64_t field_starts = (breaks | padding) << 1 | after_break;

    uint64_t quotes = Match(from, quote) & quoting;
    Quoting quoted = FollowQuotes(quotes, field_starts, breaks, was_inside, after_close);
    // Only the first stray is certain. If it is a quote in the middle of a bare field, it is plain text.
    for (uint64_t strays = quoted.strays & present; HWY_UNLIKELY(strays & -strays & quotes);
         strays = quoted.strays & present) {
      quotes ^= strays & -strays;
      quoted = FollowQuotes(quotes, field_starts, breaks, was_inside, after_close);
    }
    if (HWY_UNLIKELY(quoted.strays & present)) break;
    if (has_escape && Match(from, escape) != 0) break;
    after_delimiter = delimiters >> 63;
    after_break = (breaks | padding) >> 63;
    after_close = (quotes & ~quoted.inside) >> 63;
    was_inside = -(quoted.inside >> 63);

    // A CR ends a line unless an LF follows.
    lines |= returns & ~(lines >> 1 | uint64_t{from[kStepBytes] == '\n'} << 63);
    const uint64_t outside = present & ~quoted.inside;
    line_ends += hwy::PopCount(lines & outside);
    out = WriteOffsets((delimiters | lines) & outside, at, out);
    any_quotes |= quotes;
    any_doubled |= quoted.doubled;
    any_returns |= returns;
    any_bits = OrBytes(any_bits, from);
  }
  return {.ends = static_cast<size_t>(out - ends),
          .line_ends = line_ends,
          .stop = std::min(at, text.size()),
          .has_quotes = any_quotes != 0,
          .has_doubled_quotes = any_doubled != 0,
          .has_carriage_returns = any_returns != 0,
          .has_non_ascii = !hn::AllFalse(Bytes(), hn::TestBit(any_bits, hn::Set(Bytes(), 0x80)))};
}

ScanResult Scan(std::string_view text, size_t start, const Dialect& dialect, uint32_t* ends) {
  const bool is_plain = dialect.quote && !dialect.padded && !dialect.escape;
  return is_plain ? ScanDialect<true>(text, start, dialect, ends) : ScanDialect<false>(text, start, dialect, ends);
}

// Free of branches that depend on the data, since NULLs and quotes come at random.
bool Pick(const FieldPick& given, std::span<const uint32_t> rows, std::string_view* cells) {
  using text::HWY_NAMESPACE::kWordLanes, text::HWY_NAMESPACE::LoadWordPairs, text::HWY_NAMESPACE::Splat,
      text::HWY_NAMESPACE::StoreCells;
  using text::HWY_NAMESPACE::WordMask, text::HWY_NAMESPACE::Words, text::HWY_NAMESPACE::WordTag;
  const FieldPick pick = given;
  const WordTag tag;
  const Words one = Splat(1);
  const auto starts_with = [](Words bytes, char wanted) HWY_ATTR {
    return hn::Eq(hn::And(bytes, Splat(0xFF)), Splat(static_cast<uint8_t>(wanted)));
  };
  uint32_t last_rows[kWordLanes];
  WordMask any_quoted = hn::MaskFalse(tag);
  for (size_t done = 0; done < rows.size(); done += kWordLanes) {
    const uint32_t* group = rows.data() + done;
    if (HWY_UNLIKELY(rows.size() - done < kWordLanes)) {
      std::fill(std::copy(group, rows.data() + rows.size(), last_rows), std::end(last_rows), rows.back());
      group = last_rows;
    }
    const auto bytes_at = [&](auto place_of) HWY_ATTR {
      return LoadWordPairs([&](size_t lane) { return pick.bytes + place_of(pick.ends + group[lane]); }).first;
    };
    // The end before the field, and its own.
    const Words ends = LoadWordPairs([&](size_t lane) { return pick.ends + group[lane]; }).first;
    Words begin = hn::And(hn::Add(ends, one), Splat(UINT32_MAX));
    Words end = hn::ShiftRight<32>(ends);
    if (pick.may_end_with_return) {
      const WordMask returns =
          starts_with(bytes_at([](const uint32_t* field) { return field[1] - (field[1] != 0); }), '\r');
      end = hn::MaskedSubOr(end, hn::And(returns, hn::Ne(begin, end)), end, one);
    }
    WordMask quoted = hn::MaskFalse(tag);
    if (pick.quote || pick.may_be_padded) {
      Words head = bytes_at([](const uint32_t* field) { return field[0] + 1; });
      if (pick.may_be_padded) {
        const WordMask padded = starts_with(head, ' ');
        begin = hn::MaskedAddOr(begin, padded, begin, one);
        head = hn::IfThenElse(padded, hn::ShiftRight<8>(head), head);
      }
      if (pick.quote) quoted = starts_with(head, *pick.quote);
    }
    begin = hn::MaskedAddOr(begin, quoted, begin, one);
    end = hn::MaskedSubOr(end, quoted, end, one);
    any_quoted = hn::Or(any_quoted, quoted);
    const WordMask is_empty = hn::Eq(begin, end);
    const WordMask is_null = pick.empty_is_null ? is_empty : hn::AndNot(quoted, is_empty);
    const Words address = hn::Add(begin, Splat(reinterpret_cast<uintptr_t>(pick.bytes)));
    StoreCells({hn::IfThenZeroElse(is_null, address), hn::Sub(end, begin)}, cells + done);
  }
  return !hn::AllFalse(tag, any_quoted);
}

char* Undouble(std::string_view text, char quote, char* out) {
  uint64_t was_odd = 0;
  for (size_t at = 0; at < text.size(); at += kStepBytes) {
    const auto* from = reinterpret_cast<const uint8_t*>(text.data() + at);
    const uint64_t quotes = Match(from, static_cast<uint8_t>(quote));
    const uint64_t odd = PrefixXor(quotes) ^ was_odd;
    was_odd = 0 - (odd >> 63);
    const size_t count = std::min(kStepBytes, text.size() - at);
    const uint64_t present = ~uint64_t{0} >> (kStepBytes - count);
    const uint64_t dropped = quotes & odd & present;
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL
    const uint64_t kept = present & ~dropped;
    const auto mask = hn::LoadMaskBits(Bytes(), reinterpret_cast<const uint8_t*>(&kept));
    hn::StoreU(hn::Compress(hn::LoadU(Bytes(), from), mask), Bytes(), reinterpret_cast<uint8_t*>(out));
#else
    // Each copy moves the rest of the step one byte closer.
    std::memcpy(out, from, kStepBytes);
    size_t done = 0;
    for (uint64_t rest = dropped; rest != 0; rest &= rest - 1, ++done) {
      const auto place = static_cast<size_t>(std::countr_zero(rest));
      std::memcpy(out + place - done, from + place + 1, kStepBytes);
    }
#endif
    out += count - hwy::PopCount(dropped);
  }
  return out;
}

}  // namespace
}  // namespace sluice::csv::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace sluice::csv {

HWY_EXPORT(Scan);
HWY_EXPORT(Pick);
HWY_EXPORT(Undouble);

ScanResult ScanQuickly(std::string_view bytes, size_t start, const Dialect& dialect, uint32_t* ends) {
  return HWY_DYNAMIC_DISPATCH(Scan)(bytes, start, dialect, ends);
}

bool PickFields(const FieldPick& pick, std::span<const uint32_t> rows, std::string_view* cells) {
  return HWY_DYNAMIC_DISPATCH(Pick)(pick, rows, cells);
}

std::string_view UndoubleField(std::string_view text, char quote, char* out) {
  return {out, HWY_DYNAMIC_DISPATCH(Undouble)(text, quote, out)};
}

}  // namespace sluice::csv
#endif
