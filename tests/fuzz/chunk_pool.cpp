// AddressSanitizer maps fresh pages for each of libotf2's buffers, which takes most of a run's time. So they are
// reused.
#include <otf2/otf2.h>

#include <algorithm>
#include <array>

namespace {

constexpr std::size_t kFileBufferBytes = 4U << 20U;

struct PooledChunk {
  alignas(16) std::array<char, kFileBufferBytes> bytes;
  bool is_taken;
};
std::array<PooledChunk, 32> pool;  // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): the linker's --wrap gives these names
extern "C" {
void* __real_malloc(std::size_t size);
void __real_free(void* memory);

void* __wrap_malloc(std::size_t size) {
  auto* chunk = size == OTF2_CHUNK_SIZE_MIN || size == kFileBufferBytes
                    ? std::ranges::find(pool, false, &PooledChunk::is_taken)
                    : pool.end();
  if (chunk == pool.end()) return __real_malloc(size);
  chunk->is_taken = true;
  return chunk;
}

void __wrap_free(void* memory) {
  if (memory < pool.begin() || memory >= pool.end()) return __real_free(memory);
  static_cast<PooledChunk*>(memory)->is_taken = false;
}
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)
