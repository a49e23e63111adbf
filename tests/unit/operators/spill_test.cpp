// What the command line cannot reach: damaged spill files, and merges of more runs than fit in one pass.
#include <fcntl.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <random>

#include "common/base/error.h"
#include "common/data/serialize.h"
#include "common/data/value.h"
#include "worker/operators/sorter.h"

namespace sluice::exec {
namespace {

Batch MixedRows() {
  const Type pair = Type::Struct({{"n", TypeKind::kInt}, {"names", Type::List(TypeKind::kText)}});
  ColumnBuilder texts(TypeKind::kText);
  ColumnBuilder pairs(pair);
  for (int32_t row = 0; row < 9; ++row) {
    row % 4 == 0 ? texts.AppendNull() : texts.AppendText(std::string(static_cast<size_t>(row) * 3, 'x'));
    pairs.child(0).Append(row);
    for (int32_t i = 0; i < row % 3; ++i)
      pairs.child(1).child(0).AppendText(i == 0 ? "short" : "more than twelve bytes");
    pairs.child(1).CloseNested();
    pairs.CloseNested();
  }
  pairs.AppendNull();
  texts.AppendText("");
  return {10, {texts.Finish(), pairs.Finish()}};
}

std::vector<Value> ValuesOf(const Batch& batch) {
  std::vector<Value> values;
  for (const Column& column : batch.columns) {
    for (size_t row = 0; row < batch.rows; ++row) values.push_back(Value::At(column, row));
  }
  return values;
}

class Spill : public testing::Test {
 protected:
  // This process's one spill file, which has no name.
  static Descriptor OpenSpillFile() {
    for (int number = 0; number < 1024; ++number) {
      const std::string link = "/proc/self/fd/" + std::to_string(number);
      char target[4096] = {};
      if (readlink(link.c_str(), target, sizeof(target) - 1) > 0 && std::strstr(target, "/spill-") != nullptr) {
        return Descriptor::Open(link, O_RDWR);
      }
    }
    return {};
  }

  MemoryBudget memory_{1};
  std::string folder_ = testing::TempDir();
  std::atomic<bool> cancelled_ = false;
  std::atomic<int64_t> progress_ = 0;
  Workspace workspace_{memory_, 1, folder_, cancelled_, progress_};
};

TEST_F(Spill, AFlippedBitOrACutFileFailsItsChecksum) {
  SpillFile file;
  const Extent first = file.Write(MixedRows(), workspace_);
  const Extent second = file.Write(MixedRows(), workspace_);
  EXPECT_TRUE(ValuesOf(file.Read(second)) == ValuesOf(MixedRows()));

  const Descriptor raw = OpenSpillFile();
  ASSERT_EQ(ftruncate(raw.number(), first.end()), 0);
  EXPECT_THROW(file.Read(second), Error);
  for (int64_t offset = 0; offset < first.size; ++offset) {
    char byte = 0;
    raw.ReadAt(offset, &byte, 1);
    raw.WriteAt(offset, std::string(1, static_cast<char>(byte ^ 4)));
    EXPECT_THROW(file.Read(first), Error);
    raw.WriteAt(offset, {&byte, 1});
  }
}

TEST_F(Spill, DamagedBytesAreRefusedOrSafeToRead) {
  const Batch batch = MixedRows();
  const std::vector<Type> types{batch.columns[0].type, batch.columns[1].type};
  const Buffer buffer = SerializeBatch(batch);
  const std::string bytes(buffer.data(), buffer.size());
  for (size_t offset = 0; offset < bytes.size(); ++offset) {
    EXPECT_THROW(DeserializeBatch(std::string_view(bytes).substr(0, offset), types), Error);
    std::string damaged = bytes;
    damaged[offset] = static_cast<char>(~damaged[offset]);
    try {
      EXPECT_EQ(ValuesOf(DeserializeBatch(damaged, types)).size(), 20U);
    } catch (const Error& error) {
      EXPECT_EQ(error.kind(), ErrorKind::kTransient);
    }
  }
}

TEST_F(Spill, IntegersTakeTheBytesThatTheirDifferencesNeed) {
  constexpr size_t kRows = 64;
  const auto size_of = [](int64_t first, int64_t other) {
    std::vector<int64_t> values(kRows, other);
    values[0] = first;
    const Batch batch{kRows, {ColumnOf<int64_t>(TypeKind::kBigint, values)}};
    const Buffer bytes = SerializeBatch(batch);
    const Column read = DeserializeBatch(bytes, {&batch.columns[0].type, 1}).columns[0];
    EXPECT_EQ(std::vector(read.data<int64_t>(), read.data<int64_t>() + kRows), values);
    return bytes.size();
  };
  const size_t one_byte = size_of(7, 7);
  EXPECT_EQ(size_of(INT64_MAX, INT64_MIN), one_byte);
  for (const int64_t first : {int64_t{0}, int64_t{-5}, int64_t{1} << 50}) {
    for (const size_t width : {1, 2, 4}) {
      const int64_t reach = int64_t{1} << (8 * width - 1);
      for (const int64_t within : {reach - 1, -reach})
        EXPECT_EQ(size_of(first, first + within), one_byte + (width - 1) * kRows);
      for (const int64_t beyond : {reach, -reach - 1})
        EXPECT_EQ(size_of(first, first + beyond), one_byte + (2 * width - 1) * kRows);
    }
  }
}

TEST_F(Spill, AMergeInSeveralPassesIsStable) {
  constexpr int64_t kRows = 300 * kBatchRows;
  std::mt19937 random(1);
  Sorter sorter({{0}, {{}}}, workspace_);
  for (int64_t sequence = 0; sequence < kRows;) {
    std::vector<int64_t> keys(kBatchRows);
    for (int64_t& key : keys) key = static_cast<int64_t>(random() % 1000);
    sorter.Add(WithSequence({kBatchRows, {ColumnOf<int64_t>(TypeKind::kBigint, keys)}}, sequence));
  }
  std::pair<int64_t, int64_t> last{-1, -1};
  int64_t rows = 0;
  while (const std::optional<Batch> batch = sorter.Next()) {
    for (size_t row = 0; row < batch->rows; ++row, ++rows) {
      const std::pair next{batch->columns[0].data<int64_t>()[row], batch->columns[1].data<int64_t>()[row]};
      ASSERT_LT(std::exchange(last, next), next);
    }
  }
  EXPECT_EQ(rows, kRows);
  EXPECT_GT(workspace_.spilled_bytes, kRows * 4 * 2);  // The rows, of four bytes or more, were written twice.
}

}  // namespace
}  // namespace sluice::exec
