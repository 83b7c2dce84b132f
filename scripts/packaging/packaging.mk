# SPDX-License-Identifier: GPL-2.0-only
# Installs the command and the module's source, and builds packages of them.

PREFIX ?= /usr/local
KVER ?= $(shell uname -r)
# Packages must name an address. This one is reserved, and reaches nobody.
MAINTAINER ?= callchain_fix developers <developers@callchain-fix.example>

packaging := scripts/packaging
# DKMS looks nowhere else, whatever PREFIX is.
source_directory = $(DESTDIR)/usr/src/callchain_fix-$(VERSION)
module_files = Kbuild dkms.conf scripts/drop-weak-link.sh \
	$(shell find include src/module scripts/probes -name '*.[chS]' ! -name '*.mod.c')
# Each is FROM:TO, with TO under PREFIX.
data_files := \
	docs/man/callchain-fix.8:share/man/man8/callchain-fix.8 \
	docs/man/callchain_fix.4:share/man/man4/callchain_fix.4 \
	$(packaging)/completion.bash:share/bash-completion/completions/callchain-fix \
	$(packaging)/modprobe.conf:share/doc/callchain-fix/examples/callchain_fix.conf

.PHONY: install install-cli install-source uninstall deb rpm

install: $(CLI)
	$(if $(DESTDIR),@$(MAKE) -s install-source,$(packaging)/dkms-tree.sh install "$(KVER)")
	@$(MAKE) --no-print-directory install-cli

install-cli: $(CLI)
	install -D $(CLI) "$(DESTDIR)$(PREFIX)/bin/callchain-fix"
	@set -e; for pair in $(data_files); do \
		install -D -m 644 "$${pair%:*}" "$(DESTDIR)$(PREFIX)/$${pair#*:}"; done

install-source:
	@set -e; for file in $(module_files); do \
		install -D -m 644 $$file "$(source_directory)/$$file"; done
	@chmod +x "$(source_directory)"/scripts/*.sh

uninstall:
	$(if $(DESTDIR),rm -rf "$(source_directory)",$(packaging)/dkms-tree.sh uninstall)
	rm -f "$(DESTDIR)$(PREFIX)/bin/callchain-fix"
	@set -e; for pair in $(data_files); do rm -f "$(DESTDIR)$(PREFIX)/$${pair#*:}"; done
	rm -rf "$(DESTDIR)$(PREFIX)/share/doc/callchain-fix"

# A package is built in a copy, so that its flags do not mix with those of build/.
package_inputs = Makefile LICENSE README.md docs src/cli $(packaging) $(module_files)
package_date = LC_ALL=C date -u -d @$${SOURCE_DATE_EPOCH:-$$(date +%s)}

deb rpm: export MAINTAINER := $(MAINTAINER)
deb rpm: %:
	rm -rf build/$@
	mkdir -p build/$@/source
	@cp -r --parents $(package_inputs) build/$@/source
	$(build_$@)
	@ls build/$@/*.$@

define build_deb
cp -r $(packaging)/debian build/deb/source
{ printf 'Maintainer: %s\n' "$$MAINTAINER"; cat $(packaging)/debian/control; } \
	>build/deb/source/debian/control
printf 'callchain-fix (%s) unstable; urgency=medium\n\n  * Release %s.\n\n -- %s  %s\n' \
	$(VERSION) $(VERSION) "$$MAINTAINER" "$$($(package_date) -R)" \
	>build/deb/source/debian/changelog
cd build/deb/source && MAKEFLAGS= dpkg-buildpackage --build=binary --no-sign
endef

# Without --nodeps, rpmbuild would work only where RPM has installed the compilers.
define build_rpm
cd build/rpm/source && MAKEFLAGS= rpmbuild -bb --build-in-place --nodeps \
	-D 'release_version $(VERSION)' -D "packager $$MAINTAINER" \
	-D "release_date $$($(package_date) '+%a %b %d %Y')" \
	-D '_topdir $(CURDIR)/build/rpm/top' -D '_rpmdir $(CURDIR)/build/rpm' \
	-D '_rpmfilename %%{NAME}-%%{VERSION}-%%{RELEASE}.%%{ARCH}.rpm' \
	$(packaging)/callchain-fix.spec
endef
