// Sums up how long each of a job's commands, workers and threads has lived and run.
#pragma once

#include <map>

#include "collectors/node/tree/family_sampler.hpp"
#include "core/member.hpp"

namespace waitline {

class Roster {
 public:
  void add(const Round& round);
  [[nodiscard]] std::vector<Member> members() const;

 private:
  struct Living {
    Member member;
    std::string program;
    NodeTime seen{};
  };
  using Sums = std::map<std::pair<MemberKind, std::string>, Member>;

  static void add_brief(Sums& sums, const Living& one);

  std::map<std::pair<pid_t, NodeTime>, Living> living_;  // an exec begins another
  std::vector<Member> ended_;
  Sums brief_;
};

}  // namespace waitline
