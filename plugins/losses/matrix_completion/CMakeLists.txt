manifork_add_plugin(matrix_completion VECTORISED SOURCES matrix_completion.cpp
                    LIBRARIES manifork_highway)
