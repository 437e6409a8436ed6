# What a checkpoint holds. Users' files depend on it: add fields at the end of a struct, and never renumber or retype one.
# state_map.hpp connects it to the classes, whose comments explain the fields.
# Times are nanoseconds, -1 stands for none, and a UInt8 is the number of an enum in core/.
# A sum over ranks that is too large for that is in milliseconds, counted up from the least Int64.
@0xd7b94e1c6a35f082;

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("waitline::stored");

# One aggregator's file of a checkpoint.
struct Part {
  jobs @0 :List(Keyed(Job));  # only aggregator 0 has any
  shards @1 :List(Keyed(Shard));
}

struct Keyed(Value) {
  key @0 :UInt64;
  value @1 :Value;
}

# ---- What aggregator 0 knows of a job

struct Job {
  info @0 :JobInfo;
  opened @1 :Int64;
  ended @2 :Int64 = -1;
  plan @3 :Plan;
  sources @4 :List(Keyed(Source));
  notes @5 :List(Note);
  totals @6 :Totals;
  sites @7 :List(Keyed(Site));
  stretches @8 :List(Keyed(Stretch));
  siteTotals @9 :List(Keyed(SiteTotals));
  horizon @10 :Int64;  # of the last window
  windowBytes @11 :UInt64;
  findings @12 :List(TrackedFinding);
  nextFinding @13 :UInt32;
  kernel @14 :Kernel;
  movedRanks @15 :UInt64;
  recordings @16 :UInt32;
  sampledPlaces @17 :List(Keyed(SampledPlace));
  spreads @18 :List(Keyed(Spread));
  sampledWork @19 :List(Keyed(SampledWork));
  profileStart @20 :Int64;
  profileInterval @21 :Int64;
  gauges @22 :List(Keyed(RankGauges));  # by rank
  memory @23 :Series;
  paused @24 :Int64;
}

struct RankGauges {
  series @0 :List(Series);  # by the number of the gauge
}

struct Series {
  points @0 :List(Point);

  struct Point {
    at @0 :Int64;
    value @1 :Float64;
  }
}

struct SampledWork {
  origin @0 :UInt64;
  function @1 :UInt64;
  time @2 :Int64;
}

struct SampledPlace {
  running @0 :Int64;
  blocked @1 :Int64;
}

struct Spread {
  byGroup @0 :List(Int64);
  byInterval @1 :List(Int64);
}

struct JobInfo {
  key @0 :UInt64;
  id @1 :Text;
  program @2 :Text;
  user @3 :Text;
  ranks @4 :UInt32;
  name @5 :Text;
  slurmJob @6 :Text;
  slurmStep @7 :Text;
  slurmArrayTask @8 :Text;
  slurmRestarts @9 :UInt32;
  kind @10 :UInt8;
}

struct Plan {
  job @0 :UInt64;
  instance @1 :UInt64;
  epoch @2 :UInt32;
  owners @3 :List(UInt32);
}

