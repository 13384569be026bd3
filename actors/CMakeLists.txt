find_library(CAF_CORE caf_core REQUIRED)
find_package(spdlog REQUIRED)

troupe_layer(actors <boost/intrusive/list.hpp> <boost/intrusive/set.hpp> <spdlog/spdlog.h>)
target_link_libraries(troupe_actors PUBLIC troupe_store ${CAF_CORE} Threads::Threads spdlog::spdlog)
