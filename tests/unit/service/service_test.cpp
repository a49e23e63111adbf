// What the commands cannot bring about: frames that sluice never sends, repeated requests, and stores from the future.
#include "master/service/service.h"

#include <gtest/gtest.h>

#include <random>
#include <thread>
#include <zmq.hpp>

#include "common/base/codec.h"
#include "common/wire/requests.h"
#include "master/scheduler/journal.h"
#include "master/service/history.h"
#include "master/statistics/statistics.h"

namespace sluice {
namespace {

class InFolder : public testing::Test {
 protected:
  ~InFolder() override { RemoveFolder(folder); }

  const std::string folder = testing::TempDir() + "sluice-test-" + RandomName(10);
};

class Master : public InFolder {
 protected:
  ~Master() override {
    stop.Ring();
    loop.join();
  }

  template <typename Kind>
  typename Kind::Answer Ask(const Kind& request) {
    int checks_left = 300;
    const auto answer = line.Call(Kind::kKind, Encode(request), 10, [&] { return --checks_left == 0; });
    return Decode<typename Kind::Answer>(answer.value());
  }

  zmq::socket_t ConnectRaw() {
    zmq::socket_t socket(context, zmq::socket_type::dealer);
    socket.set(zmq::sockopt::linger, 0);
    socket.set(zmq::sockopt::rcvtimeo, 30'000);
    socket.set(zmq::sockopt::curve_publickey, key.public_key);
    socket.set(zmq::sockopt::curve_secretkey, key.secret_key);
    socket.set(zmq::sockopt::curve_serverkey, key.master_public_key);
    socket.connect("tcp://" + master.address().ToString());
    return socket;
  }

  std::string RefusalOf(const std::string& bytes) {
    zmq::socket_t socket = ConnectRaw();
    socket.send(zmq::buffer(bytes), zmq::send_flags::none);
    zmq::message_t answer;
    if (!socket.recv(answer)) return "no answer";
    return std::get<Refusal>(DecodeMessage(answer.to_string_view())).reason;
  }

  MasterService master{folder, {"127.0.0.1", 0}, Tuning{}};
  Bell stop;
  std::thread loop{[this] { master.Run(stop); }};
  const Key key = ReadKeyFile(folder + "/admin.key");
  Network network{key};
  Line line{network, master.address(), key.master_public_key};
  zmq::context_t context;
};

TEST_F(Master, RefusesOtherVersionsAndMalformedFrames) {
  // After the table of segments and the root pointer comes the envelope, which starts with its version.
  std::string newer = EncodeMessage(Request{1, "jobs"});
  ASSERT_EQ(newer[16], static_cast<char>(kProtocolVersion));
  ++newer[16];
  EXPECT_TRUE(RefusalOf(newer).starts_with(Format("protocol version {}", kProtocolVersion + 1)));
  EXPECT_TRUE(RefusalOf("hello").starts_with("malformed message"));
  EXPECT_TRUE(RefusalOf(std::string(64, '\xff')).starts_with("malformed message"));
  EXPECT_TRUE(Ask(JobsRequest{}).empty());
}

TEST_F(Master, AnOversizedRequestFailsAtItsSender) {
  SubmitRequest request{"aaaaaaaaaaaa"};
  request.submission.workflow.text.resize(kMostRequestBytes);
  EXPECT_THROW(Ask(request), Error);
  EXPECT_TRUE(Ask(JobsRequest{}).empty());
}

TEST_F(Master, ARepeatedSubmissionIsOneJob) {
  const SubmitRequest request{"aaaaaaaaaaaa", {.workflow = {"job.yaml", "datasets: 1"}}};
  EXPECT_EQ(Ask(request), request.job);
  EXPECT_EQ(Ask(request), request.job);
  JobStatus first;
  while (!IsFinal(first.state)) first = Ask(StatusRequest{request.job, true});
  EXPECT_EQ(Ask(request), request.job);
  const std::vector<JobStatus> jobs = Ask(JobsRequest{});
  ASSERT_EQ(jobs.size(), 1);
  EXPECT_EQ(jobs[0].submitted_microseconds, first.submitted_microseconds);
}

TEST(Messages, DamagedBytesAreReadOrRefused) {
  const auto result = std::make_shared<const AttemptResult>(AttemptResult{.receipts = {{0, 3, "receipt"}}});
  const std::string bytes = EncodeMessage(Report{
      .worker = 1, .profile = {"name", "address"}, .attempts = {{.run = "run", .result = result}}, .runs = {"run"}});
  EXPECT_EQ(std::get<Report>(DecodeMessage(bytes)).attempts.at(0).result->receipts.at(0).receipt, "receipt");
  std::mt19937 random(1);
  int refused = 0;
  for (int round = 0; round < 2000; ++round) {
    std::string damaged = " " + bytes;  // And unaligned.
    damaged[1 + random() % bytes.size()] = static_cast<char>(random());
    try {
      DecodeMessage(std::string_view(damaged).substr(1));
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 200);
}

TEST_F(InFolder, AStoreFromANewerVersionIsRefused) {
  Store(folder, Store::Sharing::kExclusive).Write(std::vector<Record>{{"version", "2"}});
  EXPECT_THROW(Store(folder, Store::Sharing::kExclusive), Error);
  EXPECT_THROW(Store(folder, Store::Sharing::kInTurns).Get("key"), Error);
}

TEST_F(InFolder, OnlyTheNewestJobsAreKept) {
  Store store(folder, Store::Sharing::kExclusive);
  History history(store);
  for (int64_t number = 0; number < 1500; ++number) {
    const JobStatus status{.id = std::to_string(number), .submitted_microseconds = number};
    store.Write(scheduler::EndRecords(status), Store::Durability::kSurvivesKill);
    history.Add(status);
  }
  EXPECT_FALSE(history.Find("500"));
  EXPECT_TRUE(history.Find("1000"));
  EXPECT_LT(store.Scan("").size(), 2 * 700);
}

TEST_F(InFolder, StatisticsAreDroppedOnlyWhereTheyHavePiledUp) {
  Store store(folder, Store::Sharing::kExclusive);
  std::vector<Record> records;
  for (int part = 0; part < 256; ++part) {
    for (int number = 0; number < (part < 16 ? 300 : 10); ++number) {
      records.push_back({Format("{}{:02x}{}", kStatisticsPrefix, part, number), "x"});
    }
  }
  store.Write(records);
  History history(store);
  for (int number = 0; number < 100'000; ++number) history.Add({.id = std::to_string(number)});
  EXPECT_EQ(store.Scan(kStatisticsPrefix).size(), 240 * 10);
}

}  // namespace
}  // namespace sluice
