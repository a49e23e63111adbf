#include "common/connector/parquet/chunk_writer.h"

#include <bit>
#include <cmath>
#include <utility>

#include "common/connector/parquet/packing.h"

namespace sluice::parquet_io {
namespace {

constexpr size_t kPageSlots = 24 << 10;
// Small enough to be compressed while it is still in the cache.
constexpr size_t kPageBytes = 96 << 10;

// After a page of some size that hardly shrank, as packed values seldom do, the next few are not tried.
constexpr size_t kTellingPageBytes = 2 << 10;
constexpr size_t kLeastGainParts = 32;
constexpr int kPagesAfterNoGain = 3;
constexpr size_t kCodecSampleBytes = 16 << 10;

constexpr size_t kMaxDictionaryBytes = 16 << 20;
constexpr size_t kFirstCheckValues = 1500;
constexpr size_t kSampleValues = 1024;
constexpr size_t kSampleBytes = 64 << 10;
// So few cost little to look up until the chunk ends.
constexpr double kFewEntries = 4096;
constexpr double kLongValueBytes = 64;
constexpr double kManyRepeats = 4;
// An encoding that is slower to write or read must be this much smaller.
constexpr double kWorthwhileShare = 0.9;

std::span<const uint16_t> AsIndices(const ByteWriter& bytes) {
  return {reinterpret_cast<const uint16_t*>(bytes.data()), bytes.size() / sizeof(uint16_t)};
}

uint16_t Greatest(std::span<const uint16_t> indices) {
  uint16_t greatest = 0;
  for (const uint16_t index : indices) greatest = std::max(greatest, index);
  return greatest;
}

// Without `levels`, all `slots` have the greatest one.
void AppendLevels(std::span<const uint8_t> levels, size_t slots, uint8_t greatest, ByteWriter& out) {
  if (greatest == 0) return;
  out.AppendValue(uint32_t{0});
  const size_t start = out.size();
  if (levels.empty()) {
    out.AppendVarint(slots << 1);
    out.AppendValue(greatest);
  } else {
    AppendHybrid(levels, std::bit_width(greatest), out);
  }
  StoreUnaligned(out.data() + start - sizeof(uint32_t), static_cast<uint32_t>(out.size() - start));
}

}  // namespace

ChunkWriter::ChunkWriter(const Leaf& leaf, PageWorkspace& workspace)
    : leaf_(leaf), workspace_(workspace), extremes_(leaf), direct_encoding_(DirectEncodings(leaf.physical).front()) {}

void ChunkWriter::StartChunk() {
  dictionary_ = MakeDictionary(leaf_.physical);
  next_check_values_ = kFirstCheckValues;
  compresses_quickly_.reset();
  if (!dictionary_) direct_ = MakeValueEncoder(leaf_.physical, direct_encoding_);
}

void ChunkWriter::Add(const LeafRows& rows) {
  if (summary_.slots == 0) StartChunk();
  const Column values = ToStored(leaf_, rows.values);
  if (dictionary_ && dictionary_->size() + values.size > Dictionary::kMaxEntries) SettleDictionary();
  AddLevels(rows);
  if (dictionary_) {
    AddIndices(values);
  } else {
    extremes_.Add(values);
    direct_->Add(values);
  }
  if (open_slots_ >= kPageSlots || (!dictionary_ && direct_->bytes() >= kPageBytes)) ClosePage();
}

void ChunkWriter::AddLevels(const LeafRows& rows) {
  const auto append = [&rows](const Buffer& levels, std::vector<uint8_t>& to) {
    to.insert(to.end(), levels.data<uint8_t>(), levels.data<uint8_t>() + rows.slots);
  };
  if (rows.definitions) {
    definitions_.resize(open_slots_, leaf_.max_definition);
    append(rows.definitions, definitions_);
  }
  if (leaf_.max_repetition > 0) append(rows.repetitions, repetitions_);
  open_slots_ += rows.slots;
  open_values_ += rows.values.size;
  summary_.slots += static_cast<int64_t>(rows.slots);
  summary_.nulls += static_cast<int64_t>(rows.slots - rows.values.size);
}

void ChunkWriter::AddIndices(const Column& values) {
  char* indices = indices_.Reserve(values.size * sizeof(uint16_t));
  dictionary_->Add(values, reinterpret_cast<uint16_t*>(indices));
  indices_.EndAt(indices + values.size * sizeof(uint16_t));
  if (!DictionaryMayPay()) SettleDictionary();
}

void ChunkWriter::ClosePage() {
  if (open_slots_ == 0) return;
  ByteWriter& page = workspace_.page;
  page.Clear();
  if (!definitions_.empty()) definitions_.resize(open_slots_, leaf_.max_definition);
  AppendLevels(repetitions_, open_slots_, leaf_.max_repetition, page);
  AppendLevels(definitions_, open_slots_, leaf_.max_definition, page);
  if (dictionary_) {
    held_pages_.push_back({std::string(page.view()), open_slots_, open_values_});
  } else {
    direct_->Finish(page);
    WriteDataPage(direct_encoding_, open_slots_);
  }
  repetitions_.clear();
  definitions_.clear();
  open_slots_ = 0;
  open_values_ = 0;
}

void ChunkWriter::WritePage(PageKind kind, Encoding encoding, size_t slots, std::string_view stored) {
  const size_t plain_bytes = workspace_.page.size();
  summary_.plain_bytes +=
      static_cast<int64_t>(AppendPage(kind, encoding, slots, plain_bytes, stored, pages_) + plain_bytes);
}

// Text takes the quicker way if that costs little on a sample of the chunk.
std::string_view ChunkWriter::Compressed(Encoding encoding, std::string_view plain) {
  Codec& codec = *workspace_.codec;
  if (encoding != Encoding::kDeltaLength || plain.size() < 2 * kCodecSampleBytes) return codec.Compress(plain);
  if (!compresses_quickly_) {
    const std::string_view sample = plain.substr(plain.size() - kCodecSampleBytes);
    const auto best = static_cast<double>(codec.Compress(sample).size());
    compresses_quickly_ = static_cast<double>(codec.CompressQuickly(sample).size()) * kWorthwhileShare < best;
  }
  return *compresses_quickly_ ? codec.CompressQuickly(plain) : codec.Compress(plain);
}

void ChunkWriter::WriteDataPage(Encoding encoding, size_t slots) {
  const std::string_view plain = workspace_.page.view();
  const bool tries = pages_to_wrap_ == 0;
  const std::string_view stored = tries ? Compressed(encoding, plain) : workspace_.codec->Wrap(plain);
  if (!tries) {
    --pages_to_wrap_;
  } else if (plain.size() >= kTellingPageBytes && stored.size() > plain.size() - plain.size() / kLeastGainParts) {
    pages_to_wrap_ = kPagesAfterNoGain;
  }
  WritePage(PageKind::kData, encoding, slots, stored);
  ++summary_.data_pages[encoding];
}

int ChunkWriter::index_width() const { return std::bit_width(std::max<size_t>(dictionary_->size(), 2) - 1); }

Column ChunkWriter::HeldValues(size_t first, size_t count) const {
  const std::span<const uint16_t> indices = AsIndices(indices_).subspan(first, count);
  return dictionary_->entries().Take(std::vector<uint32_t>(indices.begin(), indices.end()));
}

ChunkWriter::Costs ChunkWriter::SampleCosts() {
  const size_t held = AsIndices(indices_).size();
  const size_t entry_bytes = dictionary_->plain_bytes() / dictionary_->size();
  const size_t count = std::min({held, kSampleValues, kSampleBytes / entry_bytes + 1});
  ByteWriter& page = workspace_.page;
  const auto page_cost = [&] {
    return static_cast<double>(workspace_.codec->Compress(page.view()).size()) / static_cast<double>(count);
  };
  page.Clear();
  AppendHybrid(AsIndices(indices_).last(count), index_width(), page);
  Costs costs{.indices = page_cost()};
  const Column sample = HeldValues(held - count, count);
  for (const Encoding encoding : DirectEncodings(leaf_.physical)) {
    const std::unique_ptr<ValueEncoder> encoder = MakeValueEncoder(leaf_.physical, encoding);
    encoder->Add(sample);
    page.Clear();
    encoder->Finish(page);
    const double cost = page_cost();
    const bool nothing_gained = costs.direct == 0 || costs.direct >= static_cast<double>(leaf_.layout.width);
    if (nothing_gained || cost < costs.direct * kWorthwhileShare) costs = {costs.indices, cost, encoding};
  }
  return costs;
}

double ChunkWriter::ExpectedEntries(size_t values) const {
  const std::span<const uint16_t> indices = AsIndices(indices_);
  const std::span<const uint16_t> first_half = indices.first(indices.size() / 2);
  // Each stretch of that length is taken to bring the same share of the new entries that the one before it brought.
  const double first_entries = Greatest(first_half) + 1.0;
  const auto entries = static_cast<double>(dictionary_->size());
  const double share = (entries - first_entries) / first_entries;
  const double stretches = static_cast<double>(values) / static_cast<double>(first_half.size());
  return share >= 1 ? entries * stretches / 2 : first_entries * (1 - std::pow(share, stretches)) / (1 - share);
}

bool ChunkWriter::DictionaryPays(const Costs& costs, double entries, size_t values) const {
  const auto count = static_cast<double>(values);
  const double entry_bytes = static_cast<double>(dictionary_->plain_bytes()) / static_cast<double>(dictionary_->size());
  // A sample holds too few long values to show what their repeats cost.
  if (entry_bytes > kLongValueBytes && count > kManyRepeats * entries) return true;
  // An entry of text compresses about as well as a value does, but for its length.
  const bool is_text = leaf_.physical == Physical::kBytes;
  const double entry_cost = is_text ? std::min(entry_bytes, costs.direct + sizeof(uint32_t)) : entry_bytes;
  const double index_cost = costs.indices * std::max(1.0, std::log2(entries) / index_width());
  return entries * entry_cost + count * index_cost < count * costs.direct;
}

bool ChunkWriter::DictionaryMayPay() {
  if (dictionary_->plain_bytes() > kMaxDictionaryBytes) return false;
  const size_t held = AsIndices(indices_).size();
  if (held < next_check_values_) return true;
  next_check_values_ = 4 * held;
  const size_t values = std::max(2 * held, kRowGroupRows);
  const double entries = ExpectedEntries(values);
  return entries < kFewEntries || DictionaryPays(SampleCosts(), entries, values);
}

void ChunkWriter::SettleDictionary() {
  ClosePage();
  bool pays = false;
  direct_encoding_ = DirectEncodings(leaf_.physical).front();
  if (dictionary_->size() > 0) {
    const Costs costs = SampleCosts();
    pays = DictionaryPays(costs, static_cast<double>(dictionary_->size()), AsIndices(indices_).size());
    direct_encoding_ = costs.direct_encoding;
  }
  direct_ = MakeValueEncoder(leaf_.physical, direct_encoding_);
  extremes_.Add(dictionary_->entries());
  if (pays) {
    WriteWithDictionary();
  } else {
    WriteWithoutDictionary();
  }
  dictionary_.reset();
  indices_.Clear();
  held_pages_.clear();
}

void ChunkWriter::WriteWithDictionary() {
  ByteWriter& page = workspace_.page;
  const std::unique_ptr<ValueEncoder> plain = MakeValueEncoder(leaf_.physical, Encoding::kPlain);
  plain->Add(dictionary_->entries());
  page.Clear();
  plain->Finish(page);
  WritePage(PageKind::kDictionary, Encoding::kPlain, dictionary_->size(), workspace_.codec->Compress(page.view()));
  summary_.dictionary_bytes = static_cast<int64_t>(pages_.size());
  size_t first = 0;
  for (const HeldPage& held : held_pages_) {
    page.Clear();
    page.Append(held.levels);
    page.AppendValue(static_cast<uint8_t>(index_width()));
    AppendHybrid(AsIndices(indices_).subspan(first, held.values), index_width(), page);
    WriteDataPage(Encoding::kDictionary, held.slots);
    first += held.values;
  }
}

void ChunkWriter::WriteWithoutDictionary() {
  ByteWriter& page = workspace_.page;
  size_t first = 0;
  for (const HeldPage& held : held_pages_) {
    if (held.values > 0) direct_->Add(HeldValues(first, held.values));
    page.Clear();
    page.Append(held.levels);
    direct_->Finish(page);
    WriteDataPage(direct_encoding_, held.slots);
    first += held.values;
  }
}

ChunkSummary ChunkWriter::Finish(ByteSink& sink) {
  if (dictionary_) SettleDictionary();
  ClosePage();
  for (const ByteWriter& block : pages_.blocks()) sink.Write(block.view());
  summary_.stored_bytes = static_cast<int64_t>(pages_.size());
  summary_.extremes = extremes_.Finish();
  pages_ = {};
  return std::exchange(summary_, {});
}

size_t ChunkWriter::bytes() const {
  return pages_.size() + indices_.size() + (dictionary_ ? dictionary_->plain_bytes() : 0) +
         (direct_ ? direct_->bytes() : 0);
}

size_t ChunkWriter::memory_bytes() const {
  return pages_.capacity() + indices_.capacity() + definitions_.capacity() + repetitions_.capacity() +
         (dictionary_ ? dictionary_->memory_bytes() : 0) + (direct_ ? direct_->bytes() : 0);
}

}  // namespace sluice::parquet_io
