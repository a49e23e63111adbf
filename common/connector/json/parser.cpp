#include "common/connector/json/parser.h"

#include <cstring>
#include <list>
#include <unordered_map>
#include <vector>

#include "common/base/strings.h"
#include "common/connector/json/byte_runs.h"
#include "common/connector/record/json_text.h"
#include "common/text/digits.h"

namespace sluice::json {
namespace {

using digits::IsDigit;

using record::Slot;
using record::ValueKind;

template <size_t kSize>
bool StartsWith(const char* at, const char (&word)[kSize]) {
  return std::memcmp(at, word, kSize - 1) == 0;
}

// The kind of a well-formed value that is neither a plain string nor parsed as an object or a list.
ValueKind KindOf(char first) {
  if (first == '{' || first == '[') return ValueKind::kNestedText;
  return first == 't' || first == 'f' ? ValueKind::kBool : ValueKind::kNumber;
}

}  // namespace

// The bytes between two values of an object, or after the last.
struct Parser::Gap {
  static constexpr size_t kMaxBytes = 4 * kVectorBytes;

  bool Matches(const char* at) const {
    if ((~EqualBytes(at, bytes) & first_bits) != 0) return false;
    if (size <= kVectorBytes) return true;
    return std::memcmp(at, bytes, size) == 0;
  }

  void Remember(std::string_view text) {
    if (text.size() > kMaxBytes) return Forget();
    size = text.copy(bytes, kMaxBytes);
    first_bits = size < kVectorBytes ? (1U << size) - 1 : 0xFFFF;
  }
  void Forget() { first_bits = ~0U; }

  char bytes[kMaxBytes] = {};
  uint32_t first_bits = ~0U;  // One for each of the first 16 bytes that counts. With more, nothing matches.
  uint32_t size = 0;
  Member* next = nullptr;  // Null if the object ends.
};

struct Parser::Member {
  Member(record::Node* place, int levels) : slot(place->slot), node(place), depth(levels) {
    is_list = node->is_used && node->shape->type().is(TypeKind::kList);
    is_object = !is_list && (depth == 0 || !node->children.empty());
    children.reserve(node->children.size());
    for (record::Node& child : node->children) {
      by_key.emplace(child.shape->name, &children.emplace_back(&child, depth + 1));
    }
  }

  // One that the table lacks and does not want. Its slot is its object's, which is always taken.
  Member(const Member& object, std::string_view key)
      : slot(object.slot), node(nullptr), depth(object.depth + 1), unwanted_key(key) {}

  // Null for a new key, unless it is unwanted and there is room to remember it.
  Member* Find(std::string_view key) {
    constexpr size_t kMostUnwanted = 64;
    if (const auto found = by_key.find(key); found != by_key.end()) return found->second;
    if (!node->ignores_new_keys || unwanted.size() == kMostUnwanted) return nullptr;
    Member& added = unwanted.emplace_back(*this, key);
    return by_key[added.unwanted_key] = &added;
  }

  Gap after;  // What followed its value last time.
  uint32_t slot;
  bool is_object = false;
  bool is_list = false;
  record::Node* node;
  int depth;
  Gap opening;  // Of an object: what followed its brace last time.
  std::vector<Member> children;
  std::list<Member> unwanted;
  std::string unwanted_key;
  std::unordered_map<std::string_view, Member*> by_key;
};

Parser::Parser(record::RecordTable* table, bool one_line)
    : root_(table != nullptr ? std::make_unique<Member>(&table->root(), 0) : nullptr), one_line_(one_line) {}

Parser::~Parser() = default;

void Parser::LeaveTable() { root_.reset(); }

const char* Parser::Fail(const char* at, std::string_view expected) {
  fault_at_ = at;
  expected_ = expected;
  return nullptr;
}

void Parser::FlawRepeatedKey(const Member& member) {
  flaw_ = Format("the key {} stands twice in one object", Quoted(member.node->shape->name));
}

const char* Parser::SkipSpaces(const char* at) const {
  while (*at <= ' ' && record::IsJsonSpace(*at) && !(one_line_ && *at == '\n')) ++at;
  return at;
}

HWY_INLINE const char* Parser::SkipNumber(const char* at) {
  const char* end = SkipDigits(at);
  if (HWY_UNLIKELY(*at == '0' && end - at > 1)) return Fail(at, "a number without leading zeros");
  if (*end == '.') {
    if (!IsDigit(*++end)) return Fail(end, "a digit");
    end = SkipDigits(end);
  }
  if (HWY_UNLIKELY((*end | ' ') == 'e')) {
    end += end[1] == '+' || end[1] == '-' ? 2 : 1;
    if (!IsDigit(*end)) return Fail(end, "a digit");
    end = SkipDigits(end);
  }
  return end;
}

const char* Parser::SkipWord(const char* at) {
  if (StartsWith(at, "true") || StartsWith(at, "null")) return at + 4;
  if (StartsWith(at, "false")) return at + 5;
  // JSON has no such numbers, but Python writes them.
  for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
    if (std::string_view(at, word.size()) == word) return at + word.size();
  }
  return Fail(at, "a value");
}

