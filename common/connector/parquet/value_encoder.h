// Encodes the values of pages, directly or through a dictionary.
//
// Values come as a column of stored values without NULLs: bool, int (also for floats), bigint (also for doubles) or
// bytes.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "common/connector/parquet/bytes.h"
#include "common/connector/parquet/page.h"
#include "common/connector/parquet/shape.h"

namespace sluice::parquet_io {

// A leaf's values as they are stored.
Column ToStored(const Leaf& leaf, Column values);

class ValueEncoder {
 public:
  virtual ~ValueEncoder() = default;

  virtual void Add(const Column& values) = 0;
  // About what Finish would append.
  virtual size_t bytes() const = 0;
  // Appends one page's values, and starts again.
  virtual void Finish(ByteWriter& out) = 0;
};

// The encodings without a dictionary that are worth trying, the fastest first.
std::span<const Encoding> DirectEncodings(Physical physical);

std::unique_ptr<ValueEncoder> MakeValueEncoder(Physical physical, Encoding encoding);

// Numbers the distinct values of a column chunk, in the order in which they come.
class Dictionary {
 public:
  static constexpr size_t kMaxEntries = 65535;

  virtual ~Dictionary() = default;

  // Writes each value's number. There must be room for all values as new entries.
  virtual void Add(const Column& values, uint16_t* indices) = 0;
  virtual Column entries() const = 0;
  virtual size_t size() const = 0;
  // Of the entries in a page, and of all that it holds.
  virtual size_t plain_bytes() const = 0;
  virtual size_t memory_bytes() const = 0;
};

// Null for bools.
std::unique_ptr<Dictionary> MakeDictionary(Physical physical);

}  // namespace sluice::parquet_io
