// The two functions of the loader's that the probe stands before.
#pragma once

namespace waitline::probe {

/// The probe's dlclose, for imports that the loader has bound already.
int close_library(void* library) noexcept;

}  // namespace waitline::probe
