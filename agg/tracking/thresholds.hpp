// Every number that decides when a finding is the same as an earlier one, and when it holds or clears.
#pragma once

#include <cstddef>

#include "core/time.hpp"

namespace waitline {

/// These three bound a job's memory and its checkpoint.
inline constexpr std::size_t kMaxFindings = 64;
inline constexpr std::size_t kMaxSpells = 32;
inline constexpr std::size_t kMostPartsKept = 16;

/// Two causes are one with this much of their code in common. It is low, since the parts of one cause vary much from
/// one diagnosis to the next, and those of two causes hardly overlap at all.
inline constexpr double kCodeInCommon = 0.2;
/// They must also share this much of the shorter list of culprits.
inline constexpr double kCulpritsInCommon = 0.5;

/// A finding may cost nothing for twice its longest pause, and still hold. The first bound is a few judgings, and
/// beyond the second the evidence is gone.
inline constexpr Duration kLeastPatience = 1500ms;
inline constexpr Duration kMostPatience = 5s;
/// A finding holds on down to this share of what it took to appear, so that it does not flicker at the threshold.
inline constexpr double kHysteresis = 0.5;
/// For so long, a loss may pass to another finding; and so long another reason must hold before it takes over.
inline constexpr Duration kHindsight = 3s;
/// A wait that has just ended is no longer open, and not yet in a window.
inline constexpr Duration kOpenLingers = 1500ms;
/// A loss below this share of what makes a finding is noise, and does not end a pause.
inline constexpr double kNoiseInPause = 0.01;

/// A diagnosis with this share of the time behind the present description replaces that. One with less is a cause
/// that dies away, and is mostly noise.
inline constexpr double kAsWellFounded = 0.8;
/// The time behind a description fades at this pace, so that a cause which changes slowly is described anew.
inline constexpr Duration kDescriptionFades = 30s;
/// A finding lists the ranks that were named for this share of the most named one's time. One diagnosis has less.
inline constexpr double kOftenNamed = 0.3;
/// A diagnosis that cannot tell the reason counts this much against those that can, since it contradicts none.
inline constexpr double kSupportOfUnknownReason = 0.4;
/// Waiting without a cause ranks as this share of its time, since a cause that is known says more.
inline constexpr double kWorthOfUnknownCause = 0.5;

}  // namespace waitline
