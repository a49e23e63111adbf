#include "tests/unit/files/fixture.h"

#include <fcntl.h>

#include <cstdlib>

#include "common/base/descriptor.h"
#include "common/data/column_builder.h"
#include "common/io/glob.h"
#include "common/io/local_files.h"

namespace sluice {
namespace {

Option AsOption(const Settings& settings) {
  Option map{.kind = Option::Kind::kMap};
  for (const auto& [key, value] : settings) map.items.push_back({.text = value, .key = key});
  return map;
}

}  // namespace

std::string ReadFile(const std::string& path) {
  std::string content(LocalStore()->Find(path).value().size, '\0');
  Descriptor::Open(path, O_RDONLY).ReadAt(0, content.data(), content.size());
  return content;
}

Files ReadTree(const std::string& folder) {
  Files files;
  for (const std::string& path : FindFiles(*LocalStore(), {folder})) {
    files[path.substr(folder.size() + 1)] = ReadFile(path);
  }
  return files;
}

TestAttempt::TestAttempt(const Target& target, Range range, MemoryBudget& memory)
    : range_(range), writer_(target.Open({kStaging, 0, 0, range_, memory})) {}

void TestAttempt::Write(const std::vector<std::string>& lines) {
  ColumnBuilder keys(TypeKind::kText);
  ColumnBuilder texts(TypeKind::kText);
  for (const std::string& line : lines) {
    keys.AppendText(line.substr(0, 1));
    texts.AppendText(line);
  }
  RowErrors errors;
  writer_->Write({lines.size(), {keys.Finish(), texts.Finish()}}, errors);
  EXPECT_TRUE(errors.empty());
}

FilesTest::FilesTest() : folder_(testing::TempDir() + "sluice-test-XXXXXX") {
  SLUICE_CHECK(mkdtemp(folder_.data()) != nullptr);
  folder_ = ResolvePath(folder_);
}

FilesTest::~FilesTest() { LocalStore()->RemoveTree(folder_); }

void FilesTest::WriteFile(const std::string& name, const std::string& content) const {
  MakeFolders(ParentOf(PathOf(name)), Durability::kLater);
  Descriptor::Open(PathOf(name), O_WRONLY | O_CREAT | O_TRUNC).WriteAt(0, content);
}

void FilesTest::Empty() const {
  LocalStore()->RemoveTree(folder_);
  LocalStore()->MakeFolder(folder_);
}

std::shared_ptr<const Source> FilesTest::BindRead(const Settings& settings) const {
  return BindSource(AsOption(settings), {folder_});
}

std::shared_ptr<const Target> FilesTest::BindWrite(const Settings& settings) const {
  auto target = BindTarget(AsOption(settings), {{"key", TypeKind::kText}, {"line", TypeKind::kText}}, {folder_});
  target->Prepare(kStaging);
  return target;
}

std::string FilesTest::Stage(const Target& target, Range range, const std::vector<std::string>& lines) {
  TestAttempt attempt(target, range, memory_);
  attempt.Write(lines);
  return attempt.Finish();
}

}  // namespace sluice
