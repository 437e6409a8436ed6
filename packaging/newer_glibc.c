/* Debian's static libraries use these of a newer C library than 2.28. */

/* Before 2.33, the stat functions were inlined calls of others, with the version of their structure. */
enum { kStatVersion = 1 };
int __xstat64(int version, const char* name, void* status);
int __lxstat64(int version, const char* name, void* status);
int __fxstat64(int version, int file, void* status);
int __fxstatat64(int version, int folder, const char* name, void* status, int flags);

int stat64(const char* name, void* status) { return __xstat64(kStatVersion, name, status); }
int lstat64(const char* name, void* status) { return __lxstat64(kStatVersion, name, status); }
int fstat64(int file, void* status) { return __fxstat64(kStatVersion, file, status); }
int fstatat64(int folder, const char* name, void* status, int flags) {
  return __fxstatat64(kStatVersion, folder, name, status, flags);
}

/* Only an optimisation depends on it. */
char __libc_single_threaded = 0;
