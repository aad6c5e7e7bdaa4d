# The libraries that read files.
target_link_libraries(manifork_framework PRIVATE Boost::iostreams)
