# What collectors and aggregators send each other. The structs mirror those in core/, which explain the fields.
# Times are nanoseconds.
@0xc3a1f7d25b8e6904;

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("waitline::schema");

struct Frame {
  union {
    ping @0 :Ping;
    pong @1 :Pong;
    announcement @2 :Announcement;
    planNotice @3 :PlanNotice;
    batch @4 :Batch;
    acknowledgement @5 :Acknowledgement;
    farewell @6 :Farewell;
    query @7 :Query;
    answer @8 :Answer;
    pauseNotice @9 :PauseNotice;
  }
}

struct Ping {
  sent @0 :Int64;
  node @1 :Text;
  post @2 :UInt64;
}

struct Pong {
  sent @0 :Int64;
  answered @1 :Int64;
  instance @2 :UInt64;
}

struct PlanStamp {
  instance @0 :UInt64;
  epoch @1 :UInt32;
}

struct Announcement {
  job @0 :UInt64;
  id @1 :Text;
  program @2 :Text;
  user @3 :Text;
  size @4 :UInt32;
  source @5 :UInt64;
  node @6 :Text;
  ranks @7 :List(UInt32);
  knownPlan @8 :PlanStamp;
  clockUncertainty @9 :Int64;  # -1 if unknown
  closed @10 :Bool;
  notes @11 :List(Note);
  samplingProblem @12 :Text;
  name @13 :Text;
  slurmJob @14 :Text;
  slurmStep @15 :Text;
  slurmArrayTask @16 :Text;
  slurmRestarts @17 :UInt32;
  post @18 :UInt64;
  kind @19 :UInt8;
  members @20 :List(Member);
  course @21 :Course;
  cost @22 :Float64;
}

struct Course {
  marks @0 :List(StepMark);
  plannedSteps @1 :UInt64;
  memory @2 :UInt64;
  peakMemory @3 :UInt64;
  memoryLimit @4 :UInt64;
  memoryLimitSource @5 :Text;
  peakCores @6 :Float64;
  allocatedCores @7 :UInt32;
  allocatedMemory @8 :UInt64;
  allocationBegins @9 :Int64;
  allocationEnds @10 :Int64;
  files @11 :List(FileUse);
  growth @12 :Growth;
  death @13 :Death;
  account @14 :Text;
  partition @15 :Text;
  gpus @16 :Gpus;
}

struct Gpus {
  used @0 :UInt32;
  unused @1 :UInt32;
  crowd @2 :UInt32;
  free @3 :UInt32;
  steadyFor @4 :Int64;
  heldSeconds @5 :Float64;
  idleSeconds @6 :Float64;
  measuredSeconds @7 :Float64;
  busySeconds @8 :Float64;
  measuredNow @9 :UInt32;
  busyNow @10 :Float64;
  memory @11 :UInt64;
  peakMemory @12 :UInt64;
  memoryLimit @13 :UInt64;
}

struct StepMark {
  at @0 :Int64;
  count @1 :UInt64;
}

struct FileUse {
  path @0 :Text;
  time @1 :Int64;
  calls @2 :UInt64;
  bytes @3 :UInt64;
  site @4 :UInt64;
}

struct Growth {
  rank @0 :UInt32;
  rate @1 :Float64;
  nodeRate @2 :Float64;
  keeper @3 :UInt64;
}

struct Death {
  rank @0 :UInt32;
  at @1 :Int64;
  cause @2 :UInt8;
  signal @3 :UInt32;
  place @4 :UInt64;
  program @5 :Text;
}

struct Member {
  kind @0 :UInt8;
  name @1 :Text;
  id @2 :UInt32;
  alive @3 :Int64;
  running @4 :Int64;
}

struct Note {
  kind @0 :UInt8;
  ranks @1 :List(UInt32);
  count @2 :UInt64;
  time @3 :Int64;
  subject @4 :Text;
}

struct PlanNotice {
  job @0 :UInt64;
  stamp @1 :PlanStamp;
  owners @2 :List(UInt16);
  endpoints @3 :List(Text);
}

struct PauseNotice {
  job @0 :UInt64;
  from @1 :Int64;
  until @2 :Int64;
}

struct Acknowledgement {
  job @0 :UInt64;
  stamp @1 :PlanStamp;
  number @2 :UInt64;
  kept @3 :UInt64;
}

struct Farewell {
  job @0 :UInt64;
  reason @1 :Text;
  keyIsTaken @2 :Bool;
}

struct Batch {
  job @0 :UInt64;
  source @1 :UInt64;
  stamp @2 :PlanStamp;
  number @3 :UInt64;
  previous @4 :UInt64;
  runs @5 :List(Run);
  copies @6 :List(Copy);
  sites @7 :List(Site);
  events @8 :Data;  # of all runs in turn, packed as event_codec.hpp describes
}

struct Run {
  rank @0 :UInt32;
  firstPosition @1 :UInt64;
  eventCount @2 :UInt32;
  status @3 :RankStatus;
  samples @4 :List(Sample);
  activity @5 :Activity;
  kernel @6 :KernelUpdate;
  ownLosses @7 :List(OwnLoss);
  gauges @8 :List(Gauge);
  holdups @9 :List(Holdup);
  followsPause @10 :Bool;
}

