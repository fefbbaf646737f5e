# shellcheck shell=sh
# Gives one step of the build the host's CAs and mirrors, and leaves none of them behind.
#
# The classic builder has no secrets, but it keeps the proxy arguments out of the image and its
# history. So ralph-box sends these settings in the two that nothing here has a use for.

settings=/dev/shm/ralph-box # memory, and so part of no layer
ca=$settings/ca.pem
scratch=$(mktemp -d)
trap 'rm -rf "$settings" "$scratch"' EXIT
mkdir "$settings"
chmod 755 "$scratch" # apt downloads as a user of its own

: >"$settings/all"
case ${FTP_PROXY:-} in
ralph-box:*) printf %s "${FTP_PROXY#*:}${ftp_proxy:-}" | base64 -d | gzip -d >"$settings/all" ;;
esac
unset FTP_PROXY ftp_proxy

cat /etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt >"$ca" 2>/dev/null || true
sed -n '/^-----BEGIN/,$p' "$settings/all" >>"$ca"

# setting prints npm-authorization, or the URL of the mirror for debian, conda or npm, if the host has one.
setting() { sed -n "s/^$1 //p" "$settings/all"; }

fail() {
	echo "ralph-box: $*" >&2
	exit 1
}
