// Stages pass items through queues, conditions or pipes, and one of them holds up the rest.
//
// That one is always at work, and so never seen at a queue. But whoever wakes a waiter has run at that very time, which
// sets it apart from a thread that only happens to be busy.
#pragma once

#include "collectors/node/holdups/books.hpp"
#include "collectors/node/holdups/roles.hpp"

namespace waitline {

class Stages {
 public:
  /// Returns whether a stage holds up the rest.
  bool judge(const Moment& moment, std::span<const Part> parts, Books& books);

 private:
  /// Times are seconds, summed over its members, since items began to flow.
  struct Tally {
    double present = 0;  // with any member
    double members = 0;
    double occupied = 0;  // with an item, if only waiting for a CPU or a lock
    double busy = 0;
    double cpu = 0;
    double interpreting = 0;
    double backed_up = 0;  // waiting for room
    double runs = 0;       // the looks before which it had run
    double wakes = 0;
    std::map<std::uint64_t, double> wakers;  // by stage, those of the wakes before which that had run

    void scale(double factor);
  };

  struct Stage {
    Tally tally;
    NodeTime seen{};
    SiteId place = kNoSite;  // where it was last at work
    SiteId wait = kNoSite;
    bool waits_for_input = false;  // there
    pid_t process = 0;
    pid_t parent = 0;
    // Of this look.
    std::vector<const Part*> members;
    Sights working;
    bool has_run = false;
  };

  /// How well a stage keeps step with those that wait.
  struct Link {
    double share = 0;  // of a waiter's wakes, that it may have caused
    double lift = 0;   // by which that exceeds chance
  };

  void gather(const Moment& moment, std::span<const Part> parts);
  /// Returns whether any stage was woken.
  bool count_wakes(const Moment& moment);
  void follow_flow(bool has_moved, const Moment& moment);
  static void count(Stage& stage, const Moment& moment);

  [[nodiscard]] double share_of(double time, const Stage& stage) const;
  [[nodiscard]] Link link_of(std::uint64_t role) const;
  const Stage* find_slowest(const Moment& moment);
  [[nodiscard]] bool is_worth_telling(const Stage& slowest) const;
  bool book(const Stage& slowest, const Moment& moment, Books& books);

  std::map<std::uint64_t, Stage> stages_;
  double time_ = 0;
  double looks_ = 0;
  double moves_ = 0;  // the looks with a wake
  double cpu_ = 0;
  double unbooked_ = 0;
  double contested_ = 0;  // the time in which several were saturated
  NodeTime last_move_{};
  Duration gap_{};  // lately the longest between two moves
};

}  // namespace waitline
