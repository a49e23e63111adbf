// Decodes the values of one data page, in any of the format's encodings.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "common/connector/parquet/page.h"
#include "common/connector/parquet/shape.h"

namespace sluice::parquet_io {

// Thrown where an INT96 timestamp that is read as microseconds has a fraction of one.
class NanosecondsFound : public std::exception {};

class ValueDecoder {
 public:
  virtual ~ValueDecoder() = default;

  // The next values, of the leaf's type. One that the type cannot hold becomes NULL and an error.
  virtual Column Read(size_t count, RowErrors& errors) = 0;
};

struct DictionaryPage {
  Column entries;
  std::string fault;  // Why some entries are NULL.
};

// `bytes` are the end of `page`, and hold `count` values. The leaf and the dictionary outlive the decoder.
std::unique_ptr<ValueDecoder> MakeValueDecoder(const Leaf& leaf, Encoding encoding, const Buffer& page,
                                               std::string_view bytes, size_t count,
                                               const std::optional<DictionaryPage>& dictionary);

DictionaryPage ReadDictionary(const Leaf& leaf, const Buffer& page, size_t count);

// A value from a chunk's statistics, as a column of one row. Nothing if it is no value of the leaf.
std::optional<Column> ReadBound(const Leaf& leaf, std::string_view bound);

}  // namespace sluice::parquet_io
