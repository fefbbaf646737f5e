#!/bin/sh
# Installs the toolchain NAME at VERSION under /opt/toolchains, and puts its own programs on PATH.
# VERSION is one to three numbers, or "latest". With none, there is nothing to do.
set -eu

name=$1
version=$2
[ -n "$version" ] || exit 0

# shellcheck source=images/install/network.sh
. "${0%/*}/network.sh"
echo "Installing $name $version"

installer=${0%/*}/micromamba
prefix=/opt/toolchains/$name
cpu=$(uname -m)
export HOME="$scratch" TMPDIR="$scratch"
mkdir -p /usr/local/bin
IFS=. read -r major minor patch <<END
$version
END

# from_conda installs the first of the space-separated version patterns that the channel has.
# The other arguments are micromamba's, with @ in place of the pattern.
from_conda() {
	patterns=$1
	shift
	channel=$(setting conda)
	printf 'channels: ["%s"]\nssl_verify: %s\n' "${channel:-conda-forge}" "$ca" >"$settings/condarc"
	set -f
	for pattern in $patterns; do
		# shellcheck disable=SC2046 # the arguments are split on purpose
		if "$installer" create --yes --rc-file "$settings/condarc" --root-prefix "$scratch/mamba" --prefix "$prefix" \
			$(echo "$*" | sed "s/@/$pattern/g") >"$scratch/log" 2>&1; then
			set +f
			rm -rf "$prefix/conda-meta" # it records where each package came from
			[ "$pattern" = "${patterns%%[[:space:]]*}" ] || echo "conda-forge has no $name $version, so another release stands in"
			return
		fi
		if ! grep -q 'Could not solve' "$scratch/log" || grep -q 'Download error' "$scratch/log"; then
			grep -v '^ *\(If you\|Please try\|https://github.com\|$\)' "$scratch/log" | tail -n 20 >&2
			exit 1
		fi
	done
	fail "found no release $version of $name on conda-forge"
}

# exact prints the pattern for the version as it was named.
exact() {
	if [ "$version" = latest ]; then echo '>=0'; else echo "=$version"; fi
}

# later_patch prints the pattern for later releases with the same first two numbers.
later_patch() {
	[ -z "$patch" ] || echo ">=$version,<$major.$((minor + 1)).0a0"
}

# nearest prints the patterns for the version, for the newest release with its first two numbers, and for the newest
# with its first.
nearest() {
	exact
	[ -z "$patch" ] || echo "=$major.$minor"
	[ -z "$minor" ] || echo "=$major"
}

from_npm() {
	command -v npm >/dev/null || fail "$name is installed with npm, so the image needs node too"
	registry=$(setting npm)
	authorization=$(setting npm-authorization)
	export npm_config_userconfig="$settings/npmrc"
	{
		[ -z "$registry" ] || echo "registry=$registry"
		case $authorization in
		Bearer*) echo "${registry#*:}:_authToken=${authorization#* }" ;;
		Basic*) echo "${registry#*:}:_auth=${authorization#* }" ;;
		esac
	} >"$npm_config_userconfig"
	# Given a range, npm prefers a release that runs on this Node.
	[ "$version" != latest ] || version='*'
	npm install --global --prefix "$prefix" --cafile "$ca" --allow-scripts="$1" --no-audit --no-fund \
		--no-update-notifier --fetch-retry-maxtimeout 10000 --loglevel error "$1@$version"
	# npm 6 records where each package came from.
	find "$prefix" -name package.json -exec sed -i '/^  "_resolved": /d' {} +
	ln -sf "$prefix"/bin/* /usr/local/bin/
}

# link puts programs on PATH. The rest of a prefix, such as its openssl, stays off it.
link() {
	for program in "$@"; do
		[ ! -e "$prefix/bin/$program" ] || ln -sf "$prefix/bin/$program" /usr/local/bin/
	done
}

# link_compilers gives Debian's compilers the names that conda-forge's builds call them by.
link_compilers() {
	for tool in cc gcc c++ g++ ar ranlib ld nm strip pkg-config; do
		ln -sf "/usr/bin/$tool" "/usr/local/bin/$cpu-conda-linux-gnu-$tool"
	done
}

# wrap puts a script on PATH that runs the program at a path. It sets any NAME=value words that follow.
wrap() {
	path=$1
	shift
	script=/usr/local/bin/${path##*/}
	rm -f "$script"
	{
		echo '#!/bin/sh'
		[ $# = 0 ] || echo "export $*"
		echo "exec $path \"\$@\""
	} >"$script"
	chmod 755 "$script"
}

