#include "common/wire/messages.h"

#include <capnp/message.h>
#include <capnp/serialize.h>
#include <protocol.capnp.h>

#include <cstring>

#include "common/base/codec.h"

namespace sluice {
namespace {

capnp::Data::Reader AsData(const std::string& bytes) {
  return {reinterpret_cast<const capnp::byte*>(bytes.data()), bytes.size()};
}

capnp::Text::Reader AsText(const std::string& text) { return {text.c_str(), text.size()}; }

std::string Get(capnp::Data::Reader data) { return {data.asChars().begin(), data.size()}; }

std::string Get(capnp::Text::Reader text) { return {text.begin(), text.size()}; }

void Put(Range range, proto::Range::Builder out) {
  out.setBegin(range.begin);
  out.setEnd(range.end);
}

Range Get(proto::Range::Reader in) { return {in.getBegin(), in.getEnd()}; }

void Put(Stamp stamp, proto::Stamp::Builder out) {
  out.setEpoch(stamp.epoch);
  out.setSequence(stamp.sequence);
}

Stamp Get(proto::Stamp::Reader in) { return {in.getEpoch(), in.getSequence()}; }

template <typename Number, typename List>
void PutNumbers(const std::vector<Number>& numbers, List out) {
  for (unsigned index = 0; index < numbers.size(); ++index) out.set(index, numbers[index]);
}

void Put(const AttemptReport& report, proto::AttemptReport::Builder out) {
  out.setAttempt(report.attempt);
  out.setRun(AsText(report.run));
  out.setStage(report.stage);
  Put(report.range, out.initRange());
  out.setClaimed(report.claimed);
  out.setBatches(report.batches);
  out.setRowsRead(report.rows_read);
  out.setSeconds(report.seconds);
  out.setSplitAnswered(report.split_answered);
  if (report.result) out.setResult(AsData(Encode(*report.result)));
  if (!report.rows_out.empty()) out.setRowsOut(AsData(Encode(report.rows_out)));
}

AttemptReport Get(proto::AttemptReport::Reader in) {
  AttemptReport report{in.getAttempt(), Get(in.getRun()), in.getStage(),   Get(in.getRange()),   in.getClaimed(),
                       in.getBatches(), in.getRowsRead(), in.getSeconds(), in.getSplitAnswered()};
  if (in.hasResult()) report.result = std::make_shared<const AttemptResult>(Decode<AttemptResult>(Get(in.getResult())));
  if (in.hasRowsOut()) report.rows_out = Decode<decltype(report.rows_out)>(Get(in.getRowsOut()));
  return report;
}

void Put(const Report& report, proto::Report::Builder out) {
  out.setWorker(report.worker);
  out.setSequence(report.sequence);
  Put(report.seen, out.initSeen());
  out.setName(AsText(report.profile.name));
  out.setAddress(AsText(report.profile.address));
  out.setThreads(report.profile.threads);
  out.setMemoryBytes(report.profile.memory_bytes);
  out.setCacheBytes(report.profile.cache_bytes);
  out.setDraining(report.draining);
  out.setLeaving(report.leaving);
  out.setTransferBytesPerSecond(report.transfer_bytes_per_second);
  auto attempts = out.initAttempts(report.attempts.size());
  for (unsigned index = 0; index < attempts.size(); ++index) Put(report.attempts[index], attempts[index]);
  auto runs = out.initRuns(report.runs.size());
  for (unsigned index = 0; index < runs.size(); ++index) runs.set(index, AsText(report.runs[index]));
}

Report Get(proto::Report::Reader in) {
  Report report{in.getWorker(),
                in.getSequence(),
                Get(in.getSeen()),
                {Get(in.getName()), Get(in.getAddress()), in.getThreads(), in.getMemoryBytes(), in.getCacheBytes()},
                in.getDraining(),
                in.getLeaving(),
                in.getTransferBytesPerSecond()};
  if (report.worker == 0 || report.profile.threads < 1) Throw(ErrorKind::kFailed, "a report names no worker or thread");
  for (const auto attempt : in.getAttempts()) report.attempts.push_back(Get(attempt));
  for (const auto run : in.getRuns()) report.runs.push_back(Get(run));
  return report;
}

void Put(const Assignment& assignment, proto::Assignment::Builder out) {
  out.setRun(AsText(assignment.run));
  out.setStage(assignment.stage);
  Put(assignment.range, out.initRange());
  out.setSeamIsKnown(assignment.known_seam.has_value());
  out.setKnownSeam(assignment.known_seam.value_or(0));
  auto inputs = out.initInputs(assignment.inputs.size());
  for (unsigned index = 0; index < inputs.size(); ++index) {
    inputs[index].setExchange(assignment.inputs[index].exchange);
    inputs[index].setAttempt(assignment.inputs[index].attempt);
    inputs[index].setAddress(AsText(assignment.inputs[index].address));
  }
}

Assignment Get(proto::Assignment::Reader in) {
  Assignment assignment{Get(in.getRun()), in.getStage(), Get(in.getRange())};
  if (in.getSeamIsKnown()) assignment.known_seam = in.getKnownSeam();
  for (const auto input : in.getInputs()) {
    assignment.inputs.push_back({input.getExchange(), input.getAttempt(), Get(input.getAddress())});
  }
  return assignment;
}

void Put(const Task& task, proto::Task::Builder out) {
  out.setAttempt(task.attempt);
  if (task.assignment) Put(*task.assignment, out.initAssignment());
  out.setSplitSerial(task.split.serial);
  out.setSplitShare(task.split.share);
  out.setSplitLeastUnits(task.split.least_units);
}

Task Get(proto::Task::Reader in) {
  Task task{in.getAttempt(), nullptr, {in.getSplitSerial(), in.getSplitShare(), in.getSplitLeastUnits()}};
  if (in.hasAssignment()) task.assignment = std::make_shared<const Assignment>(Get(in.getAssignment()));
  return task;
}

void Put(const RunOrder& order, proto::RunOrder::Builder out) {
  out.setRun(AsText(order.run));
  if (order.plan) out.setPlan(AsData(*order.plan));
  PutNumbers(order.dropped, out.initDropped(order.dropped.size()));
  PutNumbers(order.discarded, out.initDiscarded(order.discarded.size()));
}

RunOrder Get(proto::RunOrder::Reader in) {
  RunOrder order{Get(in.getRun())};
  if (in.hasPlan()) order.plan = std::make_shared<const std::string>(Get(in.getPlan()));
  for (const ExchangeId exchange : in.getDropped()) order.dropped.push_back(exchange);
  for (const AttemptId attempt : in.getDiscarded()) order.discarded.push_back(attempt);
  return order;
}

void Put(const Orders& orders, proto::Orders::Builder out) {
  Put(orders.stamp, out.initStamp());
  out.setIdleReportSeconds(orders.idle_report_seconds);
  out.setBusyReportSeconds(orders.busy_report_seconds);
  out.setLeaseSeconds(orders.lease_seconds);
  auto runs = out.initRuns(orders.runs.size());
  for (unsigned index = 0; index < runs.size(); ++index) Put(orders.runs[index], runs[index]);
  auto tasks = out.initTasks(orders.tasks.size());
  for (unsigned index = 0; index < tasks.size(); ++index) Put(orders.tasks[index], tasks[index]);
  if (orders.cached_files) out.setCachedFiles(AsData(Encode(*orders.cached_files)));
}

Orders Get(proto::Orders::Reader in) {
  Orders orders{Get(in.getStamp()), in.getIdleReportSeconds(), in.getBusyReportSeconds(), in.getLeaseSeconds()};
  for (const auto run : in.getRuns()) orders.runs.push_back(Get(run));
  for (const auto task : in.getTasks()) orders.tasks.push_back(Get(task));
  if (in.hasCachedFiles()) orders.cached_files = Decode<std::vector<std::string>>(Get(in.getCachedFiles()));
  return orders;
}

void Put(const Request& request, proto::Request::Builder out) {
  out.setId(request.id);
  out.setKind(AsText(request.kind));
  out.setBody(AsData(request.body));
}

Request Get(proto::Request::Reader in) { return {in.getId(), Get(in.getKind()), Get(in.getBody())}; }

void Put(const Reply& reply, proto::Reply::Builder out) {
  out.setId(reply.id);
  out.setFailed(reply.error.has_value());
  out.setErrorKind(static_cast<uint8_t>(reply.error.value_or(ErrorKind::kFailed)));
  out.setBody(AsData(reply.body));
}

Reply Get(proto::Reply::Reader in) {
  Reply reply{in.getId(), std::nullopt, Get(in.getBody())};
  if (in.getFailed()) reply.error = static_cast<ErrorKind>(in.getErrorKind());
  return reply;
}

struct Filler {
  void operator()(const Refusal& refusal) { out.setRefusal(AsText(refusal.reason)); }
  void operator()(const Report& report) { Put(report, out.initReport()); }
  void operator()(const Orders& orders) { Put(orders, out.initOrders()); }
  void operator()(const Request& request) { Put(request, out.initRequest()); }
  void operator()(const Reply& reply) { Put(reply, out.initReply()); }

