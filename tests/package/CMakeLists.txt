# The programs that scripts/check-install builds outside the checkout, here built inside it.
add_executable(package_native consumer/native.c)
target_link_libraries(package_native PRIVATE quern::quern)
add_executable(package_win32 consumer/win32.c)
target_link_libraries(package_win32 PRIVATE quern::iocp)
foreach(test package_native package_win32)
  add_test(NAME ${test} COMMAND ${test})
  set_tests_properties(${test} PROPERTIES TIMEOUT 60 LABELS package)
endforeach()