# wrap_python uses scripts, since an environment that venv makes through a link cannot find its library.
wrap_python() {
	for python in "$prefix"/bin/python "$prefix"/bin/python[23] "$prefix"/bin/python[23].*; do
		wrap "$python"
	done
}

# offer_node_headers fills the user's node-gyp cache, which it would otherwise download.
offer_node_headers() {
	for header in uv.h uv openssl zlib.h zconf.h; do
		[ -e "$prefix/include/node/$header" ] || ln -s "../$header" "$prefix/include/node/"
	done
	account=$(getent passwd "${BOX_USER%%:*}")
	home=$(echo "$account" | cut -d : -f 6)
	cache=$home/.cache/node-gyp/$(node -p process.versions.node)
	mkdir -p "$cache"
	ln -s "$prefix/include" "$cache/include"
	echo 99 >"$cache/installVersion" # node-gyp downloads again if this is below its own number
	chown -hR "$(echo "$account" | cut -d : -f 3,4)" "$home/.cache"
}

# java_major prints the first number of the image's Java.
java_major() {
	command -v java >/dev/null || fail "$name runs on java, so the image needs that too"
	java -XshowSettings:properties -version 2>&1 | sed -n 's/.*java\.specification\.version = \(1\.\)\{0,1\}//p'
}

# answer_as_pinned makes Bundler accept this Ruby for a Gemfile that names the missing release. They share an ABI.
answer_as_pinned() {
	[ -n "$patch" ] && [ "$(ruby -e 'print RUBY_VERSION')" != "$version" ] || return 0
	library=$(ruby -e 'print RbConfig::CONFIG["rubylibdir"]')
	mkdir -p "$library/rubygems/defaults"
	echo "Gem.singleton_class.prepend(Module.new { def ruby_version; Gem::Version.new('$version'); end })" \
		>>"$library/rubygems/defaults/ruby.rb"
	# Later releases of Bundler ask RubyGems by themselves.
	sed -i -E 's/= RUBY(_ENGINE)?_VERSION\.dup/= Gem.ruby_version.to_s/' "$library/bundler/ruby_version.rb"
}

case $name in
go)
	# Any Go builds older code, and fetches a newer release when go.mod asks for one.
	from_conda "$(exact) $(later_patch) >=1.21" go@ '_go_select=*=cgo'
	link go gofmt
	link_compilers
	go version
	;;
rust)
	# Its dependencies are a second C compiler.
	from_conda "$(exact) $(later_patch)" --no-deps rust@ "rust-std-$cpu-unknown-linux-gnu@"
	rm -rf "$prefix/share/doc"
	link cargo cargo-clippy cargo-fmt clippy-driver rustc rustdoc rustfmt
	link_compilers
	rustc --version
	;;
uv)
	from_conda "$(exact)" uv@
	link uv uvx
	uv --version
	;;
python)
	# uv takes no other release than the one that .python-version names.
	if command -v uv >/dev/null; then others=; else others=$(later_patch); fi
	from_conda "$(exact) $others" python@ pip
	link pip pip3
	link_compilers
	wrap_python
	python --version
	;;
poetry)
	# It has a Python of its own, and makes a project's environment from the one on PATH.
	from_conda "$(nearest)" poetry@
	wrap "$prefix/bin/poetry" POETRY_VIRTUALENVS_PREFER_ACTIVE_PYTHON=true
	poetry --version
	;;
