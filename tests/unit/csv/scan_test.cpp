// The CSV reader must agree with a plain one at every cut of a file, on every instruction set.
#include <gtest/gtest.h>

#include <map>
#include <numeric>
#include <random>

#include "common/connector/csv/csv_format.h"
#include "tests/unit/csv/each_target.h"

namespace sluice {
namespace {

class MemoryFile final : public InputFile {
 public:
  explicit MemoryFile(const std::string& bytes) : bytes_(bytes) {}
  const std::string& path() const override { return path_; }
  bool seekable() const override { return true; }
  int64_t size() const override { return static_cast<int64_t>(bytes_.size()); }
  size_t ReadAt(int64_t offset, char* into, size_t count) override { return bytes_.copy(into, count, offset); }

 private:
  std::string path_ = "memory.csv";
  const std::string& bytes_;
};

class OneFile final : public FileSet {
 public:
  explicit OneFile(const std::string& bytes) : bytes_(bytes) {}
  size_t count() const override { return 1; }
  std::unique_ptr<InputFile> Open(size_t /*index*/) const override { return std::make_unique<MemoryFile>(bytes_); }

 private:
  const std::string& bytes_;
};

// Each record by its offset: "<text>" or "-" for each value, or else "bad".
using Records = std::map<int64_t, std::string>;

// Follows the manual, and shares no code with the reader.
class PlainReader {
 public:
  PlainReader(const std::string& bytes, size_t width) : bytes_(bytes + "\n"), size_(bytes.size()), width_(width) {}

  Records Read() {
    Records records;
    for (SkipLine(); at_ < size_; SkipLine()) {
      const size_t start = at_;
      std::string record;
      size_t fields = 0;
      bool sound = true;
      do {
        sound = ReadField(record);
        ++fields;
      } while (sound && bytes_[at_] == ',' && ++at_);
      const bool is_empty = sound && record.find('<') == std::string::npos;
      if (is_empty && width_ == 1) records[start] = "-";
      if (!is_empty) records[start] = sound && fields == width_ ? record : "bad";
    }
    return records;
  }

 private:
  void SkipLine() {
    at_ = bytes_.find_first_of("\r\n", at_);
    at_ += bytes_.compare(at_, 2, "\r\n") == 0 ? 2 : 1;
  }

  bool ReadField(std::string& record) {
    if (bytes_[at_] != '"') {
      const size_t end = bytes_.find_first_of(",\r\n", at_);
      record += end == at_ ? "-" : "<" + bytes_.substr(at_, end - at_) + ">";
      at_ = end;
      return true;
    }
    std::string text;
    size_t at = at_ + 1;
    for (; at < size_ && (bytes_[at] != '"' || bytes_[at + 1] == '"'); ++at) text += bytes_[at += bytes_[at] == '"'];
    if (at >= size_ || std::string_view(",\r\n").find(bytes_[at + 1]) == std::string_view::npos) return false;
    record += "<" + text + ">";
    at_ = at + 1;
    return true;
  }

  std::string bytes_;
  size_t size_;
  size_t width_;
  size_t at_ = 0;
};

// With `damage`, one field in so many has stray quotes, delimiters or line ends.
std::string RandomFile(std::mt19937& random, size_t width, size_t rows, uint32_t damage) {
  const auto pick = [&](std::initializer_list<const char*> choices) {
    return choices.begin()[random() % choices.size()];
  };
  std::string file = std::string("a,b,c,d").substr(0, 2 * width - 1) + "\n";
  for (size_t field = 1; field <= rows * width; ++field) {
    const bool quoted = random() % 3 == 0;
    const bool damaged = damage != 0 && random() % damage == 0;
    if (quoted) file += '"';
    for (uint32_t parts = random() % 5; parts > 0; --parts) {
      file +=
          quoted ? pick({"x", "\"\"", ",", "\n", "\r\n", "\r", "é", "1,2\n3,4"}) : pick({"x", "long-words-here", "é"});
      if (damaged) file += pick({"\"", ",", "\n", "\r", "y"});
    }
    if (quoted) file += '"';
    file += field % width != 0 ? "," : pick({"\n", "\n", "\r\n", "\r"});
  }
  if (random() % 2 == 0) file.pop_back();
  return file;
}

class Scan {
 public:
  Scan(const std::string& bytes, size_t width) : file_(bytes) {
    const Option read{.kind = Option::Kind::kMap,
                      .items = {{.text = ",", .key = "delimiter"}, {.text = "0", .key = "skip"}}};
    Schema declared;
    for (uint32_t field = 0; field < width; ++field) {
      declared.push_back({std::string(1, static_cast<char>('a' + field)), TypeKind::kText});
      request_.columns.push_back({.field = field});
    }
    decoder_ = CsvFormat().open_decoder(CsvFormat().bind_decoder(read, OneFile(bytes), declared, {})->state());
  }

