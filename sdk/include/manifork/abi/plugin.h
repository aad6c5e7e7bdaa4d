/* The one symbol that a plugin exports. */
#pragma once

#include "manifork/abi/base.h"

/* A function table under a name with a revision, such as "geodesic/1". */
typedef struct mf_named_table {
  const char* name;
  const void* table;
} mf_named_table;

/* Static: valid while the library is loaded. */
typedef struct mf_plugin {
  uint32_t struct_size;
  uint32_t abi_version; /* MF_ABI_VERSION when the plugin was built. */
  const char* name;     /* As in the manifest. */
  const char* version;
  int64_t table_count;
  const mf_named_table* tables; /* The core table of its kind, and each that it offers. */
} mf_plugin;

#ifdef __cplusplus
extern "C" {
#endif

/* Returns NULL if the host is too old for the plugin. Every later host serves it. Any thread; no
 * side effects. */
__attribute__((visibility("default"))) const mf_plugin* mf_plugin_entry(uint32_t host_abi_version);

#ifdef __cplusplus
}
#endif