java)
	# The next long-term release compiles for the ones before it.
	others=
	for lts in 25 21 17 11 8; do
		[ "$version" = latest ] || [ "$major" -gt $lts ] || others="=$lts"
	done
	if [ "$version" != latest ] && [ "$major" -lt 8 ]; then own=; else own=$(nearest); fi # Maven and Gradle need 8
	from_conda "$own $others" openjdk@
	# Older packages make the prefix itself the JDK. Gradle looks for JDKs in /usr/lib/jvm.
	[ -d "$prefix/lib/jvm" ] || ln -s .. "$prefix/lib/jvm"
	mkdir -p /usr/lib/jvm
	ln -s "$prefix/lib/jvm" /usr/lib/jvm/toolchain
	link java javac jar jarsigner javadoc javap jcmd jdb jdeps jfr jlink jmod jpackage jps jshell jstack keytool
	java -version
	;;
maven)
	from_conda "$(nearest)" --no-deps maven@
	link mvn
	mvn --version || fail "maven $version does not run on java $(java_major)"
	;;
gradle)
	java=$(java_major)
	from_conda "$(nearest)" --no-deps gradle@
	link gradle
	if [ "$java" -lt 17 ] && ! ls -d "$prefix"/share/gradle-[1-8].* >/dev/null 2>&1; then
		# From release 9 Gradle itself needs Java 17. It still builds with an older one that the project asks for.
		gradle=$prefix/bin/gradle
		prefix=$prefix-java
		from_conda =17 openjdk@
		wrap "$gradle" "JAVA_HOME=$prefix/lib/jvm"
	fi
	mkdir "$scratch/empty"
	touch "$scratch/empty/settings.gradle"
	echo 'task nothing' >"$scratch/empty/build.gradle"
	gradle --no-daemon --offline --quiet --gradle-user-home "$scratch/gradle" --project-dir "$scratch/empty" nothing ||
		fail "gradle $version does not run on java $java"
	;;
ruby)
	from_conda "$(exact) ${patch:+=$major.$minor}" ruby@
	link ruby gem bundle bundler irb
	link_compilers
	answer_as_pinned
	rm -f "$prefix/etc/gemrc" # with it, gem installs where Bundler does not look
	# The user installs gems beside Ruby's own, and their programs in its bin, which ends PATH.
	chown -hR "$BOX_USER" "$(gem env home)" "$prefix/bin"
	ruby --version
	;;
dotnet)
	from_conda "$(nearest)" dotnet@
	# It calls no one and leaves no server running. What is built for an older runtime runs on this one.
	# shellcheck disable=SC2016 # the script expands it
	wrap "$prefix/lib/dotnet/dotnet" DOTNET_CLI_TELEMETRY_OPTOUT=1 DOTNET_NOLOGO=1 \
		DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE=true DOTNET_SKIP_WORKLOAD_INTEGRITY_CHECK=true \
		MSBUILDDISABLENODEREUSE=1 UseSharedCompilation=false UseRazorBuildServer=false \
		'DOTNET_ROLL_FORWARD=${DOTNET_ROLL_FORWARD:-Major}'
	# global.json chooses an SDK by the name of its folder.
	sdks=$prefix/lib/dotnet/sdk
	[ -z "$patch" ] || [ -e "$sdks/$version" ] || ln -s "$(ls "$sdks")" "$sdks/$version"
	dotnet --list-sdks
	;;
node)
	# A later release of the same major will do. So will the next major, for an odd one, which is short-lived.
	others=
	[ "$version" = latest ] || others=">=$version,<$((major + 1 + major % 2)).0a0"
	from_conda "$(exact) $others" nodejs@ zlib
	link node npm npx corepack
	offer_node_headers
	node --version
	;;
yarn)
	if [ "$major" = 1 ]; then from_npm yarn; else from_npm @yarnpkg/cli-dist; fi
	yarn --version || fail "yarn $version does not run on node $(node --version)"
	;;
pnpm | bun)
	from_npm "$name"
	"$name" --version || fail "$name $version does not run on node $(node --version)"
	;;
*) fail "there is no toolchain named $name" ;;
esac
