#include "common/connector/parquet/chunk_reader.h"

#include <algorithm>
#include <bit>

#include "common/connector/parquet/packing.h"

namespace sluice::parquet_io {
namespace {

// Only statistics of long values make a header longer than the first, and writers keep to the second.
constexpr size_t kUsualHeaderBytes = 1 << 10;
constexpr size_t kMaxHeaderBytes = 16 << 20;
constexpr size_t kMaxPageSlots = 1 << 28;

size_t CountEqual(const uint8_t* levels, size_t count, uint8_t level) {
  // Sums that fit a byte let the compiler keep a whole vector of them.
  constexpr size_t kStretch = 240;
  size_t total = 0;
  for (size_t first = 0; first < count; first += kStretch) {
    uint8_t equal = 0;
    for (size_t i = first, end = std::min(count, first + kStretch); i < end; ++i) equal += levels[i] == level ? 1 : 0;
    total += equal;
  }
  return total;
}

// The encoding that early writers used for levels: from the high bit of each byte down.
void UnpackFromHighBits(std::string_view packed, int width, std::span<uint8_t> levels) {
  size_t bit = 0;
  for (uint8_t& level : levels) {
    level = 0;
    for (int i = 0; i < width; ++i, ++bit)
      level = static_cast<uint8_t>(level << 1 | (packed[bit / 8] >> (7 - bit % 8) & 1));
  }
}

// `size` counts only in pages of version 2.
Buffer ReadLevels(ByteReader& bytes, const PageHeader& header, Encoding encoding, size_t size, uint8_t greatest) {
  const bool version_2 = header.kind == PageKind::kDataV2;
  const std::string_view sized = bytes.Take(version_2 ? size : 0);
  if (greatest == 0) return {};
  const int width = std::bit_width(greatest);
  Buffer memory(header.slots);
  const std::span levels(memory.data<uint8_t>(), header.slots);
  if (encoding == Encoding::kRle) {
    HybridDecoder(version_2 ? sized : bytes.Take(bytes.TakeValue<uint32_t>()), width).Read(levels);
  } else if (encoding == Encoding::kBitPacked) {
    UnpackFromHighBits(bytes.Take((header.slots * width + 7) / 8), width, levels);
  } else {
    Damaged("a page's levels have an unknown encoding");
  }
  uint8_t highest = 0;
  for (const uint8_t level : levels) highest = std::max(highest, level);
  if (highest > greatest) Damaged("a page has a level that its column cannot have");
  return memory;
}

Buffer JoinLevels(std::span<const LeafRows> pieces, size_t slots, Buffer LeafRows::* member, uint8_t if_absent) {
  if (std::ranges::none_of(pieces, [member](const LeafRows& piece) { return static_cast<bool>(piece.*member); }))
    return {};
  Buffer joined = Buffer::Filled(slots, if_absent);
  char* next = joined.data();
  for (const LeafRows& piece : pieces) {
    if (piece.*member) std::memcpy(next, (piece.*member).data(), piece.slots);
    next += piece.slots;
  }
  return joined;
}

LeafRows Join(const Leaf& leaf, std::span<const LeafRows> pieces, size_t value_count) {
  LeafRows joined{.values = Column::Allocate(leaf.type, value_count)};
  Column& values = joined.values;
  const size_t width = leaf.type.width();
  size_t first = 0;
  for (const LeafRows& piece : pieces) {
    std::memcpy(values.values.data() + first * width, piece.values.values.data(), piece.values.size * width);
    values.owners.insert(values.owners.end(), piece.values.owners.begin(), piece.values.owners.end());
    for (size_t row = 0; piece.values.validity && row < piece.values.size; ++row) {
      if (piece.values.IsNull(row)) values.SetNull(first + row);
    }
    first += piece.values.size;
    joined.slots += piece.slots;
  }
  joined.definitions = JoinLevels(pieces, joined.slots, &LeafRows::definitions, leaf.max_definition);
  joined.repetitions = JoinLevels(pieces, joined.slots, &LeafRows::repetitions, 0);
  return joined;
}

}  // namespace

ChunkReader::ChunkReader(const Leaf& leaf, InputFile& file, size_t read_bytes, ByteWriter& scratch)
    : leaf_(leaf), file_(file), read_bytes_(read_bytes), scratch_(scratch) {}

void ChunkReader::Start(const ChunkPlace& place) {
  offset_ = window_offset_ = window_end_ = place.offset;
  end_ = place.offset + place.size;
  slots_left_ = place.slots;
  codec_ = MakeCodec(place.compression);
  values_.reset();
  dictionary_.reset();
  page_slots_ = next_slot_ = 0;
}

// With the next bytes, which are more than the window holds.
void ChunkReader::Fill(char* into, size_t count) {
  const auto kept = static_cast<size_t>(std::max<int64_t>(window_end_ - offset_, 0));
  if (kept > 0) std::memmove(into, window_.data() + (offset_ - window_offset_), kept);
  if (file_.ReadAt(offset_ + static_cast<int64_t>(kept), into + kept, count - kept) != count - kept)
    Damaged("it ends too early");
}

// The next `count` bytes, or fewer at the end of the chunk. They hold until the next call.
std::string_view ChunkReader::Peek(size_t count) {
  const auto left = static_cast<size_t>(end_ - offset_);
  count = std::min(count, left);
  if (offset_ + static_cast<int64_t>(count) > window_end_) {
    const size_t size = std::min(left, std::max(count, read_bytes_));
    const Buffer window = size <= window_.size() ? window_ : Buffer(size);
    Fill(window.data(), size);
    window_ = window;
    window_offset_ = offset_;
    window_end_ = offset_ + static_cast<int64_t>(size);
  }
  return {window_.data() + (offset_ - window_offset_), count};
}

PageHeader ChunkReader::NextHeader() {
  for (size_t wanted = kUsualHeaderBytes;; wanted *= 16) {
    const std::string_view ahead = Peek(wanted);
    ByteReader bytes(ahead);
    PageHeader header;
    try {
      header = ReadPageHeader(bytes);
    } catch (const Error&) {
      if (ahead.size() < wanted || wanted >= kMaxHeaderBytes) throw;
      continue;
    }
    offset_ += static_cast<int64_t>(ahead.size() - bytes.rest().size());
    if (static_cast<int64_t>(header.stored_bytes) > end_ - offset_)
      Damaged("a page passes the end of its column chunk");
    if (header.slots > kMaxPageSlots) Throw(ErrorKind::kFailed, "a page has more than {} values", kMaxPageSlots);
    return header;
  }
}

// Reads the dictionary if it comes first.
PageHeader ChunkReader::NextDataHeader() {
  if (slots_left_ == 0) Damaged("a column has fewer values than its row group has rows");
  PageHeader header = NextHeader();
  for (; header.kind != PageKind::kData && header.kind != PageKind::kDataV2; header = NextHeader()) {
    if (header.kind != PageKind::kDictionary) {
      TakeStored(header);
      continue;
    }
    if (dictionary_) Damaged("a column chunk has two dictionaries");
    Buffer plain;
    Unwrap(header, plain);
    dictionary_ = ReadDictionary(leaf_, plain.Slice(0, header.plain_bytes), header.slots);
  }
  slots_left_ -= static_cast<int64_t>(header.slots);
  if (slots_left_ < 0) Damaged("a page has more values than its column chunk");
  return header;
}

std::string_view ChunkReader::TakeStored(const PageHeader& header) {
  const size_t size = header.stored_bytes;
  const bool is_large = size > std::max(read_bytes_, window_.size());
  if (is_large) Fill(scratch_.Reserve(size), size);
  const std::string_view stored = is_large ? std::string_view(scratch_.data(), size) : Peek(size);
  if (header.checksum && *header.checksum != PageChecksum(stored)) {
    Damaged(Format("the page at byte {} has a wrong checksum", offset_));
  }
  offset_ += static_cast<int64_t>(stored.size());
  return stored;
}

// Puts the page's bytes at the start of `plain`, whose memory is used again if nothing else refers to it.
void ChunkReader::Unwrap(const PageHeader& header, Buffer& plain) {
  const std::string_view stored = TakeStored(header);

  const size_t raw_bytes = header.compressed ? header.definition_bytes + header.repetition_bytes : header.plain_bytes;
  if (raw_bytes > stored.size() || raw_bytes > header.plain_bytes) Damaged("a page header holds an impossible size");
  if (!plain.unique() || plain.size() < header.plain_bytes)
    plain = Buffer(header.plain_bytes + header.plain_bytes / 16);
  std::copy_n(stored.data(), raw_bytes, plain.data());
  const std::span rest(plain.data() + raw_bytes, header.plain_bytes - raw_bytes);
  if (!rest.empty() && !codec_->Decompress(stored.substr(raw_bytes), rest)) Damaged("a page cannot be decompressed");
}

void ChunkReader::OpenPage(const PageHeader& header) {
  values_.reset();
  Unwrap(header, page_);
  ByteReader bytes({page_.data(), header.plain_bytes});
  repetitions_ = ReadLevels(bytes, header, header.repetition_encoding, header.repetition_bytes, leaf_.max_repetition);
  definitions_ = ReadLevels(bytes, header, header.definition_encoding, header.definition_bytes, leaf_.max_definition);
  const size_t count =
      definitions_ ? CountEqual(definitions_.data<uint8_t>(), header.slots, leaf_.max_definition) : header.slots;
  if (count == header.slots) definitions_ = {};
  values_ = MakeValueDecoder(leaf_, header.encoding, page_, bytes.rest(), count, dictionary_);
  page_slots_ = header.slots;
  next_slot_ = 0;
}

ChunkReader::Piece ChunkReader::NextPiece(size_t rows) const {
  const size_t slots = page_slots_ - next_slot_;
  if (leaf_.max_repetition == 0) return {std::min(rows, slots), std::min(rows, slots)};
  const uint8_t* repetitions = repetitions_.data<uint8_t>() + next_slot_;
  Piece piece;
  for (; piece.slots < slots; ++piece.slots) {
    const size_t started = piece.rows + (repetitions[piece.slots] == 0 ? 1 : 0);
    if (started > rows) break;
    piece.rows = started;
  }
  return piece;
}

LeafRows ChunkReader::Read(size_t rows, RowErrors& errors) {
  std::vector<LeafRows> pieces;
  size_t value_count = 0;
  // A list may go on in the next page.
  while (rows > 0 || (leaf_.max_repetition > 0 && next_slot_ == page_slots_ && slots_left_ > 0)) {
    if (next_slot_ == page_slots_) OpenPage(NextDataHeader());
    const Piece piece = NextPiece(rows);
    LeafRows& read = pieces.emplace_back(piece.slots);
    const size_t count = definitions_
                             ? CountEqual(definitions_.data<uint8_t>() + next_slot_, piece.slots, leaf_.max_definition)
                             : piece.slots;
    if (count < piece.slots) read.definitions = definitions_.Slice(next_slot_, piece.slots);
    if (repetitions_) read.repetitions = repetitions_.Slice(next_slot_, piece.slots);
    const size_t first_error = errors.size();
    read.values = values_->Read(count, errors);
    for (size_t i = first_error; i < errors.size(); ++i) errors[i].row += static_cast<uint32_t>(value_count);
    value_count += count;
    next_slot_ += piece.slots;
    rows -= piece.rows;
  }
  return pieces.size() == 1 ? std::move(pieces.front()) : Join(leaf_, pieces, value_count);
}

void ChunkReader::Skip(size_t rows) {
  RowErrors ignored;
  while (rows > 0) {
    const size_t in_page = page_slots_ - next_slot_;
    if (leaf_.max_repetition > 0 || rows < in_page) {
      const size_t count = std::min(rows, kBatchRows);
      Read(count, ignored);
      rows -= count;
    } else if (in_page > 0) {
      next_slot_ = page_slots_;
      rows -= in_page;
    } else if (const PageHeader header = NextDataHeader(); header.slots <= rows) {
      offset_ += static_cast<int64_t>(header.stored_bytes);
      rows -= header.slots;
    } else {
      OpenPage(header);
    }
  }
}

size_t ChunkReader::memory_bytes() const {
  return window_.size() + page_.size() + definitions_.size() + repetitions_.size() +
         (dictionary_ ? dictionary_->entries.bytes() : 0);
}

}  // namespace sluice::parquet_io