const char* Parser::SkipUnitEscape(const char* at) {
  const std::optional<uint32_t> unit = record::ParseCodeUnit(at + 2);
  if (!unit) return Fail(at, "four hexadecimal digits after \\u");
  const char* end = at + 6;
  if (!record::IsHighSurrogate(*unit) && !record::IsLowSurrogate(*unit)) return end;
  const uint32_t second = StartsWith(end, "\\u") ? record::ParseCodeUnit(end + 2).value_or(0) : 0;
  if (record::IsHighSurrogate(*unit) && record::IsLowSurrogate(second)) return end + 6;
  flaw_ = Format("{} is only half of a character", std::string_view(at, end));
  return end;
}

const char* Parser::SkipStringRest(const char* at) {
  while (*at != '"') {
    if (*at != '\\') return Fail(at, "a closing quote");
    if (at[1] == 'u') {
      at = SkipUnitEscape(at);
      if (at == nullptr) return nullptr;
    } else if (std::string_view("\"n\\/trbf").find(at[1]) != std::string_view::npos) {
      at += 2;
    } else {
      return Fail(at, "an escape that JSON has (a backslash is written \\\\)");
    }
    at = FindSpecial(at);
  }
  return at + 1;
}

const char* Parser::ParseKey(const char* at, std::string_view& key) {
  if (*at != '"') return Fail(at, "a key in double quotes");
  const char* end = SkipStringRest(FindSpecial(at + 1));
  if (end == nullptr) return nullptr;
  key = {at + 1, end - 1};
  end = SkipSpaces(end);
  return *end == ':' ? SkipSpaces(end + 1) : Fail(end, "':'");
}

const char* Parser::SkipNested(const char* at, int depth) {
  static_assert(kMaxDepth == 500);
  if (depth >= kMaxDepth) return Fail(at, "at most 500 levels of nesting");
  const char close = *at == '{' ? '}' : ']';
  at = SkipSpaces(at + 1);
  if (*at == close) return at + 1;
  for (std::string_view key;; at = SkipSpaces(at + 1)) {
    if (close == '}' && (at = ParseKey(at, key)) == nullptr) return nullptr;
    if ((at = Skip(at, depth + 1)) == nullptr) return nullptr;
    at = SkipSpaces(at);
    if (*at == close) return at + 1;
    if (*at != ',') return Fail(at, close == '}' ? "',' or '}'" : "',' or ']'");
  }
}

const char* Parser::Skip(const char* at, int depth) {
  if (*at == '"') return SkipStringRest(FindSpecial(at + 1));
  if (const char* digits = at + (*at == '-'); IsDigit(*digits)) return SkipNumber(digits);
  return *at == '{' || *at == '[' ? SkipNested(at, depth) : SkipWord(at);
}

HWY_INLINE const char* Parser::ParseValue(const char* at, Member& member, Slot* row) {
  const size_t offset = at - text_;
  if (*at == '"') {
    const char* end = FindSpecial(at + 1);
    if (HWY_UNLIKELY(*end != '"')) return ParseOtherValue(at, member, row);
    row[member.slot] = Slot(ValueKind::kString, offset + 1, end - at - 1);
    return end + 1;
  }
  if (IsDigit(*at)) {
    const char* end = SkipNumber(at);
    row[member.slot] = Slot(ValueKind::kNumber, offset, end != nullptr ? end - at : 0);
    return end;
  }
  if (StartsWith(at, "null")) {
    row[member.slot] = Slot(ValueKind::kNull, 0, 0);
    return at + 4;
  }
  if (*at == '{' && member.is_object) return ParseObject(at, member, row);
  return ParseOtherValue(at, member, row);
}

