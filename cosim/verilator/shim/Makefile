# Links the verilated model, Verilator's run-time library and the shim into one shared library.

override VM_PARALLEL_BUILDS := 1
include Vtop.mk

CXXFLAGS += -fPIC -fvisibility=hidden -w
export CCACHE_MAXSIZE := 1G

# A precompiled header differs in every build, and ccache would miss on each file that uses it.
ifneq ($(OBJCACHE),)
  VK_PCH_I_FAST :=
  VK_PCH_I_SLOW :=
  Vtop__pch.h.fast.gch Vtop__pch.h.slow.gch: ;
endif

$(VK_GLOBAL_OBJS): private CPPFLAGS += -include hooks.h

# The run-time library is the longest job, so it starts first.
library.so: $(VK_GLOBAL_OBJS) $(VK_OBJS) shim.o
	$(LINK) -shared -s -Wl,-z,defs -o $@ $^ $(LDLIBS)
