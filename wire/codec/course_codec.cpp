#include "wire/codec/course_codec.hpp"

#include "wire/codec/checked.hpp"

namespace waitline {
namespace {

/// Sums over all nodes must not overflow.
constexpr std::uint64_t kLargestAmount = std::uint64_t{1} << 50U;

std::uint64_t amount(std::uint64_t value) { return std::min(value, kLargestAmount); }

double checked_rate(double value) {
  checked::require(value >= 0 && value < static_cast<double>(kLargestAmount), "a rate is out of range");
  return value;
}

void put_gpus(schema::Gpus::Builder out, const Gpus& gpus) {
  out.setUsed(gpus.used);
  out.setUnused(gpus.unused);
  out.setCrowd(gpus.crowd);
  out.setFree(gpus.free);
  out.setSteadyFor(gpus.steady_for.count());
  out.setHeldSeconds(gpus.held_seconds);
  out.setIdleSeconds(gpus.idle_seconds);
  out.setMeasuredSeconds(gpus.measured_seconds);
  out.setBusySeconds(gpus.busy_seconds);
  out.setMeasuredNow(gpus.measured_now);
  out.setBusyNow(gpus.busy_now);
  out.setMemory(gpus.memory);
  out.setPeakMemory(gpus.peak_memory);
  out.setMemoryLimit(gpus.memory_limit);
}

Gpus get_gpus(schema::Gpus::Reader in) {
  constexpr std::uint32_t kMostOnNode = 1U << 12U;
  const auto count = [&](std::uint32_t value) { return std::min(value, kMostOnNode); };
  return {count(in.getUsed()),
          count(in.getUnused()),
          count(in.getCrowd()),
          count(in.getFree()),
          checked::span(in.getSteadyFor()),
          checked_rate(in.getHeldSeconds()),
          checked_rate(in.getIdleSeconds()),
          checked_rate(in.getMeasuredSeconds()),
          checked_rate(in.getBusySeconds()),
          count(in.getMeasuredNow()),
          checked_rate(in.getBusyNow()),
          amount(in.getMemory()),
          amount(in.getPeakMemory()),
          amount(in.getMemoryLimit())};
}

}  // namespace

void put_course(schema::Course::Builder out, const Course& course) {
  auto marks = out.initMarks(static_cast<unsigned>(course.steps.marks.size()));
  for (unsigned index = 0; const Steps::Mark& mark : course.steps.marks) {
    marks[index].setAt(mark.at.time_since_epoch().count());
    marks[index++].setCount(mark.count);
  }
  out.setPlannedSteps(course.steps.planned);
  out.setMemory(course.memory.used);
  out.setPeakMemory(course.memory.peak);
  out.setMemoryLimit(course.memory.limit);
  out.setMemoryLimitSource(course.memory.limit_source);
  out.setPeakCores(course.peak_cores);
  out.setAccount(course.allocation.account);
  out.setPartition(course.allocation.partition);
  out.setAllocatedCores(course.allocation.cores);
  out.setAllocatedMemory(course.allocation.memory);
  out.setAllocationBegins(course.allocation.begins.time_since_epoch().count());
  out.setAllocationEnds(course.allocation.ends.time_since_epoch().count());
  auto files = out.initFiles(static_cast<unsigned>(course.files.size()));
  for (unsigned index = 0; const FileUse& use : course.files) {
    auto file = files[index++];
    file.setPath(use.path);
    file.setTime(use.time.count());
    file.setCalls(use.calls);
    file.setBytes(use.bytes);
    file.setSite(raw(use.site));
  }
  if (course.gpus.held() > 0) put_gpus(out.initGpus(), course.gpus);
  if (course.growth) {
    auto growth = out.initGrowth();
    growth.setRank(raw(course.growth->rank));
    growth.setRate(course.growth->rate);
    growth.setNodeRate(course.growth->node_rate);
    growth.setKeeper(raw(course.growth->keeper));
  }
  if (!course.death) return;
  auto death = out.initDeath();
  death.setRank(raw(course.death->rank));
  death.setAt(course.death->at.time_since_epoch().count());
  death.setCause(raw(course.death->cause));
  death.setSignal(course.death->signal);
  death.setPlace(raw(course.death->place));
  death.setProgram(course.death->program);
}

Course get_course(schema::Course::Reader in, std::uint32_t ranks) {
  using checked::moment;
  using checked::require;
  require(in.getMarks().size() <= Steps::kMostMarks && in.getFiles().size() <= kMaxFiles, "a list is too long");
  Course course{
      .steps = {.planned = amount(in.getPlannedSteps())},
      .memory = {amount(in.getMemory()), amount(in.getPeakMemory()), amount(in.getMemoryLimit()),
                 checked::text(in.getMemoryLimitSource())},
      .peak_cores = checked_rate(in.getPeakCores()),
      .allocation = {in.getAllocatedCores(), amount(in.getAllocatedMemory()), moment(in.getAllocationBegins()),
                     moment(in.getAllocationEnds()), checked::text(in.getAccount()), checked::text(in.getPartition())},
      .gpus = get_gpus(in.getGpus())};
  for (const auto mark : in.getMarks()) course.steps.marks.push_back({moment(mark.getAt()), mark.getCount()});
  require(course.steps.are_valid(), "a job's steps do not rise");
  for (const auto file : in.getFiles()) {
    course.files.push_back({checked::text(file.getPath()),
                            std::min<Duration>(checked::span(file.getTime()), 100'000h / kMaxFiles),
                            amount(file.getCalls()), amount(file.getBytes()), SiteId{file.getSite()}});
  }
  if (const auto growth = in.getGrowth(); in.hasGrowth()) {
    require(growth.getRank() < ranks && growth.getNodeRate() >= 1, "a growth of memory is out of range");
    course.growth = {WorldRank{growth.getRank()}, checked_rate(growth.getRate()), checked_rate(growth.getNodeRate()),
                     SiteId{growth.getKeeper()}};
  }
  if (const auto death = in.getDeath(); in.hasDeath()) {
    require(death.getRank() < ranks && death.getCause() <= raw(Death::Cause::kTimeLimit),
            "a rank's end is of an unknown kind");
    course.death = {WorldRank{death.getRank()}, moment(death.getAt()),    Death::Cause{death.getCause()},
                    death.getSignal(),          SiteId{death.getPlace()}, checked::text(death.getProgram())};
  }
  return course;
}

}  // namespace waitline
