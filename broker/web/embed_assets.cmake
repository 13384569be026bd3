# Embeds the files under ASSET_DIRECTORY in the C++ source OUTPUT, as assets.hpp declares them.

set(type.html "text/html; charset=utf-8")
set(type.css "text/css; charset=utf-8")
set(type.js "text/javascript; charset=utf-8")
set(type.svg "image/svg+xml")
set(type.txt "text/plain; charset=utf-8")

file(GLOB_RECURSE paths RELATIVE ${ASSET_DIRECTORY} ${ASSET_DIRECTORY}/*)
foreach(path ${paths})
  cmake_path(GET path EXTENSION LAST_ONLY extension)
  if(NOT DEFINED type${extension})
    continue()
  endif()
  file(SHA1 ${ASSET_DIRECTORY}/${path} etag)
  file(SIZE ${ASSET_DIRECTORY}/${path} size)
  file(READ ${ASSET_DIRECTORY}/${path} bytes HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
  string(APPEND entries
         "    {\"/${path}\", \"${type${extension}}\", \"${etag}\", {\"${bytes}\", ${size}}},\n")
endforeach()

file(WRITE ${OUTPUT} "#include \"broker/web/assets.hpp\"

std::span<const troupe::asset> troupe::get_dashboard_assets() {
  static constexpr asset assets[] = {
${entries}  };
  return assets;
}
")
