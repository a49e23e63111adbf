// Attempts that overlap, fail and run again, and inputs or staged parts that change under a job.
#include <unistd.h>

#include <algorithm>
#include <random>

#include "common/base/codec.h"
#include "common/connector/file/spool.h"
#include "common/io/glob.h"
#include "common/io/local_files.h"
#include "tests/unit/files/fixture.h"

namespace sluice {
namespace {

class StagingTest : public FilesTest {
 protected:
  std::string Staged(const std::string& name) const { return PathOf(Format(".sluice-{}/{}", kStaging, name)); }

  std::string Commit(const Target& target, const std::vector<std::string>& receipts) const {
    target.Publish(kStaging, target.Assemble(kStaging, receipts));
    return ReadFile(target.Describe());
  }

  static std::vector<size_t> Lost(const Target& target, const std::vector<std::string>& receipts) {
    try {
      target.Assemble(kStaging, receipts);
    } catch (const StagedOutputLost& lost) {
      return lost.receipts();
    }
    return {};
  }

  // The message with which reading the whole source fails.
  std::string ReadFailure(const Source& source, const std::function<void()>& after_first_block) {
    RangeTracker range({0, source.units()});
    Counters counters;
    const ScanRequest request;
    const ReadContext context{range, std::nullopt, memory_, counters};
    std::vector<BadRecord> bad;
    const auto reader = source.Open(request, context);
    EXPECT_TRUE(reader->Next(bad));
    after_first_block();
    try {
      while (reader->Next(bad)) continue;
    } catch (const Error& error) {
      EXPECT_EQ(error.kind(), ErrorKind::kFailed);
      return error.what();
    }
    return "";
  }
};

TEST_F(StagingTest, AttemptsThatEndOutOfOrderAreNotCopied) {
  const auto target = BindWrite({{"path", "out.csv"}});
  const std::string filler(3 << 20, 'b');
  TestAttempt first(*target, {0, 5}, memory_);
  const std::string third = Stage(*target, {7, 9}, {"c"});
  const std::string second = Stage(*target, {5, 7}, {filler});
  first.Write({"a"});
  const std::vector<std::string> receipts = {first.Finish(), second, third};

  const std::string whole = "key,line\na,a\nb," + filler + "\nc,c\n";
  ASSERT_TRUE(files::TrySealSpool(ParentOf(Staged("spool"))));
  EXPECT_TRUE(ReadFile(Staged("spool")).starts_with(whole));
  const uint64_t spool = InodeOf(Staged("spool"));
  EXPECT_TRUE(Commit(*target, receipts) == whole);
  EXPECT_EQ(InodeOf(PathOf("out.csv")), spool);
  EXPECT_EQ(memory_.used_bytes(), 0);
}

TEST_F(StagingTest, AnAttemptThatOutlivesItsJobCannotChangeThePublishedFile) {
  const auto target = BindWrite({{"path", "out.csv"}});
  const std::string first = Stage(*target, {0, 1}, {"a"});
  TestAttempt late(*target, {1, 2}, memory_);
  const std::string second = Stage(*target, {1, 2}, {"b"});
  EXPECT_EQ(Commit(*target, {first, second}), "key,line\na,a\nb,b\n");
  late.Write({"late"});
  late.Finish();
  EXPECT_EQ(ReadFile(PathOf("out.csv")), "key,line\na,a\nb,b\n");
}

TEST_F(StagingTest, AnAttemptThatStartsAfterItsJobCannotChangeThePublishedFile) {
  const auto target = BindWrite({{"path", "out.csv"}});
  const std::vector<std::string> receipts = {Stage(*target, {0, 1}, {"a"})};
  const std::string assembled = target->Assemble(kStaging, receipts);
  Stage(*target, {1, 2}, {"late"});
  target->Publish(kStaging, assembled);
  EXPECT_EQ(ReadFile(PathOf("out.csv")), "key,line\na,a\n");
}

TEST_F(StagingTest, AnyInterleavingGivesTheWinnersInOrder) {
  for (unsigned seed = 0; seed < 40; ++seed) {
    std::mt19937 random(seed);
    Empty();
    // With the small budget, fragments do not fit in memory.
    MemoryBudget memory(seed % 2 == 0 ? 1 << 30 : 4 << 20);
    const auto target = BindWrite({{"path", "out.csv"}});
    struct Running {
      int64_t unit;
      std::unique_ptr<TestAttempt> attempt;
      std::string rows;
    };
    std::vector<int64_t> pending = {7, 6, 5, 4, 3, 2, 1, 0};
    if (seed % 5 == 0) std::ranges::shuffle(pending, random);
    std::vector<Running> running;
    std::vector<std::string> receipts(pending.size());
    std::vector<std::string> rows(pending.size());
    while (!pending.empty() || !running.empty()) {
      if (running.empty() || (!pending.empty() && running.size() < 3 && random() % 2 == 0)) {
        const int64_t unit = pending.back();
        running.push_back({unit, std::make_unique<TestAttempt>(*target, Range{unit, unit + 1}, memory)});
        pending.pop_back();
      }
      const auto chosen = running.begin() + static_cast<int64_t>(random() % running.size());
      if (random() % 3 != 0) {
        const std::string line(1 + random() % (random() % 8 == 0 ? 1'500'000 : 50),
                               static_cast<char>('a' + random() % 26));
        chosen->attempt->Write({line});
        chosen->rows += Format("{},{}\n", line[0], line);
        continue;
      }
      const unsigned fate = seed % 3 == 0 ? random() % 8 : 2;  // 0 fails, 1 finishes and loses, and the others win.
      if (fate != 0) receipts[chosen->unit] = chosen->attempt->Finish();
      rows[chosen->unit] = chosen->rows;
      if (fate < 2) pending.push_back(chosen->unit);
      running.erase(chosen);
      // The budget may end with the last writer, while its bytes are still on their way.
      ASSERT_TRUE(!running.empty() || memory.used_bytes() == 0) << "seed " << seed;
    }
    std::string expected = "key,line\n";
    for (const std::string& some : rows) expected += some;
    target->Assemble(kStaging, receipts);
    ASSERT_TRUE(Commit(*target, receipts) == expected) << "seed " << seed;
    EXPECT_EQ(memory.used_bytes(), 0);
  }
}

TEST_F(StagingTest, AShortSpoolFileLosesTheFragmentsAtItsEnd) {
  const auto target = BindWrite({{"path", "out.csv"}});
  std::vector<std::string> receipts = {Stage(*target, {0, 1}, {"a"}), Stage(*target, {1, 2}, {"b"})};
  ASSERT_TRUE(files::TrySealSpool(ParentOf(Staged("spool"))));
  ASSERT_EQ(truncate(Staged("spool").c_str(), std::ssize(ReadFile(Staged("spool"))) - 1), 0);
  EXPECT_EQ(Lost(*target, receipts), std::vector<size_t>{1});
  receipts[1] = Stage(*target, {1, 2}, {"b"});
  EXPECT_EQ(Commit(*target, receipts), "key,line\na,a\nb,b\n");
}

TEST_F(StagingTest, APartThatIsShortOrGoneIsLost) {
  for (const Settings& write : {Settings{{"path", "out.parquet"}}, Settings{{"path", "out/"}},
                                Settings{{"path", "out/"}, {"partition_by", "key"}}}) {
    Empty();
    const auto target = BindWrite(write);
    const std::vector<std::string> receipts = {Stage(*target, {1, 2}, {"a"})};
    const std::string part = FindFiles(*LocalStore(), {Staged(""), "part-*"}).at(0);
    ASSERT_EQ(truncate(part.c_str(), 3), 0);
    EXPECT_EQ(Lost(*target, receipts), std::vector<size_t>{0});
    LocalStore()->RemoveFile(part);
    EXPECT_EQ(Lost(*target, receipts), std::vector<size_t>{0});
  }
}

TEST_F(StagingTest, AnInputThatChangesMidJobFailsIt) {
  const auto lines = [](char digit) {
    std::string text = "n\n";
    for (int i = 0; i < 300'000; ++i) text += Format("{}2345678\n", digit);
    return text;
  };
  for (const std::string name : {"a.csv", "b.csv"}) {
    const std::function<void()> changes[] = {
        [&] { LocalStore()->RemoveFile(PathOf(name)); },
        [&] { ASSERT_EQ(truncate(PathOf(name).c_str(), 1000), 0); },
        [&] { WriteFile(name, lines('2')); },
        [&] {
          WriteFile("new", lines('2'));
          Rename(PathOf("new"), PathOf(name));
        },
    };
    for (const auto& change : changes) {
      WriteFile("a.csv", lines('1'));
      WriteFile("b.csv", lines('1'));
      const auto source = OpenSource(BindRead({{"path", "*.csv"}})->spec());
      const std::string fingerprint = source->Fingerprint();
      EXPECT_EQ(BindRead({{"path", "*.csv"}})->Fingerprint(), fingerprint);
      usleep(5000);  // Some kernels stamp files only to the tick of their timer.
      EXPECT_TRUE(ReadFailure(*source, change).starts_with("input changed: " + PathOf(name)));
      EXPECT_NE(BindRead({{"path", "*.csv"}})->Fingerprint(), fingerprint);
    }
  }
}

TEST_F(StagingTest, AnotherMachineSaysThatItDoesNotSeeTheInput) {
  WriteFile("a.csv", "n\n1\n");
  auto spec = BindRead({{"path", "a.csv"}})->spec();
  const size_t host = spec.state.find(Encode(HostName()));
  ASSERT_NE(host, std::string::npos);
  spec.state.replace(host, Encode(HostName()).size(), Encode(std::string("elsewhere")));
  const auto failure = [source = OpenSource(spec)]() -> std::string {
    try {
      source->Locate(std::vector<int64_t>{2});
    } catch (const Error& error) {
      EXPECT_EQ(error.kind(), ErrorKind::kTransient);
      return error.what();
    }
    return "";
  };
  EXPECT_EQ(failure(), "");
  WriteFile("a.csv", "n\n22\n");
  EXPECT_NE(failure().find("sees another file"), std::string::npos);
  LocalStore()->RemoveFile(PathOf("a.csv"));
  EXPECT_NE(failure().find("does not see"), std::string::npos);
}

}  // namespace
}  // namespace sluice
