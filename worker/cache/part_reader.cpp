#include <fcntl.h>

#include "common/base/codec.h"
#include "common/data/serialize.h"
#include "worker/cache/part_file.h"

namespace sluice {
namespace {

class CacheReader final : public Reader {
 public:
  CacheReader(const ScanInput& scan, const CacheAccess& cache, RangeTracker& range)
      : scan_(scan), cached_(*scan.cached), cache_(cache), range_(range), next_unit_(range.range().begin) {}

  std::optional<size_t> Next(std::vector<BadRecord>& /*bad_records*/) override {
    if (range_.Claim(next_unit_ + 1) <= next_unit_) return std::nullopt;
    const int64_t unit = next_unit_++;
    for (; part_ < cached_.parts.size() && unit >= part_begin_ + part().blocks; blocks_.clear()) {
      part_begin_ += cached_.parts[part_++].blocks;
    }
    // An entry without rows has one unit all the same.
    if (part_ == cached_.parts.size()) return 0;
    OrLost([&] {
      if (blocks_.empty()) OpenPart();
      block_ = &blocks_.at(unit - part_begin_);
      if (!is_local()) FetchBlock();
    });
    return block_->rows;
  }

  Column Load(size_t index, Rows rows, RowErrors& /*errors*/) override {
    return ColumnAt(cached_.columns[index], scan_.request.columns[index].column.type, rows);
  }

  Column Positions(Rows rows) override {
    Column positions = ColumnAt(cached_.position_column, TypeKind::kBigint, rows);
    for (int64_t& position : std::span(positions.data<int64_t>(), positions.size)) position -= cached_.position_base;
    return positions;
  }

 private:
  const CachePart& part() const { return cached_.parts[part_]; }
  bool is_local() const { return part().holder == cache_.holder; }

  void OrLost(const std::function<void()>& work) const {
    try {
      work();
    } catch (const Error& error) {
      throw CacheLost(error.what(), cached_.entry);
    }
  }

  std::vector<std::string> Fetch(std::vector<Extent> extents) const {
    auto reply = Decode<CacheReply>(cache_.ask(part().address, Encode(CacheRequest{part().file, std::move(extents)})));
    if (!reply.problem.empty()) Throw(ErrorKind::kFailed, "{}", reply.problem);
    return std::move(reply.pieces);
  }

  Buffer ReadLocal(const Extent& extent) const {
    Buffer bytes(static_cast<size_t>(extent.size));
    file_.ReadChecked(extent, bytes.data());
    return bytes;
  }

  void OpenPart() {
    if (!is_local()) {
      blocks_ = Decode<std::vector<CacheBlock>>(Fetch({part().index}).at(0));
      return;
    }
    file_ = Descriptor::Open(cache_.folder.PathOf(part().file), O_RDONLY);
    const Buffer index = ReadLocal(part().index);
    blocks_ = Decode<std::vector<CacheBlock>>({index.data(), index.size()});
  }

  // One round trip costs less than the columns that a filter might have spared.
  void FetchBlock() {
    std::vector<uint32_t> places = cached_.columns;
    if (scan_.position != 0) places.push_back(cached_.position_column);
    std::vector<Extent> extents;
    extents.reserve(places.size());
    for (const uint32_t place : places) extents.push_back(block_->columns.at(place));
    std::vector<std::string> pieces = Fetch(std::move(extents));
    for (size_t i = 0; i < places.size(); ++i) fetched_[places[i]] = std::move(pieces.at(i));
  }

  Column ColumnAt(uint32_t place, const Type& type, Rows rows) const {
    Batch batch;
    OrLost([&] {
      batch = is_local() ? DeserializeBatch(ReadLocal(block_->columns.at(place)), {&type, 1})
                         : DeserializeBatch(fetched_.at(place), {&type, 1});
    });
    return std::move(exec::KeepRows(std::move(batch), rows).columns[0]);
  }

  const ScanInput& scan_;
  const CachedInput& cached_;
  const CacheAccess& cache_;
  RangeTracker& range_;
  int64_t next_unit_;
  size_t part_ = 0;
  int64_t part_begin_ = 0;          // Its first unit.
  std::vector<CacheBlock> blocks_;  // Of the part, once it is open.
  const CacheBlock* block_ = nullptr;
  Descriptor file_;
  std::map<uint32_t, std::string> fetched_;  // The block's columns, if another worker holds it.
};

}  // namespace

std::unique_ptr<Reader> OpenCacheReader(const ScanInput& scan, const CacheAccess& cache, RangeTracker& range) {
  return std::make_unique<CacheReader>(scan, cache, range);
}

}  // namespace sluice