  proto::Envelope::Builder out;
};

Message Get(proto::Envelope::Reader in) {
  if (in.isRefusal() && in.hasRefusal()) return Refusal{Get(in.getRefusal())};
  if (in.getVersion() != kProtocolVersion) {
    Throw(ErrorKind::kFailed, "protocol version {} met version {}; run one version of sluice on the whole cluster",
          in.getVersion(), kProtocolVersion);
  }
  if (in.isReport()) return Get(in.getReport());
  if (in.isOrders()) return Get(in.getOrders());
  if (in.isRequest()) return Get(in.getRequest());
  if (in.isReply()) return Get(in.getReply());
  Throw(ErrorKind::kFailed, "malformed message: it is of no known kind");
}

}  // namespace

std::string EncodeMessage(const Message& message) {
  capnp::MallocMessageBuilder builder;
  auto envelope = builder.initRoot<proto::Envelope>();
  envelope.setVersion(kProtocolVersion);
  std::visit(Filler{envelope}, message);

  std::string bytes(capnp::computeSerializedSizeInWords(builder) * sizeof(capnp::word), '\0');
  kj::ArrayOutputStream stream(kj::arrayPtr(reinterpret_cast<kj::byte*>(bytes.data()), bytes.size()));
  capnp::writeMessage(stream, builder);
  return bytes;
}

Message DecodeMessage(std::string_view bytes) {
  const size_t word_count = bytes.size() / sizeof(capnp::word);
  if (word_count == 0 || bytes.size() % sizeof(capnp::word) != 0) {
    Throw(ErrorKind::kFailed, "malformed message of {} bytes", bytes.size());
  }
  // Cap'n Proto reads in place, but small ZeroMQ frames need not be aligned.
  kj::Array<capnp::word> copy;
  const auto* words = reinterpret_cast<const capnp::word*>(bytes.data());
  if (reinterpret_cast<uintptr_t>(words) % sizeof(capnp::word) != 0) {
    copy = kj::heapArray<capnp::word>(word_count);
    std::memcpy(copy.asBytes().begin(), bytes.data(), bytes.size());
    words = copy.begin();
  }
  try {
    // Each field is read once, so a message cannot make more work than its size.
    capnp::FlatArrayMessageReader reader(kj::arrayPtr(words, word_count), {.traversalLimitInWords = 2 * word_count});
    return Get(reader.getRoot<proto::Envelope>());
  } catch (const kj::Exception& problem) {
    Throw(ErrorKind::kFailed, "malformed message: {}", problem.getDescription().cStr());
  }
}

}  // namespace sluice
