// Included ahead of Verilator's run-time library, so that its printing and stopping go to shim.cpp.
#pragma once

#define VL_USER_FINISH
#define VL_USER_STOP
#define VL_USER_FATAL
#define VL_PRINTF cosim_printf

int cosim_printf(const char* format, ...);
