# SPDX-License-Identifier: GPL-2.0-only
# `make rpm` builds this in a copy of the tree, and defines the release_* macros.
%global debug_package %{nil}
%global _build_id_links none

Name: callchain-fix
Version: %{release_version}
Release: 1%{?dist}
Summary: Check the stacks that the kernel gives to perf and BPF
License: GPL-2.0-only
Group: Development/Tools
BuildRequires: gcc make clang pkgconfig(libbpf) pkgconfig(libdw) pkgconfig(libelf) pkgconfig(json-c)

%description
The callchain-fix command takes stacks on call paths that it knows, and tells
which ones the running kernel gets wrong. It also shows the state of the
callchain_fix module, which repairs them.

%package dkms
Summary: Kernel module that repairs perf and BPF stacks
Group: System/Kernel
BuildArch: noarch
Requires: dkms gcc make
# Each flavour of RHEL's headers provides the second.
Requires: (kernel-devel or kernel-devel-uname-r)
Requires(post): dkms
Requires(preun): dkms

%description dkms
The callchain_fix module repairs the stacks that perf, bpftrace and BPF
profilers get from a stock kernel, without a reboot or a change to the tools.
DKMS builds it for each kernel whose headers are installed. Installing this
package does not load the module.

%build
%make_build cli STATIC= CFLAGS="%{optflags} -fPIE" LDFLAGS="%{?build_ldflags} -pie -s"

%install
make install-cli install-source PREFIX=%{_prefix} DESTDIR=%{buildroot}
gzip -9n %{buildroot}%{_mandir}/man*/*

%post dkms
dkms add callchain_fix/%{version} --rpm_safe_upgrade || :
# dkms.conf tells which kernels it skips. Of DKMS's exit codes, only newer ones do.
failed=
for headers in /lib/modules/*/build; do
	kernel=$(basename "$(dirname "$headers")")
	[ -d "$headers" ] || continue
	if why=$(bash -c '. "$0" && callchain_fix_lacks "$1" "$2"' \
		/usr/src/callchain_fix-%{version}/dkms.conf "$kernel" "$headers"); then
		echo "callchain_fix skips kernel $kernel, because $why." >&2
	elif ! dkms install callchain_fix/%{version} -k "$kernel"; then
		echo "callchain_fix could not be built for kernel $kernel." >&2
		failed=yes
	fi
done
[ -d "/lib/modules/$(uname -r)/build" ] ||
	echo "callchain_fix is not built for the running kernel: install its headers." >&2
[ -z "$failed" ]

%preun dkms
dkms remove callchain_fix/%{version} --all --rpm_safe_upgrade || :

%files
%license LICENSE
%{_prefix}/bin/callchain-fix
%{_mandir}/man4/callchain_fix.4*
%{_mandir}/man8/callchain-fix.8*
%{_datadir}/bash-completion/completions/callchain-fix
%doc %{_datadir}/doc/callchain-fix

%files dkms
%license LICENSE
%doc README.md
/usr/src/callchain_fix-%{version}

%changelog
* %{release_date} %{packager} - %{version}-1
- Release %{version}.
