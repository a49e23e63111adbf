// Reads the column chunks of one leaf, a page at a time.
#pragma once

#include <memory>
#include <optional>

#include "common/connector/parquet/footer.h"
#include "common/connector/parquet/value_decoder.h"
#include "common/io/input_file.h"

namespace sluice::parquet_io {

class ChunkReader {
 public:
  // Reads `read_bytes` ahead where the chunk has them. A larger page passes through `scratch`, which the readers of one
  // thread share. All outlive the reader.
  ChunkReader(const Leaf& leaf, InputFile& file, size_t read_bytes, ByteWriter& scratch);

  // Moves to the start of a chunk.
  void Start(const ChunkPlace& place);
  // An error's row counts among the values.
  LeafRows Read(size_t rows, RowErrors& errors);
  // Outside lists, pages that hold only these rows are not decompressed.
  void Skip(size_t rows);

  const Leaf& leaf() const { return leaf_; }
  size_t memory_bytes() const;

 private:
  // The slots that one page gives to a Read.
  struct Piece {
    size_t slots = 0;
    size_t rows = 0;
  };

  void Fill(char* into, size_t count);
  std::string_view Peek(size_t count);
  PageHeader NextHeader();
  PageHeader NextDataHeader();
  std::string_view TakeStored(const PageHeader& header);
  void Unwrap(const PageHeader& header, Buffer& plain);
  void OpenPage(const PageHeader& header);
  Piece NextPiece(size_t rows) const;

  const Leaf& leaf_;
  InputFile& file_;
  size_t read_bytes_;
  ByteWriter& scratch_;

  int64_t offset_ = 0;  // Of the next byte to take.
  int64_t end_ = 0;
  int64_t slots_left_ = 0;  // In the pages that are still to come.
  std::unique_ptr<Codec> codec_;
  std::optional<DictionaryPage> dictionary_;

  Buffer window_;  // Bytes of the file, from window_offset_ to window_end_.
  int64_t window_offset_ = 0;
  int64_t window_end_ = 0;

  Buffer page_;
  size_t page_slots_ = 0;
  size_t next_slot_ = 0;
  Buffer definitions_;  // As in LeafRows.
  Buffer repetitions_;
  std::unique_ptr<ValueDecoder> values_;
};

}  // namespace sluice::parquet_io