struct Holdup {
  kind @0 :UInt8;
  site @1 :UInt64;
  lost @2 :Int64;
  ifSpread @3 :Int64;
  ifRemoved @4 :Int64;
  hint @5 :UInt8;
  workers @6 :UInt32;
  enough @7 :UInt32;
  program @8 :Text;
  command @9 :Text;
  nextStage @10 :UInt64;
  placement @11 :Placement;
}

struct Gauge {
  what @0 :UInt8;
  value @1 :Float64;
}

struct OwnLoss {
  metric @0 :UInt8;
  time @1 :Int64;
  site @2 :UInt64;
  count @3 :UInt64;
  behindLocks @4 :Int64;
  group @5 :UInt64;
}

struct Sample {
  origin @0 :UInt64;
  place @1 :UInt64;
  time @2 :Int64;
  blocked @3 :Bool;
  thread @4 :UInt8;
  traits @5 :UInt8;
  worker @6 :UInt32;
  causeOf @7 :UInt8;
}

struct Activity {
  since @0 :Int64;
  origin @1 :UInt64;
  calls @2 :List(OpenCall);
  others @3 :UInt8;
  posted @4 :List(Envelope);
  positions @5 :List(Position);
  vanishedWorker @6 :UInt32;
  polls @7 :OpenCall;
  naps @8 :Bool;
}

struct OpenCall {
  site @0 :UInt64;
  role @1 :UInt8;
  thread @2 :UInt8;
  since @3 :Int64;
  needs @4 :List(Need);
}

struct Need {
  kind @0 :UInt8;
  channelOrComm @1 :UInt64;
  peerOrSequence @2 :UInt32;
  members @3 :UInt32;
}

struct Envelope {
  comm @0 :UInt32;
  tag @1 :Int32;
  peer @2 :UInt32;
}

struct Position {
  comm @0 :UInt64;
  completed @1 :UInt32;
}

struct Copy {
  from @0 :UInt32;
  to @1 :UInt32;
  position @2 :UInt64;
  channel @3 :UInt64;
  sum @4 :UInt64;
  bytes @5 :UInt64;
  entered @6 :Int64;
  recorded @7 :Int64;
  request @8 :UInt32;
  kind @9 :UInt8;
}

struct RankStatus {
  observed @0 :Int64;
  began @1 :Int64;
  from @2 :Int64;
  until @3 :Int64;
  inMpi @4 :Int64;
  dropped @5 :UInt64;
  finalized @6 :Bool;
  ended @7 :Bool;
  lag @8 :Int64;
  queued @9 :Int64;
  blocked @10 :Int64;
  threads @11 :UInt8 = 1;
  read @12 :UInt64;
  written @13 :UInt64;
  placement @14 :Placement;
  inDistributed @15 :Int64;
  stolen @16 :Int64;
  yardsticks @17 :Int64;
  yardstickCount @18 :UInt64;
  peakMemory @19 :UInt64;
}

struct Placement {
  threads @0 :UInt32;
  ranks @1 :UInt32;
  cpus @2 :UInt32;
  freeCpus @3 :UInt32;
  launcher @4 :UInt8;
  library @5 :UInt8;
  areAllShort @6 :Bool;
  neighbours @7 :UInt64;
}

struct Site {
  id @0 :UInt64;
  parent @1 :UInt64;
  name @2 :Text;
  file @3 :Text;
  line @4 :UInt32;
  kind @5 :UInt8;
}

struct Query {
  id @0 :UInt64;
  user @1 :Text;
  request @2 :Text;
}

struct Answer {
  id @0 :UInt64;
  status @1 :UInt16;
  body @2 :Data;
}

struct HotSpot {
  function @0 :Text;
  file @1 :Text;
  cell @2 :UInt32;
  line @3 :UInt32;
  time @4 :Int64;
}

struct Usage {
  cpu @0 :Int64;
  read @1 :UInt64;
  written @2 :UInt64;
}

struct Cell {
  number @0 :UInt32;
  executionCount @1 :UInt32;
  state @2 :UInt8;
  source @3 :Text;
  began @4 :Int64;
  time @5 :Int64;
  usage @6 :Usage;
  peakMemory @7 :UInt64;
  hot @8 :List(HotSpot);
  hotLines @9 :List(HotSpot);
  regions @10 :List(HotSpot);
  jobs @11 :List(UInt64);
  hotInWorkers @12 :List(HotSpot);
  memoryLine @13 :HotSpot;
  memoryTaken @14 :UInt64;
}

struct KernelUpdate {
  cells @0 :List(Cell);
  fate @1 :UInt8;
  usage @2 :Usage;
  stack @3 :List(HotSpot);
  region @4 :Text;
  workers @5 :UInt32;
  memoryLimitSource @6 :Text;
  command @7 :Text;
  signal @8 :UInt8;
}
