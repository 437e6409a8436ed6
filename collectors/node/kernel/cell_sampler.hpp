// Samples a kernel and its workers while a cell runs: for that cell, and for the profile and the holdups.
#pragma once

#include "collectors/node/kernel/cell_log.hpp"
#include "collectors/node/tree/family_sampler.hpp"
#include "core/batch.hpp"
#include "wire/ring/kernel_records.hpp"
#include "wire/ring/reader.hpp"

namespace waitline {

class CellSampler {
 public:
  CellSampler(const ring::Reader& ring, UserFiles files);

  void begin_cell(NodeTime now);
  /// With the text of a record of that kind.
  void await_at(std::string_view frames);

  [[nodiscard]] bool is_due(NodeTime now) const { return sampler_.is_due(now); }
  void look(NodeTime now);
  /// Gives the last look to the cell, and says in the state where that is.
  void finish(CellLog& cells, KernelState& state);
  /// Where one thread is now. Empty if that is in no Python code.
  std::vector<PythonPlace> stack_of(pid_t thread, NodeTime now);

  /// What has gathered since the last call.
  Chunk take(const RankStatus& status);
  [[nodiscard]] const Family& family() const { return sampler_.family; }

  /// The pool that was at work in the last look.
  struct Pool {
    std::uint32_t workers = 0;
    std::uint32_t busy = 0;
  } pool;
  std::optional<Standstill> standstill;
  GpuLog gpu;

 private:
  void read_cell_files();
  void name_cell(CodePlace& frame) const;

  const ring::Reader& ring_;
  SiteNamer namer_;
  FamilySampler sampler_;
  std::unordered_map<std::uint64_t, ring::CellPart> cell_files_;  // by a hash of the name
  std::uint32_t files_read_ = 0;
  std::vector<CodePlace> awaited_;
  Run run_;
};

}  // namespace waitline