const char* Parser::ParseOtherValue(const char* at, Member& member, Slot* row) {
  if (const char* start = SkipSpaces(at); start != at) return ParseValue(start, member, row);
  if (*at == '[' && member.is_list) return ParseList(at, member, row[member.slot]);
  const char* end = Skip(at, member.depth);
  if (end == nullptr) return nullptr;
  row[member.slot] = *at == '"' ? Slot(ValueKind::kEscapedString, at + 1 - text_, end - at - 2)
                                : Slot(KindOf(*at), at - text_, end - at);
  return end;
}

const char* Parser::ParseList(const char* at, Member& list, Slot& slot) {
  Member& element = list.children[0];
  record::SlotRows& rows = *element.node->rows;
  const size_t first = rows.count();
  at = SkipSpaces(at + 1);
  for (bool more = *at != ']'; more;) {
    if ((at = ParseValue(at, element, rows.AddRow())) == nullptr) return nullptr;
    at = SkipSpaces(at);
    more = *at == ',';
    if (more) at = SkipSpaces(at + 1);
  }
  slot = Slot(ValueKind::kList, first, rows.count() - first);
  return *at == ']' ? at + 1 : Fail(at, "',' or ']'");
}

const char* Parser::ParseGap(const char* at, Member& object, Gap& gap) {
  const char* const start = at;
  bool needs_comma = &gap != &object.opening;
  bool is_plain = true;
  gap.Forget();
  for (gap.next = nullptr; gap.next == nullptr; needs_comma = true) {
    at = SkipSpaces(at);
    if (*at == '}') {
      ++at;
      break;
    }
    if (needs_comma && *at != ',') return Fail(at, "',' or '}'");
    std::string_view key;
    if ((at = ParseKey(needs_comma ? SkipSpaces(at + 1) : at, key)) == nullptr) return nullptr;
    Arena arena;
    if (key.find('\\') != std::string_view::npos) key = record::Unescape(key, arena);
    gap.next = object.Find(key);
    if (gap.next == nullptr) {
      found_new_key_ |= !object.node->ignores_new_keys;
      is_plain = false;
      if ((at = Skip(at, object.depth + 1)) == nullptr) return nullptr;
    }
  }
  if (is_plain && flaw_.empty()) gap.Remember({start, at});
  return at;
}

const char* Parser::ParseObject(const char* at, Member& object, Slot* row) {
  row[object.slot] = Slot(ValueKind::kObject, 0, 0);
  ++at;
  for (Gap* gap = &object.opening;;) {
    if (HWY_LIKELY(gap->Matches(at))) {
      at += gap->size;
    } else if ((at = ParseGap(at, object, *gap)) == nullptr) {
      return nullptr;
    }
    Member* const member = gap->next;
    if (member == nullptr) return at;
    gap = &member->after;
    if (HWY_UNLIKELY(row[member->slot].kind() != ValueKind::kAbsent)) {
      if (member->node == nullptr) {
        if ((at = Skip(SkipSpaces(at), member->depth)) == nullptr) return nullptr;
        continue;
      }
      FlawRepeatedKey(*member);
    }
    if ((at = ParseValue(at, *member, row)) == nullptr) return nullptr;
  }
}

const char* Parser::ParseRecord(const char* text, const char* at) {
  text_ = text;
  flaw_.clear();
  found_new_key_ = false;
  Slot* const row = root_ ? root_->node->rows->AddRow() : nullptr;
  if (*at == '{') return root_ ? ParseObject(at, *root_, row) : Skip(at, 0);
  const char* end = Skip(at, 0);
  if (end != nullptr) flaw_ = Format("a record must be a JSON object, not {}", Quoted({at, end}));
  return end;
}

void Parser::DropRecord() {
  if (root_) root_->node->rows->Truncate(root_->node->rows->count() - 1);
}

}  // namespace sluice::json