struct Source {
  node @0 :Text;
  ranks @1 :List(UInt32);
  clockUncertainty @2 :Int64 = -1;
  samplingProblem @3 :Text;
  heard @4 :Int64;
  closed @5 :Bool;
  members @6 :List(Member);
  course @7 :Course;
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

struct Totals {
  byRank @0 :List(Metrics);
  statuses @1 :List(Keyed(RankStatus));  # by rank, of those that were seen
  matrix @2 :List(Traffic);
  history @3 :History;
  analysed @4 :UInt64;
  traffic @5 :Traffic;
  losses @6 :Losses;
}

struct Metrics {
  times @0 :List(MetricTime);  # those that are not 0
}

struct MetricTime {
  metric @0 :UInt8;
  time @1 :Int64;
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
  threads @11 :UInt32 = 1;
  read @12 :UInt64;
  written @13 :UInt64;
  inDistributed @14 :Int64;
  stolen @15 :Int64;
  yardsticks @16 :Int64;
  yardstickCount @17 :UInt64;
  peakMemory @18 :UInt64;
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

struct Traffic {
  messages @0 :UInt64;
  bytes @1 :UInt64;
}

struct Losses {
  dropped @0 :UInt64;
  unmatched @1 :UInt64;
  incomplete @2 :UInt64;
  skipped @3 :UInt64;
}

struct History {
  groups @0 :UInt32;
  level @1 :UInt32;
  first @2 :Int64;
  intervals @3 :Int64;
  cells @4 :List(HistoryCell);
}

struct HistoryCell {
  known @0 :Int64;
  inMpi @1 :Int64;
  waiting @2 :Int64;
  blocked @3 :Int64;
  inIo @4 :Int64;
  offCpu @5 :Int64;
  threadsWaiting @6 :Int64;
  threadsIdle @7 :Int64;
  notSeen @8 :Int64;
  inMpiFile @9 :Int64;
  gpuWaiting @10 :Int64;
}

struct Site {
  id @0 :UInt64;
  parent @1 :UInt64;
  name @2 :Text;
  file @3 :Text;
  line @4 :UInt32;
  kind @5 :UInt8;
}

struct Stretch {
  from @0 :UInt64;
  to @1 :UInt64;
}

struct SiteTotals {
  calls @0 :UInt64;
  time @1 :Int64;
  sent @2 :Traffic;
  sentTo @3 :UInt64;
  metrics @4 :Metrics;
}

struct TrackedFinding {
  finding @0 :Finding;
  reason @1 :UInt8;
  origins @2 :List(UInt64);
  booked @3 :Float64;
  describedAtCost @4 :Float64;
  appeared @5 :Int64;  # only version 1 has it
  lacksSamples @6 :Bool;
  mendWay @7 :UInt8;
  mendCulprits @8 :List(UInt32);
  savedShare @9 :Float64;
  removedFactor @10 :Float64 = 1;
  kinds @11 :List(UInt8);
}

struct Finding {
  id @0 :UInt32;
  reason @1 :UInt8;
  active @2 :Bool;
  appeared @3 :Int64;
  lost @4 :Int64;
  caveat @5 :Note;
  union {
    bottleneck @6 :Bottleneck;
    hang @7 :Hang;
    resource @8 :ResourceUse;
  }
  saving @9 :Saving;
  spells @10 :List(Spell);
  example @11 :Example;
}

struct Example {
  start @0 :Int64;
  end @1 :Int64;
  isInOrder @2 :Bool;
  rows @3 :List(Row);
  arrows @4 :List(Arrow);

  struct Row {
    rank @0 :UInt32;
    thread @1 :UInt32;
    spans @2 :List(Span);
    name @3 :Text;
  }

  struct Span {
    from @0 :Int64;
    to @1 :Int64;
    doing @2 :UInt8;
    name @3 :Text;
  }

  struct Arrow {
    fromRow @0 :UInt32;
    from @1 :Int64;
    toRow @2 :UInt32;
    to @3 :Int64;
  }
}

struct Saving {
  ifSpread @0 :Int64;
  ifRemoved @1 :Int64;
  doubt @2 :Float64 = 1;
}

struct Spell {
  from @0 :Int64;
  to @1 :Int64;
}

struct CausePart {
  place @0 :Place;
  calledFrom @1 :Text;
  share @2 :Float64;
}

struct Bottleneck {
  wait @0 :UInt8;
  share @1 :Float64;
  causing @2 :List(UInt32);
  waiting @3 :List(UInt32);
  cause @4 :Place;
  calledFrom @5 :Text;
  region @6 :Text;
  causeIsStretch @7 :Bool;
  where @8 :Place;
  call @9 :Text;
  inOtherCalls @10 :Bool;
  lacksNames @11 :Bool;
  parts @12 :List(CausePart);
  placement @13 :Placement;
  worker @14 :UInt32;
  variant @15 :UInt8;
  hint @16 :UInt8;
  workers @17 :UInt32;
  enough @18 :UInt32;
  program @19 :Text;
  command @20 :Text;
  nextStage @21 :Place;
  slowThreads @22 :List(UInt32);
}

struct Hang {
  waits @0 :Bottleneck;
  stuck @1 :List(StuckCall);
}

struct StuckCall {
  ranks @0 :List(UInt32);
  call @1 :Text;
  place @2 :Place;
  waitsFor @3 :List(UInt32);
}

struct ResourceUse {
  amount @0 :Float64;
  available @1 :Float64;
  cell @2 :UInt32;
  place @3 :Place;
  command @4 :Text;
  signal @5 :UInt32;
  rank @6 :UInt32 = 0xffffffff;
  isOfJob @7 :Bool;
  rate @8 :Float64;
  time @9 :Int64;
  node @10 :Text;
}

struct Place {
  function @0 :Text;
  file @1 :Text;
  line @2 :UInt32;
  cell @3 :UInt32;  # of Python code in a notebook
}

struct Kernel {
  fate @0 :UInt8;
  usage @2 :Usage;
  stack @3 :List(Place);
  region @4 :Text;
  workers @5 :UInt32;
  memoryLimitSource @8 :Text;
  cells @11 :List(Cell);