  // As the master does: the second range is read again if its guess is proved wrong.
  Records ReadCutAt(int64_t cut) {
    Records records;
    const int64_t seam = ReadRange({0, cut}, std::nullopt, records).end;
    if (cut == file_.size()) return records;
    Records rest;
    if (ReadRange({cut, file_.size()}, std::nullopt, rest).begin != seam) {
      ++wrong_guesses_;
      rest.clear();
      ReadRange({cut, file_.size()}, seam, rest);
    }
    for (const auto& [position, record] : rest) records[position] += record;
    return records;
  }

  int64_t wrong_guesses() const { return wrong_guesses_; }

 private:
  Seams ReadRange(Range range, std::optional<int64_t> seam, Records& records) {
    RangeTracker tracker(range);
    MemoryBudget memory(1 << 30);
    Counters counters;
    const ReadContext context{tracker, seam, memory, counters};
    const std::unique_ptr<Reader> reader = decoder_->Open(file_, request_, context);
    std::vector<BadRecord> bad_records;
    while (const std::optional<size_t> count = reader->Next(bad_records)) {
      std::vector<uint32_t> rows(*count);
      std::iota(rows.begin(), rows.end(), 0);
      const Column positions = reader->Positions(rows);
      RowErrors errors;
      for (size_t index = 0; index < request_.columns.size(); ++index) {
        const Column texts = reader->Load(index, rows, errors);
        for (const uint32_t row : rows) {
          const std::string text(texts.data<Text>()[row].view());
          records[positions.data<int64_t>()[row]] += texts.IsNull(row) ? "-" : "<" + text + ">";
        }
      }
    }
    for (const BadRecord& bad : bad_records) records[bad.position] += "bad";
    return *reader->seams();
  }

  MemoryFile file_;
  ScanRequest request_;
  std::unique_ptr<FileDecoder> decoder_;
  int64_t wrong_guesses_ = 0;
};

using CsvScan = OnEachTarget;
INSTANTIATE_TEST_SUITE_P(, CsvScan, AllTargets(), NameOfTarget);

TEST_P(CsvScan, AgreesWithPlainReaderAtEveryCut) {
  int64_t wrong_guesses = 0;
  for (uint32_t seed = 0; seed < 72; ++seed) {
    std::mt19937 random(seed);
    const size_t width = 1 + seed % 4;
    const std::string file = RandomFile(random, width, 10, seed % 3 * 5);
    const Records expected = PlainReader(file, width).Read();
    Scan scan(file, width);
    for (size_t cut = 1; cut <= file.size(); ++cut) {
      ASSERT_EQ(scan.ReadCutAt(cut), expected) << "cut " << cut << " of " << testing::PrintToString(file);
    }
    wrong_guesses += scan.wrong_guesses();
  }
  EXPECT_GT(wrong_guesses, 0) << "the files must also reach the second reading of a range";
}

TEST_P(CsvScan, AgreesWithPlainReaderOverManyBlocks) {
  for (const uint32_t damage : {0, 300}) {
    std::mt19937 random(damage);
    const std::string file = RandomFile(random, 3, 15'000, damage);
    EXPECT_TRUE(Scan(file, 3).ReadCutAt(file.size() - 1000) == PlainReader(file, 3).Read()) << "damage " << damage;
  }
}

}  // namespace
}  // namespace sluice
