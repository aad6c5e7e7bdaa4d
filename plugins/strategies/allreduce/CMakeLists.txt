manifork_add_plugin(allreduce SOURCES allreduce.cpp)
