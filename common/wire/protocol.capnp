# What travels between clients, the master and workers. messages.h says what each field means.
# Only add fields, with higher numbers; any other change needs a new kProtocolVersion.
@0xe5adb70d540267d4;

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("sluice::proto");

struct Envelope {
  version @0 :UInt32;
  union {
    refusal @1 :Text;
    report @2 :Report;
    orders @3 :Orders;
    request @4 :Request;
    reply @5 :Reply;
  }
}

struct Range {
  begin @0 :Int64;
  end @1 :Int64;
}

struct Stamp {
  epoch @0 :UInt64;
  sequence @1 :UInt64;
}

struct AttemptReport {
  attempt @0 :UInt64;
  run @1 :Text;
  stage @2 :UInt32;
  range @3 :Range;
  claimed @4 :Int64;
  batches @5 :Int64;
  rowsRead @6 :Int64;
  seconds @7 :Float64;
  splitAnswered @8 :UInt32;
  result @9 :Data;
  rowsOut @10 :Data;
}

struct Report {
  worker @0 :UInt64;
  sequence @1 :UInt64;
  seen @2 :Stamp;
  name @3 :Text;
  address @4 :Text;
  threads @5 :Int32;
  memoryBytes @6 :Int64;
  draining @7 :Bool;
  leaving @8 :Bool;
  transferBytesPerSecond @9 :Float64;
  attempts @10 :List(AttemptReport);
  runs @11 :List(Text);
  cacheBytes @12 :Int64;
}

struct InputPart {
  exchange @0 :UInt32;
  attempt @1 :UInt64;
  address @2 :Text;
}

struct Assignment {
  run @0 :Text;
  stage @1 :UInt32;
  range @2 :Range;
  seamIsKnown @3 :Bool;
  knownSeam @4 :Int64;
  inputs @5 :List(InputPart);
}

struct Task {
  attempt @0 :UInt64;
  assignment @1 :Assignment;
  splitSerial @2 :UInt32;
  splitShare @3 :Float64;
  splitLeastUnits @4 :Int64;
}

struct RunOrder {
  run @0 :Text;
  plan @1 :Data;
  dropped @2 :List(UInt32);
  discarded @3 :List(UInt64);
}

struct Orders {
  stamp @0 :Stamp;
  idleReportSeconds @1 :Float64;
  busyReportSeconds @2 :Float64;
  leaseSeconds @3 :Float64;
  runs @4 :List(RunOrder);
  tasks @5 :List(Task);
  cachedFiles @6 :Data;
}

struct Request {
  id @0 :UInt64;
  kind @1 :Text;
  body @2 :Data;
}

struct Reply {
  id @0 :UInt64;
  failed @1 :Bool;
  errorKind @2 :UInt8;
  body @3 :Data;
}
