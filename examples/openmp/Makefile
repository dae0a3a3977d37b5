# make CC=softdpu-cc, or make CC="softdpu cc --dpu-arch aarch64"
CFLAGS ?= -O2 -Wall

pi: pi.o

.PHONY: clean
clean:
	$(RM) pi pi.o
