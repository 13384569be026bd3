# Run by CPack on the staged files: Debian requires compressed manual pages and changelog.

file(GLOB_RECURSE manuals ${CPACK_TEMPORARY_DIRECTORY}/troupe*.1
                          ${CPACK_TEMPORARY_DIRECTORY}/changelog)
execute_process(COMMAND gzip -9n ${manuals} COMMAND_ERROR_IS_FATAL ANY)
