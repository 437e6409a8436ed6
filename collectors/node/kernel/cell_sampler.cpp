#include "collectors/node/kernel/cell_sampler.hpp"

#include <sstream>

#include "collectors/node/symbols/python_stack.hpp"
#include "core/python_files.hpp"
#include "core/text.hpp"
#include "os/proc_files.hpp"
#include "os/system.hpp"

namespace waitline {
namespace {

std::vector<PythonPlace> as_python(std::span<const CodePlace> stack) {
  std::vector<PythonPlace> places;
  for (const auto& [function, file, line] : stack) {
    const auto cell = static_cast<std::uint32_t>(file.starts_with(kCellFile) ? number_after(file, kCellFile) : 0);
    places.push_back({function, cell > 0 ? "" : file, cell, line});
  }
  return places;
}

}  // namespace

CellSampler::CellSampler(const ring::Reader& ring, UserFiles files)
    : ring_(ring), namer_(files), sampler_(files.process, FamilySampler::Subject::kKernel, namer_, gpu) {
  sampler_.family.rename = [this](CodePlace& frame) { name_cell(frame); };
}

void CellSampler::read_cell_files() {
  const std::uint32_t count = ring_.header().path_count.load(std::memory_order_acquire);
  if (cell_files_.size() > std::size_t{2} * ring::kMaxPaths) cell_files_.clear();
  if (count - files_read_ > ring::kMaxPaths || cell_files_.empty())
    files_read_ = count - std::min(count, ring::kMaxPaths);
  for (; files_read_ != count; ++files_read_) {
    const auto& entry = ring_.header().paths.at(files_read_ % ring::kMaxPaths).frames;
    cell_files_[entry[0]] = std::bit_cast<ring::CellPart>(entry[1]);
  }
}

void CellSampler::name_cell(CodePlace& frame) const {
  // The kernel names each cell's definitions, and what it gives to %%time or %%timeit, as it does its file.
  const bool is_timed = frame.file.starts_with("<timed ") || frame.file == "<magic-timeit>";
  const std::string outermost = frame.function.substr(0, frame.function.find('.'));
  const bool is_timeits_loop = frame.file == "<magic-timeit>" && outermost == "inner";
  const std::string name = is_timeits_loop || (is_timed && outermost.starts_with('<')) ? "timed body"
                           : is_timed || frame.file == kPickledFile                    ? "def " + outermost
                                                                                       : frame.file;
  const auto found = cell_files_.find(combine(0, name));
  if (found == cell_files_.end()) return;
  const auto [cell, lines_before, lines] = found->second;
  if (cell == 0 || (lines > 0 && frame.line > lines)) return;
  if (is_timeits_loop && frame.function == outermost) frame.function = "<module>";
  frame.file = std::string(kCellFile) + std::to_string(cell);
  frame.line += frame.line > 0 ? lines_before : 0;
}

void CellSampler::begin_cell(NodeTime now) {
  sampler_.restart(now);
  gpu.restart(now);
  awaited_.clear();
}

void CellSampler::await_at(std::string_view frames) {
  read_cell_files();
  awaited_.clear();
  std::istringstream text{std::string(frames)};
  for (std::string line, function, file; awaited_.size() < kMaxPythonDepth && std::getline(text, line, '\t') &&
                                         std::getline(text, function, '\t') && std::getline(text, file);)
    name_cell(awaited_.emplace_back(
        CodePlace{printable(function), printable(file), static_cast<std::uint32_t>(number_after(line, ""))}));
  tidy_python_stack(awaited_);
}

void CellSampler::look(NodeTime now) {
  read_cell_files();
  sampler_.look(now);
}

void CellSampler::finish(CellLog& cells, KernelState& state) {
  std::optional<Round> round = sampler_.finish();
  if (!round || round->main == nullptr) return;
  // Else IPython is at work, before or after the cell's code.
  const bool awaits = !round->main->meaning.has_users_code ||
                      (!cell_files_.empty() && !round->main->python.back().file.starts_with(kCellFile));
  for (const Holdup& holdup : round->holdups) merge(run_.holdups, holdup);
  standstill = round->standstill;
  if (awaits && awaited_.empty()) return;
  if (awaits) round->leading = {{kNoSite, namer_.name_python(awaited_), round->length, true}};
  state.stack = as_python(awaits ? awaited_ : round->main->python);
  pool = {round->pool_workers, round->busy_workers};
  state.command = round->command;
  cells.add_sample(state.stack, round->length);
  for (const ThreadSight* helper : round->helpers) {
    if (helper->has_task()) cells.add_worker_sample(as_python(helper->python), round->length);
  }
  for (Sample& sample : round->leading) gpu.add(sample, round->gpu_wait, round->time.time_since_epoch());
  for (const auto* samples : {&round->leading, &round->others}) {
    for (const Sample& sample : *samples) merge(run_.samples, sample);
  }
  for (const OwnLoss& loss : round->losses) {
    if (info(loss.metric).group == MetricGroup::kThreads) merge(run_.own_losses, loss);
  }
}

std::vector<PythonPlace> CellSampler::stack_of(pid_t thread, NodeTime now) {
  sampler_.restart(now);
  look(now);
  for (const ThreadSight* sight : sampler_.family.finish()) {
    if (sight->own_id == thread && sight->process == sampler_.family.root()) return as_python(sight->python);
  }
  return {};
}

Chunk CellSampler::take(const RankStatus& status) {
  run_.status = status;
  sampler_.files.book(run_, 1, node_now());
  gpu.book(run_, node_now());
  std::erase_if(run_.own_losses, [](const OwnLoss& loss) { return loss.metric == Metric::kInFileCalls; });
  return {{std::exchange(run_, {})}, namer_.take_new()};
}

}  // namespace waitline
