find_package(Boost REQUIRED CONFIG COMPONENTS context fiber)
target_link_libraries(quern-bench PRIVATE Boost::context Boost::fiber)
