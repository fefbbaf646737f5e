package diagnose

import "strings"

// byMember turns rows of the form "owner: member member" into a map from each member to its owner.
func byMember(rows string) map[string]string {
	owners := map[string]string{}
	for row := range strings.Lines(rows) {
		owner, members, _ := strings.Cut(strings.TrimSpace(row), ":")
		for member := range strings.FieldsSeq(members) {
			owners[member] = owner
		}
	}
	return owners
}

var toolchainOf = byMember(`
	go: go gofmt
	node: node npm npx
	pnpm: pnpm
	yarn: yarn
	bun: bun bunx
	python: python python3 pip pip3
	uv: uv uvx
	poetry: poetry
	rust: cargo rustc
	java: java javac
	maven: mvn
	gradle: gradle
	ruby: ruby gem bundle
	dotnet: dotnet`)

// usualVersion is what to suggest where that is not "latest".
var usualVersion = map[string]string{"node": "24", "python": "3.13", "java": "21", "yarn": "1"}

// seriesLength is how many numbers name a series of releases, where that is not one.
var seriesLength = map[string]int{"go": 2, "python": 2, "rust": 2, "ruby": 2, "uv": 2}

// packageOfProgram names Debian's packages.
var packageOfProgram = byMember(`
	build-essential: cc gcc g++ c++ make
	autoconf: autoconf autoreconf
	automake: automake aclocal
	bison: bison
	bzip2: bzip2
	chromium: chromium
	clang: clang clang++
	cmake: cmake
	composer: composer
	curl: curl
	default-mysql-client: mysql
	ffmpeg: ffmpeg ffprobe
	flex: flex
	gettext: msgfmt
	gfortran: gfortran
	git-lfs: git-lfs
	gnupg: gpg
	graphviz: dot
	imagemagick: convert
	jq: jq
	libpq-dev: pg_config
	libtool: libtoolize
	lsof: lsof
	meson: meson
	netcat-openbsd: nc
	ninja-build: ninja
	openssh-client: ssh ssh-keygen
	pandoc: pandoc
	php-cli: php
	pkg-config: pkg-config
	postgresql-client: psql pg_dump pg_isready createdb
	protobuf-compiler: protoc
	redis-tools: redis-cli
	rsync: rsync
	shellcheck: shellcheck
	sqlite3: sqlite3
	unzip: unzip
	wget: wget
	xvfb: xvfb-run Xvfb
	xz-utils: xz
	zip: zip
	zstd: zstd`)

// packageOfLibrary is by a header's path, or the name for pkg-config, the linker or the loader.
var packageOfLibrary = byMember(`
	default-libmysqlclient-dev: mysql.h mysql/mysql.h mysqlclient libmariadb
	libasound2-dev: alsa/asoundlib.h alsa asound libasound
	libatomic1: libatomic
	libcairo2-dev: cairo.h cairo libcairo
	libclang-dev: libclang
	libcurl4-openssl-dev: curl/curl.h libcurl curl
	libdbus-1-dev: dbus/dbus.h dbus-1
	libffi-dev: ffi.h libffi ffi
	libgit2-dev: git2.h libgit2 git2
	libgl1: libGL
	libglib2.0-dev: glib.h glib-2.0 libglib-2.0 libgthread-2.0
	libgomp1: libgomp
	libgpgme-dev: gpgme.h gpgme
	libgtk-3-dev: gtk/gtk.h gtk+-3.0 gdk-3.0
	libjpeg-dev: jpeglib.h libjpeg jpeg
	libkrb5-dev: krb5.h gssapi/gssapi.h krb5
	libldap2-dev: lber.h ldap.h ldap
	libmagic-dev: magic.h magic libmagic
	libnss3: libnss3
	libpango1.0-dev: pango pangocairo libpango-1.0
	libpcap-dev: pcap.h pcap/pcap.h pcap libpcap
	libpixman-1-dev: pixman-1
	libpng-dev: png.h libpng png
	libpq-dev: libpq-fe.h pg_config.h libpq pq
	librdkafka-dev: librdkafka/rdkafka.h rdkafka
	libsasl2-dev: sasl/sasl.h sasl2
	libseccomp-dev: seccomp.h libseccomp seccomp
	libsecret-1-dev: libsecret-1
	libsodium-dev: sodium.h libsodium sodium
	libsqlite3-dev: sqlite3.h sqlite3 libsqlite3
	libssl-dev: openssl/ssl.h openssl/opensslv.h openssl/evp.h openssl/err.h openssl libssl ssl crypto
	libsystemd-dev: systemd/sd-journal.h libsystemd
	libudev-dev: libudev.h libudev udev
	libusb-1.0-0-dev: libusb.h libusb-1.0
	libvips-dev: vips/vips.h vips/vips8 vips vips-cpp libvips
	libx11-dev: X11/Xlib.h x11 X11 libX11
	libxml2-dev: libxml/parser.h libxml/xmlversion.h libxml-2.0 xml2 libxml2
	libxslt1-dev: libxslt/xslt.h libxslt xslt
	libyaml-dev: yaml.h yaml-0.1 yaml
	libzmq3-dev: zmq.h libzmq zmq
	python3-dev: Python.h
	unixodbc-dev: sql.h odbc libodbc
	zlib1g-dev: zlib.h zlib z`)

// installerOf is for the programs that come with a project's dependencies: their registry, and a setup.
var installerOf = byMember(`
	npm npm ci: jest vitest mocha ava tap c8 nyc tsc tsx eslint prettier xo standard vite next turbo husky
	pypi uv sync: pytest ruff mypy tox nox flake8
	rubygems bundle install: rspec rubocop`)
