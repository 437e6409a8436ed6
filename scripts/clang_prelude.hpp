// Cap'n Proto 0.9 compares strings in a way that GCC accepts in C++20, and Clang does not. Only Clang reads this.
#pragma once

#ifdef __cplusplus
#include <kj/string.h>

namespace capnp {
inline bool operator==(const char* left, const kj::StringPtr& right) { return kj::StringPtr(left) == right; }
}  // namespace capnp
#endif
