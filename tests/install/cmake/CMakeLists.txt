cmake_minimum_required(VERSION 3.21)
project(examples C)

find_package(eddy 0.2 CONFIG REQUIRED COMPONENTS tls http)

foreach(name phases tls_echo http_counter https_hello)
  add_executable(${name} ${name}.c)
endforeach()
target_link_libraries(phases eddy::eddy)
target_link_libraries(tls_echo eddy::tls)
target_link_libraries(http_counter eddy::http)
target_link_libraries(https_hello eddy::http eddy::tls)

if(NOT eddy_USE_STATIC_LIBS)
  install(IMPORTED_RUNTIME_ARTIFACTS eddy::eddy LIBRARY DESTINATION lib)
endif()
