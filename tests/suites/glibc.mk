# Stands in for glibc's own Rules, so that the Makefile of elf/ or dlfcn/ builds its tests against the installed library.
COMPILE = gcc -O2 -w -pthread -D_GNU_SOURCE -DOBJPFX='"$(objpfx)"' -I. -I.. -I../outside -include ../outside/prelude.h \
  $(CFLAGS-$(<F)) $(CPPFLAGS-$(<F))
LINK = -Wl,--no-as-needed,-rpath-link,$(objpfx) $(filter %.so,$^) $(LDFLAGS-$(@F)) $(LDLIBS-$(@F)) ../libsupport.a -lm

$(objpfx)%.so: %.c
	$(COMPILE) -shared -fPIC $< -o $@ -Wl,-soname,$(@F) $(LINK)
$(objpfx)%.out: $(objpfx)%
	echo '$($*-ENV)' '$<' '$($*-ARGS)' >$@
$(objpfx)%: %.c
	$(COMPILE) $< -o $@ $(LINK)
.SECONDARY:

list:
	@echo $(filter-out $(tests-static),$(tests))
modules: $(modules-names:%=$(objpfx)%.so)
