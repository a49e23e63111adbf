// Cutting, joining, searching and changing text. Positions count characters, from 1.
#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>

#include "common/expr/binder.h"
#include "common/expr/functions/utf8.h"
#include "common/expr/kernel.h"

namespace sluice::expr {
namespace {

using View = std::string_view;

constexpr uint64_t kHighBits = 0x8080808080808080;

int64_t Length(View text) { return CountCharacters(text); }
int64_t ByteLength(Text text) noexcept { return text.size(); }

// Flips the case of the letters from `first` on in eight ASCII bytes.
uint64_t FlipCase(uint64_t word, char first) {
  constexpr uint64_t kOnes = kHighBits >> 7;
  const uint64_t is_letter = (word + kOnes * (0x80 - first)) & ~(word + kOnes * (0x80 - first - 26)) & kHighBits;
  return word ^ is_letter >> 2;
}

// Works on whole words, which the padding after every text and allocation allows.
template <char kFirst>
Text ChangeCase(Arena& arena, View text) {
  char short_room[2 * sizeof(uint64_t)] = {};
  char* out = text.size() <= Text::kInlineBytes ? short_room : arena.Allocate(text.size());
  uint64_t seen = 0;
  for (size_t offset = 0; offset < text.size(); offset += sizeof(uint64_t)) {
    uint64_t word = 0;
    std::memcpy(&word, text.data() + offset, sizeof(word));
    word &= ~uint64_t{0} >> 8 * (sizeof(word) - std::min(sizeof(word), text.size() - offset));
    seen |= word;
    word = FlipCase(word, kFirst);
    std::memcpy(out + offset, &word, sizeof(word));
  }
  if ((seen & kHighBits) == 0) return Text::FromPadded(out, text.size());
  return arena.Copy(kFirst == 'A' ? LowerCase(text) : UpperCase(text));
}

std::string InitialCapitals(View text) {
  std::string result;
  for (bool in_word = false; !text.empty();) {
    const int32_t character = PopFront(text);
    AppendCharacter(in_word ? utf8proc_tolower(character) : utf8proc_totitle(character), result);
    const utf8proc_category_t category = utf8proc_category(character);
    in_word = category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NO;
  }
  return result;
}

enum Sides : uint8_t { kLeft = 1, kRight = 2, kBoth = 3 };

template <Sides kSides, typename IsTrimmed>
View TrimWhile(View text, IsTrimmed is_trimmed) {
  for (View rest = text; (kSides & kLeft) != 0 && !rest.empty() && is_trimmed(PopFront(rest));) text = rest;
  for (View rest = text; (kSides & kRight) != 0 && !rest.empty() && is_trimmed(PopBack(rest));) text = rest;
  return text;
}

template <Sides kSides>
View TrimSpaces(View text) {
  while ((kSides & kLeft) != 0 && text.starts_with(' ')) text.remove_prefix(1);
  while ((kSides & kRight) != 0 && text.ends_with(' ')) text.remove_suffix(1);
  if (text.empty() || ((text.front() | text.back()) & 0x80) == 0) return text;
  return TrimWhile<kSides>(text,
                           [](int32_t character) { return utf8proc_category(character) == UTF8PROC_CATEGORY_ZS; });
}

struct CharacterSet {
  explicit CharacterSet(View text) : characters(Characters(text)) {}
  std::u32string characters;
};

template <Sides kSides>
View TrimCharacters(View text, const CharacterSet& set) {
  return TrimWhile<kSides>(text, [&](char32_t character) { return set.characters.find(character) != View::npos; });
}

// The characters from `begin` up to `end`, counted from 0.
View Between(View text, Int128 begin, Int128 end) {
  const auto clamped = [&](Int128 place) { return static_cast<int64_t>(std::clamp<Int128>(place, 0, text.size())); };
  const int64_t count = clamped(end) - clamped(begin);
  text.remove_prefix(BytesOfCharacters(text, clamped(begin)));
  return text.substr(0, BytesOfCharacters(text, count));
}

// A negative start counts from the end, and a negative length goes backward.
View Substring(View text, int64_t start, int64_t length) {
  const Int128 first = start < 0 ? Int128{CountCharacters(text)} + start : start - 1;
  return length < 0 ? Between(text, first + length, first) : Between(text, first, first + length);
}

View Left(View text, int64_t count) { return Between(text, 0, count < 0 ? CountCharacters(text) + count : count); }

View Right(View text, int64_t count) {
  return Between(text, count < 0 ? -Int128{count} : CountCharacters(text) - count, text.size());
}

View Slice(View text, int64_t first, int64_t last) {
  const int64_t size = CountCharacters(text);
  return Between(text, first < 0 ? size + first : first - 1, last < 0 ? size + last + 1 : last);
}

bool Contains(View text, View part) { return FindPart(text, part) != View::npos; }
bool StartsWith(View text, View part) { return text.starts_with(part); }
bool EndsWith(View text, View part) { return text.ends_with(part); }

int64_t Position(View text, View part) {
  const size_t offset = FindPart(text, part);
  return offset == View::npos ? 0 : CountCharacters(text.substr(0, offset)) + 1;
}

// Calls `visit` with each part while it returns true. An empty separator stands between all characters.
template <typename Visit>
void ForEachPart(View text, View separator, Visit visit) {
  while (true) {
    const size_t size = separator.empty() ? BytesOfCharacters(text, 1) : FindPart(text, separator);
    if (!visit(text.substr(0, size)) || size >= text.size()) return;
    text.remove_prefix(size + separator.size());
  }
}

int64_t CountParts(View text, View separator) {
  int64_t parts = 0;
  ForEachPart(text, separator, [&](View /*part*/) { return ++parts > 0; });
  return parts;
}

View SplitPart(View text, View separator, int64_t number) {
  if (number < 0) number += CountParts(text, separator) + 1;
  View found = text.substr(0, 0);
  ForEachPart(text, separator, [&](View part) {
    if (number == 1) found = part;
    return number-- > 1;
  });
  return found;
}

void Split(ColumnBuilder& out, View text, View separator) {
  ForEachPart(text, separator, [&](View part) {
    out.child(0).AppendText(part);
    return true;
  });
  out.CloseNested();
}

Text Replace(Arena& arena, View text, View from, View to) {
  size_t count = from.empty() ? 0 : CountParts(text, from) - 1;
  if (count == 0) return Text::FromPadded(text.data(), text.size());
  const size_t size = text.size() + count * (to.size() - from.size());
  CheckTextSize(size);
  char* const start = arena.Allocate(size + 1);
  char* out = start;
  ForEachPart(text, from, [&](View part) {
    out = std::ranges::copy(part, out).out;
    if (count-- > 0) out = std::ranges::copy(to, out).out;
    return true;
  });
  return Text::FromPadded(start, size);
}

std::string Translate(View text, const CharacterSet& from, const CharacterSet& to) {
  std::string result;
  while (!text.empty()) {
    const int32_t character = PopFront(text);
    const size_t index = from.characters.find(character);
    if (index == View::npos) AppendCharacter(character, result);
    if (index < to.characters.size()) AppendCharacter(static_cast<int32_t>(to.characters[index]), result);
  }
  return result;
}

std::string Repeat(View text, int64_t count) {
  CheckTextSize(Int128{count} * text.size());
  std::string result;
  while (!text.empty() && count-- > 0) result += text;
  return result;
}

template <Sides kSide>
std::string Pad(View text, int64_t length, View fill) {
  const int64_t missing = std::max<int64_t>(length, 0) - CountCharacters(text);
  if (missing <= 0) return std::string(Between(text, 0, length));
  if (fill.empty()) FailRow("cannot pad with an empty text");
  const int64_t fill_length = CountCharacters(fill);
  std::string padded = Repeat(fill, missing / fill_length);
  padded += Between(fill, 0, missing % fill_length);
  padded.insert(kSide == kLeft ? padded.size() : 0, text);
  return padded;
}

// Keeps each letter with its accents, and each emoji whole.
std::string Reverse(View text) {
  std::string result(text.size(), '\0');
  size_t start = 0;
  const auto place = [&](size_t end) { start += text.copy(result.data() + text.size() - end, end - start, start); };
  int32_t state = 0;
  int32_t previous = -1;
  for (View rest = text; !rest.empty();) {
    const size_t offset = text.size() - rest.size();
    const int32_t character = PopFront(rest);
    if (previous >= 0 && (utf8proc_grapheme_break_stateful(previous, character, &state) || character == '\n')) {
      place(offset);
    }
    previous = character;
  }
  place(text.size());
  return result;
}

template <int kOptions>
std::string Normalize(View text) {
  if (IsAscii(text)) return std::string(text);
  uint8_t* bytes = nullptr;
  const ptrdiff_t size = utf8proc_map(reinterpret_cast<const uint8_t*>(text.data()), std::ssize(text), &bytes,
                                      static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE | kOptions));
  const std::unique_ptr<uint8_t, void (*)(void*)> owner(bytes, std::free);
  if (size < 0) FailRow("{}", utf8proc_errmsg(size));
  return {reinterpret_cast<const char*>(bytes), static_cast<size_t>(size)};
}

template <int32_t kOfEmpty>
int32_t FirstCode(View text) {
  return text.empty() ? kOfEmpty : PopFront(text);
}

std::string CharacterOf(int64_t code) {
  if (code != static_cast<int32_t>(code) || !utf8proc_codepoint_valid(static_cast<int32_t>(code))) {
    FailRow("{} is not the code of a character", code);
  }
  std::string text;
  AppendCharacter(static_cast<int32_t>(code), text);
  return text;
}

// Joins the texts of one row, skipping NULLs.
Text JoinRow(Arena& arena, std::span<const Column> parts, size_t row, View separator) {
  size_t size = 0;
  for (const Column& part : parts) size += part.IsNull(row) ? 0 : part.data<Text>()[row].size() + separator.size();
  char short_room[2 * sizeof(Text)] = {};
  char* const start = size <= Text::kInlineBytes ? short_room : arena.Allocate(size);
  char* out = start;
  for (const Column& part : parts) {
    if (part.IsNull(row)) continue;
    const Text& text = part.data<Text>()[row];
    text.is_inline() ? std::memcpy(out, text.data(), Text::kInlineBytes) : std::memcpy(out, text.data(), text.size());
    out += text.size();
    if (!separator.empty()) out = std::ranges::copy(separator, out).out;
  }
  return Text::FromPadded(start, size - std::min(size, separator.size()));
}

template <bool kSeparated>
Column Concatenate(Call& call) {
  const auto join = [](Call& run, Cell first) {
    return JoinRow(run.arena(), run.arguments().subspan(kSeparated), first.row,
                   kSeparated ? first.column.data<Text>()[first.row].view() : View());
  };
  Column result = per_row::Loop<Text, false>(call, join, per_row::Reader<Cell>(call, 0));
  result.owners.clear();
  if (kSeparated) result.validity = call[0].validity;
  return result;
}

void AllAsText(Expr& call) {
  for (ExprPtr& argument : call.arguments) argument = MakeCast(argument, TypeKind::kText);
}

// Lists and bytes join as what they are, and all else as text.
void Joined(Expr& call) {
  const auto is = [](TypeKind kind) { return [kind](const ExprPtr& argument) { return argument->type.is(kind); }; };
  if (std::ranges::any_of(call.arguments, is(TypeKind::kList))) {
    call = *MakeCall(call.name == "||" ? "list_concat_strict" : "list_concat", call.arguments);
  } else if (call.name == "||" && std::ranges::all_of(call.arguments, is(TypeKind::kBytes))) {
    call.type = TypeKind::kBytes;
  } else {
    AllAsText(call);
  }
}

// clang-format off
constexpr Function kFunctions[] = {
    {"||(any, any...) -> text", "joins texts or lists; NULL if any is",
     {Concatenate<false>}, 6, kNeverFails, kStrict, Joined},
    {"concat(any, any...) -> text", "joins values as text, skipping NULLs",
     {Concatenate<false>}, 6, kNeverFails, kSeesNulls, Joined},
    {"concat_ws(any, any, any...) -> text", "the same, with the first as a separator",
     {Concatenate<true>}, 10, kNeverFails, kSeesNulls, AllAsText},
    {"length len char_length character_length(text) -> bigint", "characters in a text, or elements in a list",
     kPerRow<Length>, 3},
    {"strlen octet_length(text) -> bigint", "bytes", kPerRow<ByteLength>, 0.3},
    {"strlen octet_length(bytes) -> bigint", "", kPerRow<ByteLength>, 0.3},
    {"bit_length(text) = 8 * strlen($1)", "bits"},
    {"lower lcase(text) -> text", "in lower case", kPerRow<ChangeCase<'A'>>, 5},
    {"upper ucase(text) -> text", "in upper case", kPerRow<ChangeCase<'a'>>, 5},
    {"initcap(text) -> text", "with a capital at the start of each word", kPerRow<InitialCapitals>, 60},
    {"trim btrim(text) -> text", "without spaces, or the given characters, at either end",
     kPerRow<TrimSpaces<kBoth>>, 3},
    {"trim btrim(text, text) -> text", "", kPerRow<TrimCharacters<kBoth>>, 10},
    {"ltrim(text) -> text", "the same at the start", kPerRow<TrimSpaces<kLeft>>, 3},
    {"ltrim(text, text) -> text", "", kPerRow<TrimCharacters<kLeft>>, 8},
    {"rtrim(text) -> text", "the same at the end", kPerRow<TrimSpaces<kRight>>, 3},
    {"rtrim(text, text) -> text", "", kPerRow<TrimCharacters<kRight>>, 8},
    {"substring substr(text, bigint, bigint) -> text", "from a position, for a length or to the end",
     kPerRow<Substring>, 5},
    {"substring substr(text, bigint) = substring($1, $2, 4294967295)"},
    {"left(text, bigint) -> text", "the first n characters; all but the last -n", kPerRow<Left>, 4},
    {"right(text, bigint) -> text", "the last n characters; all but the first -n", kPerRow<Right>, 6},
    {"array_extract(text, bigint) = substring($1, $2, 1)"},
    {"array_slice(text, bigint, bigint) -> text", "", kPerRow<Slice>, 6},
    {"contains(text, text) -> bool", "whether a text holds a part, or a list an element", kPerRow<Contains>, 6},
    {"starts_with prefix(text, text) -> bool", "whether it starts so; also ^@", kPerRow<StartsWith>, 3},
    {"ends_with suffix(text, text) -> bool", "whether it ends so", kPerRow<EndsWith>, 3},
    {"strpos instr(text, text) -> bigint", "where a part first stands, or 0; also position(part IN text)",
     kPerRow<Position>, 8},
    {"split_part(text, text, bigint) -> text", "the nth part between separators, or ''", kPerRow<SplitPart>, 12},
    {"string_split str_split split string_to_array(text, text) -> text[]", "the parts between separators",
     kPerRow<Split>, 30},
    {"replace(text, text, text) -> text", "with every occurrence replaced", kPerRow<Replace>, 15},
    {"translate(text, text, text) -> text", "with each character of one set replaced by its match in another",
     kPerRow<Translate>, 50},
    {"repeat(text, bigint) -> text", "n times over", kPerRow<Repeat>, 20, MayFail},
    {"lpad(text, bigint, text) -> text", "filled on the left, or cut, to a length", kPerRow<Pad<kLeft>>, 30, MayFail},
    {"lpad(text, bigint) = lpad($1, $2, ' ')"},
    {"rpad(text, bigint, text) -> text", "filled on the right, or cut, to a length", kPerRow<Pad<kRight>>, 30, MayFail},
    {"rpad(text, bigint) = rpad($1, $2, ' ')"},
    {"reverse(text) -> text", "backward", kPerRow<Reverse>, 80},
    {"strip_accents(text) -> text", "without accents", kPerRow<Normalize<UTF8PROC_STRIPMARK>>, 30},
    {"nfc_normalize(text) -> text", "in Unicode's composed form", kPerRow<Normalize<0>>, 30},
    {"ascii(text) -> int", "the first character's code, or 0", kPerRow<FirstCode<0>>, 2},
    {"unicode ord(text) -> int", "the first character's code, or -1", kPerRow<FirstCode<-1>>, 2},
    {"chr(bigint) -> text", "the character of a code", kPerRow<CharacterOf>, 6, MayFail},
};
// clang-format on

}  // namespace

Family TextFunctions() { return kFunctions; }

}  // namespace sluice::expr
