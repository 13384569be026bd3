find_package(absl REQUIRED)
find_package(Boost 1.74 REQUIRED CONFIG)
find_package(FastFloat REQUIRED)
find_package(liblzf REQUIRED)
find_library(CCTZ cctz REQUIRED)
find_library(ISAL isal REQUIRED)
find_library(ROARING roaring REQUIRED)

troupe_layer(store)
# The durability tests link a seeded hash in its place.
set_source_files_properties(base/hash.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(troupe_store PUBLIC fmt::fmt Boost::headers absl::flat_hash_map absl::strings
                                          ${CCTZ}
                                   PRIVATE FastFloat::fast_float liblzf::liblzf ${ROARING} ${ISAL})
