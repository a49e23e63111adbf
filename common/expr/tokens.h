// SQL text as a stream of tokens, for the expression parser and for parsers of whole statements.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/option.h"

namespace sluice {

struct Token {
  enum class Kind : uint8_t {
    kWord,        // A keyword or a name, as typed.
    kQuotedName,  // "Unit Price", without its quotes.
    kString,      // 'it''s', without its quotes.
    kNumber,
    kParameter,  // $name or ${name}, without its marks.
    kSymbol,
    kEnd,
  };

  Kind kind = Kind::kEnd;
  std::string text;
  Location location;
  size_t begin = 0;  // Offsets in the whole text.
  size_t end = 0;

  // Whether this is the given symbol, or the given word in any letter case.
  bool Is(std::string_view word_or_symbol) const;
  // Whether it can name a column without quotes being added: quoted, or a word that SQL does not reserve.
  bool IsName() const;
};

// Skips white space and comments. Every method throws a Mistake where the text is wrong.
class TokenStream {
 public:
  // `start` is where the text stands in the user's file.
  TokenStream(std::string_view text, Location start);

  // Past the last token comes kEnd, again and again.
  const Token& Peek(size_t ahead = 0) const;
  const Token& Next();
  bool AtEnd() const { return Peek().kind == Token::Kind::kEnd; }

  // Consumes a symbol, a word, or several with spaces between them ("order by"), if all of them come next.
  bool Accept(std::string_view words);
  void Expect(std::string_view words);
  std::string ExpectName();
  void ExpectEnd() const;

  // Throws "expected <wanted>, but found <the next token>".
  [[noreturn]] void FailExpected(std::string_view wanted) const;

  // For looking far ahead and coming back.
  size_t position() const { return position_; }
  // The text as typed, from the token at `position` to the last one consumed.
  std::string_view TextSince(size_t position) const;

 private:
  std::string text_;
  std::vector<Token> tokens_;
  size_t position_ = 0;
};

// The name as SQL: in double quotes unless it is a plain word.
std::string SqlName(std::string_view name);
// The text as SQL, in single quotes.
std::string SqlString(std::string_view text);

}  // namespace sluice
