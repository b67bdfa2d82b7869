# Writes OUTPUT, which defines what version.hpp declares. An unchanged file is left alone.
execute_process(COMMAND git --git-dir=${ROOT}/.git --work-tree=${ROOT} describe --always --dirty
                        --abbrev=12 --exclude=*
                OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(NOT commit)
  set(commit unknown)
endif()
file(CONFIGURE OUTPUT ${OUTPUT} CONTENT "#include \"base/version.hpp\"
const char* const gridrun::gridrun_version = \"${VERSION}\";
const char* const gridrun::gridrun_commit = \"${commit}\";
")
