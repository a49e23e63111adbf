// Writes the column chunks of one leaf, choosing each one's encoding from its values.
//
// A chunk starts with a dictionary, and holds its pages as indices. Now and then, and at its end, a
// sample is encoded both ways. If the dictionary loses, what is held is encoded again directly, and so is the rest.
#pragma once

#include <memory>
#include <vector>

#include "common/connector/parquet/footer.h"
#include "common/connector/parquet/statistics.h"
#include "common/connector/parquet/value_encoder.h"

namespace sluice::parquet_io {

inline constexpr size_t kRowGroupRows = 128 << 10;

// Shared by the columns of one writer, so that it stays in the cache.
struct PageWorkspace {
  std::unique_ptr<Codec> codec;
  ByteWriter page;
};

class ChunkWriter {
 public:
  // Both outlive the writer.
  ChunkWriter(const Leaf& leaf, PageWorkspace& workspace);

  // Takes whole rows.
  void Add(const LeafRows& rows);
  // Writes the chunk, and starts the next.
  ChunkSummary Finish(ByteSink& sink);

  // About the size of the chunk so far, and the memory that the writer holds.
  size_t bytes() const;
  size_t memory_bytes() const;

 private:
  // A page whose values are still indices.
  struct HeldPage {
    std::string levels;
    size_t slots = 0;
    size_t values = 0;
  };

  // In bytes for each value, after compression.
  struct Costs {
    double indices = 0;
    double direct = 0;
    Encoding direct_encoding = Encoding::kPlain;
  };

  void StartChunk();
  void AddLevels(const LeafRows& rows);
  void AddIndices(const Column& values);
  void ClosePage();
  // Both write the page in the workspace.
  void WritePage(PageKind kind, Encoding encoding, size_t slots, std::string_view stored);
  std::string_view Compressed(Encoding encoding, std::string_view plain);
  void WriteDataPage(Encoding encoding, size_t slots);

  int index_width() const;
  Column HeldValues(size_t first, size_t count) const;
  Costs SampleCosts();
  double ExpectedEntries(size_t values) const;
  bool DictionaryPays(const Costs& costs, double entries, size_t values) const;
  bool DictionaryMayPay();
  // Writes the held pages in the cheaper way, and goes on without a dictionary.
  void SettleDictionary();
  void WriteWithDictionary();
  void WriteWithoutDictionary();

  const Leaf& leaf_;
  PageWorkspace& workspace_;
  ChunkSummary summary_;
  ExtremesTracker extremes_;
  ByteChain pages_;
  std::optional<bool> compresses_quickly_;
  int pages_to_wrap_ = 0;

  // The open page. Definitions are left out for as long as all are the greatest.
  size_t open_slots_ = 0;
  size_t open_values_ = 0;
  std::vector<uint8_t> definitions_;
  std::vector<uint8_t> repetitions_;

  std::unique_ptr<Dictionary> dictionary_;  // Null once values are encoded directly.
  ByteWriter indices_;
  std::vector<HeldPage> held_pages_;
  size_t next_check_values_ = 0;

  Encoding direct_encoding_;
  std::unique_ptr<ValueEncoder> direct_;
};

}  // namespace sluice::parquet_io
