#include "common/expr/tokens.h"

#include <algorithm>

#include "common/base/strings.h"
#include "common/text/digits.h"

namespace sluice {
namespace {

using digits::IsDigit;

constexpr std::string_view kReservedWords =
    " all and anti any array as asc between both by case cast check collate column create cross default desc distinct"
    " else end except false fetch for from full group having ilike in inner intersect into is isnull join lateral"
    " leading left like limit natural not notnull null offset on or order outer qualify right select semi similar table"
    " then to trailing true union using when where window with ";

// A symbol stands before those that it starts with.
constexpr std::string_view kSymbols[] = {"->>", "!~~*", "!~~", "~~*", "~~", "!~", "->", "::", ":=", "=>", "==",
                                         "<>",  "!=",   "<=",  ">=",  "<<", ">>", "||", "//", "**", "^@", "+",
                                         "-",   "*",    "/",   "%",   "^",  "=",  "<",  ">",  "(",  ")",  "[",
                                         "]",   "{",    "}",   ",",   ".",  ":",  ";",  "&",  "|",  "~"};

bool IsReserved(std::string_view word) {
  return kReservedWords.find(" " + AsciiLower(word) + " ") != std::string_view::npos;
}

bool StartsWord(char c) { return ((c | 0x20) >= 'a' && (c | 0x20) <= 'z') || c == '_' || (c & 0x80) != 0; }
bool ContinuesWord(char c) { return StartsWord(c) || IsDigit(c); }

std::string Enclose(std::string_view text, char mark) {
  std::string result(1, mark);
  for (const char c : text) result.append(c == mark ? 2 : 1, c);
  return result + mark;
}

class Lexer {
 public:
  Lexer(std::string_view text, Location start) : text_(text), location_(start), margin_(start.column) {}

  Token Next() {
    SkipBlanks();
    Token token{.location = location_, .begin = offset_};
    if (offset_ < text_.size()) Read(token);
    token.end = offset_;
    return token;
  }

 private:
  char Peek(size_t ahead = 0) const { return offset_ + ahead < text_.size() ? text_[offset_ + ahead] : '\0'; }
  bool At(std::string_view prefix) const { return text_.substr(offset_).starts_with(prefix); }

  char Advance() {
    const char c = text_[offset_++];
    if (location_.line == 0) return c;
    if (c == '\n') {
      location_ = {location_.line + 1, margin_};
    } else if ((c & 0xC0) != 0x80) {
      ++location_.column;
    }
    return c;
  }

  void AdvanceTo(size_t offset) {
    while (offset_ < std::min(offset, text_.size())) Advance();
  }

  void SkipBlanks() {
    while (true) {
      if (Peek() == ' ' || (Peek() >= '\t' && Peek() <= '\r')) {
        Advance();
      } else if (At("\xC2\xA0")) {
        AdvanceTo(offset_ + 2);
      } else if (At("--")) {
        AdvanceTo(text_.find('\n', offset_));
      } else if (At("/*")) {
        const size_t end = text_.find("*/", offset_ + 2);
        if (end == std::string_view::npos) throw Mistake(location_, "this comment has no closing */");
        AdvanceTo(end + 2);
      } else {
        return;
      }
    }
  }

  void Read(Token& token) {
    const bool escaped = (Peek() | 0x20) == 'e' && Peek(1) == '\'';
    if (escaped) Advance();
    if (Peek() == '\'' || Peek() == '"') {
      token.kind = Peek() == '"' ? Token::Kind::kQuotedName : Token::Kind::kString;
      token.text = ReadQuoted(escaped);
    } else if (At("‘") || At("’") || At("“") || At("”") || At("`")) {
      throw Mistake(location_, "use straight quotes: 'like this' for text, and \"like this\" for a column's name");
    } else if (StartsWord(Peek())) {
      token.kind = Token::Kind::kWord;
      token.text = ReadWord();
    } else if (IsDigit(Peek()) || (Peek() == '.' && IsDigit(Peek(1)))) {
      token.kind = Token::Kind::kNumber;
      token.text = ReadNumber();
    } else if (Peek() == '$') {
      token.kind = Token::Kind::kParameter;
      token.text = ReadParameter();
    } else {
      token.kind = Token::Kind::kSymbol;
      token.text = ReadSymbol();
    }
  }

  std::string ReadWord() {
    std::string word;
    while (ContinuesWord(Peek()) && !At("\xC2\xA0")) word += Advance();
    return word;
  }

  char ReadEscape() {
    constexpr std::string_view kLetters = "ntrbf\\'";
    constexpr std::string_view kMeanings = "\n\t\r\b\f\\'";
    const size_t index = kLetters.find(Peek());
    if (index == std::string_view::npos) {
      throw Mistake(location_, R"(e'...' knows the escapes \n, \t, \r, \b, \f, \\ and \'; use chr() for others)");
    }
    Advance();
    return kMeanings[index];
  }

