# `make` builds build/reach, and `make test` checks the op's derivatives. Needs GNU Make 4.3.
DERIVC := $(shell pkg-config --variable=derivc derivc)
CFLAGS ?= -O2 -Wall -Wextra
override CFLAGS += -Ibuild $(shell pkg-config --cflags derivc)
override LDFLAGS += -Wl,-rpath,$(shell pkg-config --variable=libdir derivc)
override LDLIBS += $(shell pkg-config --libs derivc)

SPEC := derivatives.yaml native_functions.yaml arm.dv
GENERATED := build/robot_ops.c build/robot_ops.h build/robot_test.c

build/reach: main.c arm.c build/robot_ops.o
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LDLIBS) -o $@

build/robot_test: build/robot_test.c arm.c build/robot_ops.o
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LDLIBS) -o $@

build/robot_ops.o: build/robot_ops.c
	$(CC) $(CFLAGS) $(shell pkg-config --variable=generated_cflags derivc) -c $< -o $@

# The tool leaves an unchanged file alone, which Make would take for a step still to be done.
$(GENERATED) &: $(SPEC)
	$(DERIVC) gen $(SPEC) --out build --extend --name robot
	touch $(GENERATED)

-include build/robot_ops.d

.PHONY: test
test: build/robot_test
	build/robot_test
