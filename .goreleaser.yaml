# VERSION=1.2.3 goreleaser release --snapshot --clean
# builds the archives and their checksums into dist/, and publishes nothing.
version: 2
project_name: seconder

builds:
  - main: ./cmd/seconder
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X seconder/cmd.version={{ .Version }}"]

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files: [LICENSE, "*.md", docs]

checksum:
  name_template: checksums.txt

snapshot:
  version_template: '{{ envOrDefault "VERSION" (print "0.0.0-" .ShortCommit) }}'

release:
  disable: true
