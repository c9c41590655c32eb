# Runs the write-ahead log example on real files. Given: PROGRAM, EMULATOR and FOLDER.

function(expect status pattern)
  execute_process(COMMAND ${EMULATOR} ${PROGRAM} ${ARGN} WORKING_DIRECTORY ${FOLDER}
                  RESULT_VARIABLE result OUTPUT_VARIABLE output ERROR_VARIABLE errors)
  string(REPLACE "\r" "" output "${output}${errors}")
  if(NOT result EQUAL status OR NOT output MATCHES "${pattern}")
    message(FATAL_ERROR "'${ARGN}' ended with ${result}, and said:\n${output}")
  endif()
endfunction()

file(REMOVE_RECURSE ${FOLDER})
file(MAKE_DIRECTORY "${FOLDER}/a log")
expect(0 "durable: one\ndurable: two words\n" "a log" one "two words")
file(APPEND "${FOLDER}/a log/records.log" "a record that was torn")
expect(0 "found: one\nfound: two words\ndurable: three\n.*torn tail of 22 bytes" "a log" three)
expect(0 "found: one\nfound: two words\nfound: three\n" "a log")
expect(1 "write_ahead_log: missing: " missing one)
expect(2 "Usage: " --simulate none)
