#!/bin/sh
# Installs those of the system packages that the image lacks. An argument is PACKAGE or COMMAND:PACKAGE.
set -eu

wanted=
for word in "$@"; do
	case $word in
	*:*) command -v "${word%%:*}" >/dev/null || wanted="$wanted ${word#*:}" ;;
	*) dpkg-query -W -f '${Status}' "$word" 2>/dev/null | grep -q 'ok installed' || wanted="$wanted $word" ;;
	esac
done
[ -n "$wanted" ] || exit 0
# shellcheck disable=SC2086 # the names are split on purpose
set -- $wanted

# shellcheck source=images/install/network.sh
. "${0%/*}/network.sh"
echo "Installing $*"

# with_apt works on a copy of the image's sources, and keeps its lists out of the image.
with_apt() {
	mkdir -p "$settings/sources" "$scratch/lists/partial"
	cp /etc/apt/sources.list /etc/apt/sources.list.d/* "$settings/sources" 2>/dev/null || true
	debian=$(setting debian | sed 's/&/\\&/g')
	if [ -n "$debian" ]; then
		sed -i -E "s#https?://(deb|security)\.debian\.org/debian#$debian#" "$settings"/sources/*
	fi
	cat >"$settings/apt.conf" <<-END
		Dir::Etc::SourceList "/dev/null";
		Dir::Etc::SourceParts "$settings/sources";
		Dir::State::Lists "$scratch/lists";
		Dir::Cache "$scratch";
		Acquire::https::CaInfo "$ca";
	END
	# A source that fails matters only if a package is then missing.
	apt-get -c "$settings/apt.conf" update || true
	DEBIAN_FRONTEND=noninteractive apt-get -c "$settings/apt.conf" install -y --no-install-recommends ca-certificates "$@"
}

if command -v apt-get >/dev/null; then
	with_apt "$@"
elif command -v apk >/dev/null; then
	SSL_CERT_FILE=$ca apk add --no-cache ca-certificates "$@"
elif command -v dnf >/dev/null; then
	dnf install -y --setopt=sslcacert="$ca" "$@"
	dnf clean all
else
	fail "the base image lacks $*, and has no apt-get, apk or dnf to install with"
fi
