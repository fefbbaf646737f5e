version: 2
project_name: ralph-box

before:
  hooks:
    - make share VERSION={{ .Version }}
    - sh -c 'gzip -9nc bin/share/man/man1/ralph-box.1 >bin/ralph-box.1.gz'

builds:
  - main: ./cmd/ralph-box
    env: [CGO_ENABLED=0]
    targets:
      - linux_amd64
      - linux_arm64
      - darwin_amd64
      - darwin_arm64
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    name_template: "{{ .ProjectName }}_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    wrap_in_directory: true
    files:
      - LICENSE
      - README*
      - docs
      - examples/*
      - src: bin/share/**/*
        dst: share

nfpms:
  - formats: [deb]
    file_name_template: "{{ .ConventionalFileName }}"
    maintainer: The ralph-box project
    homepage: https://github.com/ralph-box/ralph-box
    license: MIT
    section: devel
    description: |-
      coding agent loop in sealed containers
      Runs a coding agent again and again, one plan item a pass, with no network
      and no key, and lands only the work that passes the project's check.
    dependencies: ["git (>= 1:2.30)", ca-certificates]
    suggests: ["docker.io | docker-ce | podman"]
    contents:
      - { src: bin/ralph-box.1.gz, dst: /usr/share/man/man1/ralph-box.1.gz }
      - { src: bin/share/bash-completion/completions/ralph-box, dst: /usr/share/bash-completion/completions/ralph-box }
      - { src: bin/share/zsh/site-functions/_ralph-box, dst: /usr/share/zsh/vendor-completions/_ralph-box }
      - { src: bin/share/fish/vendor_completions.d/ralph-box.fish, dst: /usr/share/fish/vendor_completions.d/ralph-box.fish }
      - { src: LICENSE, dst: /usr/share/doc/ralph-box/copyright }
      - { src: docs, dst: /usr/share/doc/ralph-box/docs, type: tree }
      - { src: examples/*, dst: /usr/share/doc/ralph-box/examples }

checksum:
  name_template: checksums.txt

changelog:
  disable: true

release:
  github:
    owner: ralph-box
    name: ralph-box
  draft: true
