/* File layouts of a loss's own field. The host tries it on each text file of that loss's jobs. */
#pragma once

#include "manifork/abi/predictor.h"

typedef struct mf_file_info {
  int64_t width; /* Numbers in a row; 0 if the text is not in a layout that the reader knows. */
  int64_t rows;  /* As the file itself states, or -1. */
} mf_file_info;

/* Any thread. In an error, `row` is the offset of a byte, which the host turns into a line. */
#define MF_READER "reader/1"
typedef struct mf_reader_table {
  uint32_t struct_size;
  mf_status (*inspect)(const char* text, int64_t size, mf_file_info* info, mf_error* error);
  /* Emits the rows of the lines that start in [begin, end). */
  mf_status (*read)(const char* text, int64_t size, int64_t begin, int64_t end, mf_emit_fn emit,
                    void* user, mf_error* error);
} mf_reader_table;
