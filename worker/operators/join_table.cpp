#include "worker/operators/join_table.h"

#include <algorithm>
#include <numeric>

#include "common/base/strings.h"
#include "common/text/format.h"

namespace sluice::exec {
namespace {

constexpr size_t kLargestDictionary = 4096;

Batch WithoutNullKeys(Batch batch, const Places& keys) {
  for (const size_t key : keys) {
    if (const uint8_t* valid = batch.columns[key].valid()) {
      const std::vector<uint32_t> rows = RowsWhere(batch.rows, [valid](uint32_t row) { return valid[row] != 0; });
      batch = KeepRows(std::move(batch), rows);
    }
  }
  return batch;
}

}  // namespace

JoinTable::Payload::Payload(const Type& type) : builder_(type) {
  if (type.storage() == Storage::kText) dictionary_.emplace();
}

void JoinTable::Payload::Append(const Column& column) {
  has_nulls_ |= static_cast<bool>(column.validity);
  if (dictionary_) {
    std::vector<uint32_t> ids;
    dictionary_->Insert({column.size, {column}}, ids);
    if (dictionary_->size() <= kLargestDictionary) {
      codes_.insert(codes_.end(), ids.begin(), ids.end());
      return;
    }
    builder_.AppendRows(dictionary_->keys()[0], std::vector<uint32_t>(codes_.begin(), codes_.end()));
    dictionary_.reset();
    codes_ = std::vector<uint16_t>();
  }
  builder_.AppendAll(column);
}

void JoinTable::Payload::Seal(bool pad) {
  if (!codes_.empty()) {
    builder_.AppendAll(dictionary_->keys()[0]);
    codes_.push_back(static_cast<uint16_t>(builder_.size()));
  }
  dictionary_.reset();
  if (pad) builder_.AppendNull();
  values_ = FinishBundled(builder_);
}

size_t JoinTable::Payload::bytes() const {
  return builder_.bytes() + values_.bytes() + codes_.capacity() * sizeof(uint16_t) +
         (dictionary_ ? dictionary_->bytes() : 0);
}

Column JoinTable::Payload::Gather(Rows rows, bool padded) const {
  std::vector<uint32_t> entries;
  if (!codes_.empty()) {
    entries.resize(rows.size());
    for (size_t i = 0; i < rows.size(); ++i) entries[i] = codes_[rows[i]];
    rows = entries;
  }
  if (padded || has_nulls_ || !values_.validity) return values_.Take(rows);
  Column present = values_;
  present.validity = {};
  return present.Take(rows);
}

JoinTable::JoinTable(const JoinOp& op, const Layout& build, const Layout& payload)
    : op_(op), key_places_(PlacesOf(build, op.build_keys)), payload_places_(PlacesOf(build, payload)) {
  for (const size_t place : key_places_) key_names_.push_back(build[place].name);
  for (const ColumnRef& column : payload) payload_.emplace_back(column.type);
}

void JoinTable::Add(const Batch& input) {
  const Batch batch = op_.nulls_match || KeepsUnmatchedBuild(op_.kind) ? input : WithoutNullKeys(input, key_places_);
  if (batch.rows == 0) return;
  const Batch keys = Project(batch, key_places_);
  std::vector<uint32_t> ids;
  keys_.Insert(keys, ids);
  if (!EmitsPairs(op_.kind) && !op_.residual) {
    rows_ = static_cast<uint32_t>(keys_.size());
    return;
  }
  if (keys_.size() < rows_ + batch.rows) {
    for (size_t row = 0; op_.kind == JoinKind::kLookup && row < batch.rows; ++row) {
      if (ids[row] < rows_ + row) ThrowRepeated(keys, row);
    }
    if (key_of_row_.empty()) {
      key_of_row_.resize(rows_);
      std::iota(key_of_row_.begin(), key_of_row_.end(), 0);
    }
    key_of_row_.insert(key_of_row_.end(), ids.begin(), ids.end());
  }
  for (size_t i = 0; i < payload_.size(); ++i) payload_[i].Append(batch.columns[payload_places_[i]]);
  rows_ += static_cast<uint32_t>(batch.rows);
}

void JoinTable::RequireAbsent(const Batch& batch) const {
  const Batch keys = Project(batch, key_places_);
  std::vector<uint32_t> ids;
  Find(keys, ids);
  for (size_t row = 0; row < batch.rows; ++row) {
    if (ids[row] != KeyTable::kAbsent) ThrowRepeated(keys, row);
  }
}

void JoinTable::ThrowRepeated(const Batch& keys, size_t row) const {
  std::vector<std::string> parts;
  for (size_t i = 0; i < key_names_.size(); ++i) {
    parts.push_back(Format("{} = {}", key_names_[i], Quoted(FormatValue(Value::At(keys.columns[i], row)))));
  }
  if (parts.empty())
    Throw(ErrorKind::kFailed, "{} has more than one row, where at most one is allowed", op_.build_name);
  Throw(ErrorKind::kFailed,
        "a lookup needs each key once, but {} has {} more than once; dedupe it first, or use a join", op_.build_name,
        Join(parts));
}

void JoinTable::Seal() {
  for (Payload& column : payload_) column.Seal(KeepsUnmatchedProbe(op_.kind));
  if (unique()) return;
  starts_.assign(keys_.size() + 1, 0);
  for (const uint32_t id : key_of_row_) ++starts_[id];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  rows_by_key_.resize(rows_);
  for (uint32_t row = rows_; row-- > 0;) rows_by_key_[--starts_[key_of_row_[row]]] = row;
  key_of_row_ = std::vector<uint32_t>();
}

size_t JoinTable::bytes() const {
  size_t total = keys_.bytes() + (unique() ? 0 : (keys_.size() + 2 * size_t{rows_}) * sizeof(uint32_t));
  for (const Payload& column : payload_) total += column.bytes();
  return total;
}

void JoinTable::Find(const Batch& keys, std::vector<uint32_t>& ids) const {
  keys_.Find(keys, ids);
  // Only these kinds keep NULL keys that must not match.
  if (op_.nulls_match || !KeepsUnmatchedBuild(op_.kind)) return;
  for (const Column& key : keys.columns) {
    for (size_t row = 0; key.validity && row < keys.rows; ++row) {
      if (key.IsNull(row)) ids[row] = KeyTable::kAbsent;
    }
  }
}

}  // namespace sluice::exec
