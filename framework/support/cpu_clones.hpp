// Compiles a function for several CPU levels, for the framework's few loops over all rows.
#pragma once

#if defined(__x86_64__) && !defined(__clang__)
#define FOR_EACH_CPU_LEVEL \
  __attribute__((target_clones("default", "arch=x86-64-v3", "arch=x86-64-v4")))
#else
#define FOR_EACH_CPU_LEVEL
#endif