  # Only versions 1 and 2 have these.
  reading @1 :Reading;
  coresAvailable @6 :Float32;
  memoryLimit @7 :UInt64;
  gpuMemoryTotal @9 :UInt64;
  readings @10 :List(Reading);
  findings @12 :List(Finding);
  nextFinding @13 :UInt32;
}

struct Reading {
  at @0 :Int64;
  cores @1 :Float32;
  workerCores @2 :Float32;
  asleep @3 :Float32;
  ioPerSecond @4 :Float32;
  memory @5 :UInt64;
  gpuUse @6 :Float32;
  gpuMemory @7 :UInt64;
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
  memoryLine @13 :Place;
  memoryTaken @14 :UInt64;
}

struct HotSpot {
  place @0 :Place;
  time @1 :Int64;
}

# ---- One aggregator's share of a job

struct Shard {
  ranks @0 :List(Rank);
  entries @1 :List(CollectiveEntry);
  ledger @2 :Ledger;
  rootCauses @3 :RootCauses;
}

# A rank also moves between aggregators in this form.
struct Rank {
  rank @0 :UInt32;
  nextPosition @1 :UInt64;
  observed @2 :Int64;
  recentEvents @3 :UInt64;
  waits @4 :MessageWaits;
  peers @5 :List(Peer);
  openSends @6 :List(Keyed(OpenSend));  # by request
  held @7 :List(Keyed(Completion));  # by request
  timelines @8 :List(Timeline);
}

struct Peer {
  rank @0 :UInt32;
  nextPosition @1 :UInt64;
  incoming @2 :Link;
  outgoing @3 :Link;
  recentlySent @4 :Traffic;
}

struct Link {
  nextSendSum @0 :UInt64;
  nextReceiveSum @1 :UInt64;
  sends @2 :List(Half);
  receives @3 :List(Half);
  passed @4 :List(Half);  # sends that a later one has overtaken
  inStep @5 :Bool = true;
}

struct Half {
  channel @0 :UInt64;
  sum @1 :UInt64;
  bytes @2 :UInt64;
  entered @3 :Int64;
  recorded @4 :Int64;
  completion @5 :Completion;
  request @6 :UInt32;
  flags @7 :UInt8;
  afterGap @8 :Bool;
}

struct Completion {
  call @0 :UInt32;  # an index into MessageWaits.calls
  place @1 :UInt32;
}

struct OpenSend {
  completion @0 :Completion;
  receiver @1 :UInt32;
  posted @2 :Int64;
  bytes @3 :UInt64;
}

struct LargeMessage {
  peer @0 :UInt32;
  bytes @1 :UInt64;
}

struct LargeMessages {
  all @0 :List(LargeMessage);
}

struct SlowTransfer {
  ready @0 :Int64;
  exit @1 :Int64;
  needed @2 :Int64;
  site @3 :UInt64;
  waiter @4 :UInt32;
  peer @5 :UInt32;
}

struct MessageWaits {
  calls @0 :List(WaitingCall);
  receiving @1 :List(UInt32);
  keptWaits @2 :List(KeptWait);
  newestKept @3 :Int64;
  polls @4 :Polls;
  pollsBefore @5 :List(Keyed(Polls));  # by call
  current @6 :UInt32;
  nextPlace @7 :UInt32;
  largeMessages @8 :List(Keyed(LargeMessages));  # by call
}

struct WaitingCall {
  isUnused @0 :Bool;
  enter @1 :Int64;
  exit @2 :Int64;
  site @3 :UInt64;
  lateSender @4 :LargestWait;
  lateReceiver @5 :LargestWait;
  lateSendRecorded @6 :Int64;
  oldestSendRecorded @7 :Int64;
  openReceives @8 :UInt32;
  openSends @9 :UInt32;
  role @10 :UInt8;
  thread @11 :UInt8;
  inReceiving @12 :Bool;
  lostSender @13 :Bool;
}

struct LargestWait {
  wait @0 :Int64;
  place @1 :UInt32;
  culprit @2 :UInt32;
  culpritEntered @3 :Int64;
}

struct KeptWait {
  site @0 :UInt64;
  wait @1 :Int64;
  sendRecorded @2 :Int64;
}

struct Polls {
  all @0 :List(EmptyPoll);
}

struct EmptyPoll {
  enter @0 :Int64;
  exit @1 :Int64;
  site @2 :UInt64;
  thread @3 :UInt8;
}

struct Timeline {
  thread @0 :UInt8;
  steps @1 :List(Step);
  forgotten @2 :UInt64;
  waits @3 :List(Wait);
  meetings @4 :List(Meeting);
  lastExchanges @5 :List(LastSync);  # with a location
  lastMeetings @6 :List(LastSync);  # on a communicator
  initialised @7 :Int64;
  finalized @8 :Int64;
  charted @9 :Int64;
  paths @10 :List(Path);
  region @11 :UInt64;
  landmark @12 :UInt64;
  start @13 :Int64;
  lastExit @14 :Int64;
  requestsOpen @15 :Bool;
  interrupted @16 :Bool;
  dependencies @17 :List(Dependency);
  surveyed @18 :Int64 = -9223372036854775807;
  excerptPeriod @19 :Int64;
  excerptSteps @20 :UInt32;
  excerptCut @21 :Int64 = 9223372036854775807;
  summedFrom @22 :UInt64;
  forgottenWaiting @23 :Float64;
  transfers @24 :List(SlowTransfer);
}

struct Dependency {
  at @0 :Int64;
  entered @1 :Int64;
  rank @2 :UInt32;
  other @3 :UInt32;
  kind @4 :UInt8;
}

struct Step {
  enter @0 :Int64;
  exit @1 :Int64;
  wait @2 :Float32;
  before @3 :UInt16;  # these two are indices into Timeline.paths
  call @4 :UInt16;
}

struct Wait {
  begin @0 :Int64;
  length @1 :Int64;
  culpritEntered @2 :Int64;
  culprit @3 :UInt32;  # a location
  metric @4 :UInt8;
}

struct Meeting {
  begin @0 :Int64;
  comm @1 :UInt64;
}

struct LastSync {
  with @0 :UInt64;
  step @1 :UInt64;
}

struct Path {
  site @0 :UInt64;
  time @1 :Int64;
  overlap @2 :Int64;
  forgotten @3 :Float64;
}

struct CollectiveEntry {
  comm @0 :UInt64;
  sequence @1 :UInt32;
  begin @2 :Int64;
  end @3 :Int64;
  rank @4 :UInt32;
  member @5 :UInt32;
  flags @6 :UInt8;
  site @7 :UInt64;
  waitsFrom @8 :Int64;
  size @9 :UInt32;
  role @10 :UInt8;
  isRoot @11 :Bool;
  hasAllRanks @12 :Bool;
  thread @13 :UInt8;
}

# The little that is booked after a step has sent its results.
struct Ledger {
  byRank @0 :List(Keyed(Metrics));
  bySite @1 :List(Keyed(SiteTotals));
  analysed @2 :UInt64;
  matched @3 :Traffic;
  losses @4 :Losses;
  blameBytes @5 :UInt64;
}

struct RootCauses {
  roots @0 :List(Root);  # by rank, and then one for each of the other locations
  otherLocations @1 :List(UInt32);
  pathBooked @2 :Int64;
}

struct Root {
  path @0 :UInt64;
  location @1 :UInt32;
  share @2 :Float32;
}
