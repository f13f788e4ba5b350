# Builds and installs the C library. See docs/c-api.md.

PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
CARGO_TARGET_DIR ?= ../../target
BUILT ?= $(CARGO_TARGET_DIR)/release
VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' ../../Cargo.toml)

.PHONY: all install header

all:
	cargo build --release --locked --package wavec-c

install:
	install -d "$(DESTDIR)$(PREFIX)/include" "$(DESTDIR)$(LIBDIR)/pkgconfig"
	install -m 644 include/wavec.h "$(DESTDIR)$(PREFIX)/include"
	install -m 644 "$(BUILT)/libwavec_c.a" "$(DESTDIR)$(LIBDIR)"
	install -m 755 "$(BUILT)/libwavec_c.so" "$(DESTDIR)$(LIBDIR)"
	sed -e 's|@PREFIX@|$(PREFIX)|' -e 's|@LIBDIR@|$(LIBDIR)|' -e 's|@VERSION@|$(VERSION)|' \
		wavec.pc.in > "$(DESTDIR)$(LIBDIR)/pkgconfig/wavec.pc"

header:
	cbindgen --config cbindgen.toml --output include/wavec.h src/lib.rs
