#include "wire/codec/kernel_codec.hpp"

#include "wire/codec/checked.hpp"

namespace waitline {
namespace {

using namespace checked;
using SpotList = capnp::List<schema::HotSpot>;

void put(schema::Usage::Builder out, const Usage& usage) {
  out.setCpu(usage.cpu.count());
  out.setRead(usage.read);
  out.setWritten(usage.written);
}

Usage get(schema::Usage::Reader in) { return {span(in.getCpu()), in.getRead(), in.getWritten()}; }

void put(schema::HotSpot::Builder out, const HotSpot& spot) {
  out.setFunction(spot.place.function);
  out.setFile(spot.place.file);
  out.setCell(spot.place.cell);
  out.setLine(spot.place.line);
  out.setTime(spot.time.count());
}

template <class Spot>
void put(SpotList::Builder out, const std::vector<Spot>& spots) {
  for (unsigned index = 0; index < out.size(); ++index) put(out[index], HotSpot{spots[index]});
}

HotSpot get(schema::HotSpot::Reader in) {
  return {{text(in.getFunction()), text(in.getFile()), in.getCell(), in.getLine()}, span(in.getTime())};
}

std::vector<HotSpot> get(SpotList::Reader in, std::size_t most = kMaxHotSpots) {
  require(in.size() <= most, "a list is too long");
  std::vector<HotSpot> spots;
  for (const auto spot : in) spots.push_back(get(spot));
  return spots;
}

void put(schema::Cell::Builder out, const Cell& cell) {
  out.setNumber(cell.number);
  out.setExecutionCount(cell.execution_count);
  out.setState(raw(cell.state));
  out.setSource(cell.source);
  out.setBegan(cell.began.count());
  out.setTime(cell.time.count());
  put(out.initUsage(), cell.usage);
  out.setPeakMemory(cell.peak_memory);
  put(out.initHot(cell.hot.size()), cell.hot);
  put(out.initHotLines(cell.hot_lines.size()), cell.hot_lines);
  put(out.initRegions(cell.regions.size()), cell.regions);
  put(out.initHotInWorkers(cell.hot_in_workers.size()), cell.hot_in_workers);
  put(out.initMemoryLine(), HotSpot{cell.memory_line});
  out.setMemoryTaken(cell.memory_taken);
  auto jobs = out.initJobs(cell.jobs.size());
  for (unsigned index = 0; index < jobs.size(); ++index) jobs.set(index, raw(cell.jobs[index]));
}

Cell get(schema::Cell::Reader in) {
  require(in.getState() <= raw(CellState::kKilled) && in.getJobs().size() <= kMaxHotSpots, "a cell is out of range");
  Cell cell{in.getNumber(),
            in.getExecutionCount(),
            CellState{in.getState()},
            printable_lines({in.getSource().begin(), in.getSource().size()}, kMaxSourceBytes),
            span(in.getBegan()),
            span(in.getTime()),
            get(in.getUsage()),
            in.getPeakMemory(),
            get(in.getHot()),
            get(in.getHotLines()),
            get(in.getRegions()),
            get(in.getHotInWorkers()),
            get(in.getMemoryLine()).place,
            in.getMemoryTaken()};
  for (const std::uint64_t job : in.getJobs()) cell.jobs.push_back(JobKey{job});
  return cell;
}

}  // namespace

void put_update(schema::KernelUpdate::Builder out, const KernelUpdate& update) {
  const KernelState& state = update.state;

  auto cells = out.initCells(update.cells.size());
  for (unsigned index = 0; index < cells.size(); ++index) put(cells[index], update.cells[index]);
  out.setFate(raw(state.fate));
  put(out.initUsage(), state.usage);
  put(out.initStack(state.stack.size()), state.stack);
  out.setRegion(state.region);
  out.setWorkers(state.workers);
  out.setMemoryLimitSource(state.memory_limit_source);
  out.setCommand(state.command);
  out.setSignal(state.signal);
}

KernelUpdate get_update(schema::KernelUpdate::Reader in) {
  require(in.getFate() <= raw(KernelFate::kCrashed) && in.getCells().size() <= kMaxCells + 1,
          "a kernel is out of range");
  KernelUpdate update{{.fate = KernelFate{in.getFate()},
                       .usage = get(in.getUsage()),
                       .region = text(in.getRegion()),
                       .workers = in.getWorkers(),
                       .memory_limit_source = text(in.getMemoryLimitSource()),
                       .command = text(in.getCommand()),
                       .signal = in.getSignal()}};
  for (HotSpot& spot : get(in.getStack(), kMaxPythonDepth)) update.state.stack.push_back(std::move(spot.place));
  for (const auto cell : in.getCells()) update.cells.push_back(get(cell));
  return update;
}

}  // namespace waitline
