# kernscope::kernscope      the header; a program that uses it also runs without kernscope
# kernscope_FORTRAN_SOURCE  the Fortran module, to add to a target's sources
get_filename_component(_kernscope_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
set(kernscope_FORTRAN_SOURCE "${_kernscope_prefix}/include/kernscope.f90")

if(NOT TARGET kernscope::kernscope)
  add_library(kernscope::kernscope INTERFACE IMPORTED)
  set_target_properties(kernscope::kernscope PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${_kernscope_prefix}/include"
    INTERFACE_COMPILE_DEFINITIONS "KERNSCOPE_LIBRARY=\"${_kernscope_prefix}/lib/libkernscope.so\""
    INTERFACE_LINK_LIBRARIES "${CMAKE_DL_LIBS}")
endif()
unset(_kernscope_prefix)