  std::string ReadQuoted(bool escaped) {
    const Location start = location_;
    const char mark = Advance();
    std::string content;
    while (offset_ < text_.size()) {
      const char c = Advance();
      if (c == mark && Peek() != mark) return content;
      if (c == mark) Advance();
      content += escaped && c == '\\' ? ReadEscape() : c;
    }
    throw Mistake(start, Format("this {0} has no closing {0}", mark));
  }

  void ReadDigits(std::string& number) {
    while (IsDigit(Peek())) {
      number += Advance();
      if (Peek() == '_' && IsDigit(Peek(1))) Advance();
    }
  }

  std::string ReadNumber() {
    const Location start = location_;
    std::string number;
    ReadDigits(number);
    if (Peek() == '.') number += Advance();
    ReadDigits(number);
    if ((Peek() | 0x20) == 'e' && IsDigit(Peek(Peek(1) == '-' || Peek(1) == '+' ? 2 : 1))) {
      number += Advance();
      number += Advance();
      ReadDigits(number);
    }
    if (const std::string rest = ReadWord(); !rest.empty()) {
      throw Mistake(start, Format("{0}{1} is not a number; if it is a column, write \"{0}{1}\"", number, rest));
    }
    return number;
  }

  std::string ReadParameter() {
    const Location start = location_;
    Advance();
    const bool braced = Peek() == '{';
    if (braced) Advance();
    std::string name = ReadWord();
    while (braced && Peek() == ':') {
      name += Advance();
      name += ReadWord();
    }
    if (name.empty() || (braced && Peek() != '}')) throw Mistake(start, "write a parameter as $name or ${name}");
    if (braced) Advance();
    return name;
  }

  std::string ReadSymbol() {
    for (const std::string_view symbol : kSymbols) {
      if (!At(symbol)) continue;
      AdvanceTo(offset_ + symbol.size());
      return std::string(symbol);
    }
    throw Mistake(location_, Format("unexpected {}", Quoted(text_.substr(offset_, 1))));
  }

  std::string_view text_;
  size_t offset_ = 0;
  Location location_;
  int32_t margin_;  // Later lines of a YAML block start in the column of its first.
};

}  // namespace

bool Token::Is(std::string_view word_or_symbol) const {
  return kind == Kind::kSymbol ? text == word_or_symbol : kind == Kind::kWord && EqualsIgnoreCase(text, word_or_symbol);
}

bool Token::IsName() const { return kind == Kind::kQuotedName || (kind == Kind::kWord && !IsReserved(text)); }

TokenStream::TokenStream(std::string_view text, Location start) : text_(text) {
  Lexer lexer(text_, start);
  do {
    tokens_.push_back(lexer.Next());
  } while (tokens_.back().kind != Token::Kind::kEnd);
}

const Token& TokenStream::Peek(size_t ahead) const { return tokens_[std::min(position_ + ahead, tokens_.size() - 1)]; }

const Token& TokenStream::Next() { return AtEnd() ? Peek() : tokens_[position_++]; }

bool TokenStream::Accept(std::string_view words) {
  size_t count = 0;
  while (!words.empty()) {
    const size_t size = std::min(words.find(' '), words.size());
    if (!Peek(count++).Is(words.substr(0, size))) return false;
    words.remove_prefix(std::min(size + 1, words.size()));
  }
  position_ += count;
  return true;
}

void TokenStream::Expect(std::string_view words) {
  if (!Accept(words)) FailExpected(Quoted(words));
}

std::string TokenStream::ExpectName() {
  if (!Peek().IsName()) FailExpected("a name");
  return Next().text;
}

void TokenStream::ExpectEnd() const {
  if (!AtEnd()) FailExpected("an operator or the end");
}

void TokenStream::FailExpected(std::string_view wanted) const {
  const Token& token = Peek();
  const std::string_view typed = std::string_view(text_).substr(token.begin, token.end - token.begin);
  const std::string found = AtEnd() ? "the end" : Quoted(token.kind == Token::Kind::kString ? token.text : typed);
  throw Mistake(token.location, Format("expected {}, but found {}", wanted, found));
}

std::string_view TokenStream::TextSince(size_t position) const {
  if (position >= position_) return {};
  const size_t begin = tokens_[position].begin;
  return std::string_view(text_).substr(begin, tokens_[position_ - 1].end - begin);
}

std::string SqlName(std::string_view name) {
  const bool plain = !name.empty() && !IsDigit(name[0]) && !IsReserved(name) &&
                     std::ranges::all_of(name, [](char c) { return ContinuesWord(c) && (c & 0x80) == 0; });
  return plain ? std::string(name) : Enclose(name, '"');
}

std::string SqlString(std::string_view text) { return Enclose(text, '\''); }

}  // namespace sluice
