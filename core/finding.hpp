// A finding is one cause, with all the waiting that it explains. It holds facts; exporters put them in words.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/example.hpp"
#include "core/holdup.hpp"
#include "core/kernel.hpp"
#include "core/metric.hpp"
#include "core/note.hpp"
#include "core/placement.hpp"
#include "core/reason.hpp"
#include "core/site.hpp"

namespace waitline {

struct CausePart {
  CodePlace place;
  std::string called_from;  // the nearest caller that has a name
  double share = 0;         // of the finding's lost time

  template <class Archive>
  void serialize(Archive& archive) {
    archive(place, called_from, share);
  }
};

/// The code that is to blame.
struct Cause {
  CodePlace place;  // these two are those of the largest part
  std::string called_from;
  std::string region;            // the user's region around it
  bool is_stretch = false;       // no function is known, so its place has a stretch's name
  bool lacks_names = false;      // much of the time is in functions without one
  std::vector<CausePart> parts;  // the largest first

  template <class Archive>
  void serialize(Archive& archive) {
    archive(place, called_from, region, is_stretch, lacks_names, parts);
  }
};

/// By how much the run would be shorter.
struct Saving {
  Duration if_spread{};
  Duration if_removed{};
  double doubt = 1;  // the true ones may be this many times as large, or as small

  template <class Archive>
  void serialize(Archive& archive) {
    archive(if_spread, if_removed, doubt);
  }
};

/// A time in which a finding held, after the job's start.
struct Spell {
  Duration from{};
  Duration to{};

  template <class Archive>
  void serialize(Archive& archive) {
    archive(from, to);
  }
};

/// Who waits, where, and for whom.
struct Bottleneck {
  /// What the words of its reason must allow for. Checkpoints have these numbers.
  enum class Variant : std::uint8_t { kUsual = 0, kMayBeCores = 1, kSmallTeam = 2 };

  Metric wait = Metric::kLateSender;  // the commonest kind of the waiting
  double share = 0;                   // of the waiting ranks' recent time
  std::vector<WorldRank> causing;
  std::vector<WorldRank> waiting;
  Cause cause;
  CodePlace where;
  std::string call;
  bool in_other_calls = false;  // too, for a good part
  Placement placement;          // where that keeps ranks off the CPU
  std::uint32_t worker = 0;     // the id of a pool's process or thread, if mostly one is to blame
  Variant variant = Variant::kUsual;
  Circumstances circumstances;
  CodePlace next_stage;
  std::vector<std::uint32_t> slow_threads;  // of OpenMP's teams, if they are the same few in all

  template <class Archive>
  void serialize(Archive& archive) {
    archive(wait, share, causing, waiting, cause, where, call, in_other_calls, placement, worker, variant,
            circumstances, next_stage, slow_threads);
  }
};

/// Ranks of a hung job that stand in the same call.
struct StuckCall {
  std::vector<WorldRank> ranks;
  std::string call;  // empty for ranks that are in none, and that the others wait for
  CodePlace place;
  std::vector<WorldRank> waits_for;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(ranks, call, place, waits_for);
  }
};

struct Hang {
  Bottleneck waits;
  std::vector<StuckCall> stuck;

  /// Whether those to blame are waiting themselves.
  [[nodiscard]] bool is_cycle() const { return std::ranges::includes(waits.waiting, waits.causing); }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(waits, stuck);
  }
};

/// The facts of a finding that comes from gauges.
struct ResourceUse {
  double amount = 0;  // in the gauge's unit
  double available = 0;
  std::uint32_t cell = 0;  // that ran
  PythonPlace place;
  std::string command;       // that it waits for, or that has died
  std::uint32_t signal = 0;  // that ended the process, if known
  WorldRank rank = kNoRank;  // none in a job of one rank
  // These are of a job's course.
  bool is_of_job = false;  // and not of a kernel
  double rate = 0;         // of the amount, each second
  Duration time{};         // since or until which it holds
  std::string node;        // of the rank, if the job has several

  template <class Archive>
  void serialize(Archive& archive) {
    archive(amount, available, cell, place, command, signal, rank, is_of_job, rate, time, node);
  }
};

struct Finding {
  std::uint32_t id = 0;
  Reason reason = Reason::kMoreWork;
  bool active = true;
  Duration appeared{};                                // after the job's start
  TimeSum lost{};                                     // by all ranks together
  std::variant<Bottleneck, Hang, ResourceUse> facts;  // by the reason's subject
  std::optional<Note> caveat;
  std::optional<Saving> saving;  // once it has been estimated
  std::vector<Spell> spells;
  std::optional<Example> example;

  [[nodiscard]] const Hang* hang() const { return std::get_if<Hang>(&facts); }
  [[nodiscard]] const ResourceUse* resource() const { return std::get_if<ResourceUse>(&facts); }
  /// A finding that comes from gauges has none.
  [[nodiscard]] const Bottleneck& waits() const {
    return hang() != nullptr ? hang()->waits : std::get<Bottleneck>(facts);
  }

  /// The least and the most that one of its savings may truly be.
  [[nodiscard]] std::pair<Duration, Duration> saving_range(Duration estimate) const {
    const double doubt = saving.value_or(Saving{}).doubt;
    if (doubt <= 1) return {estimate, estimate};
    return {from_seconds(seconds(estimate) / doubt),
            std::max(estimate, from_seconds(std::min(seconds(estimate) * doubt, seconds(lost))))};
  }

  [[nodiscard]] std::string_view kind() const {
    const ReasonInfo::Subject subject = info(reason).subject;
    return subject == ReasonInfo::kRanks || subject == ReasonInfo::kThreads ? info(waits().wait).name : name_of(reason);
  }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(id, reason, active, appeared, lost, facts, caveat, saving, spells, example);
  }
};

struct FindingSettings {
  double least_share = 0.05;  // of all ranks' recent time
  Duration least_time = 500ms;
  Duration stall_after = 10s;
};

/// A finding has appeared, cleared, or become a stall; or, with a message, something else has happened.
struct News {
  std::string job_id;
  Finding finding;
  std::string message;
  bool is_failure = false;
  bool is_of_single = false;  // its job has no ranks

  template <class Archive>
  void serialize(Archive& archive) {
    archive(job_id, finding, message, is_failure, is_of_single);
  }
};

}  // namespace waitline
