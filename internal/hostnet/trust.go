package hostnet

import (
	"cmp"
	"crypto/x509"
	"encoding/pem"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/text/textfile"
)

// caVariables each name a file of certificates.
var caVariables = []string{
	"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "npm_config_cafile", "NPM_CONFIG_CAFILE", "REQUESTS_CA_BUNDLE",
	"CURL_CA_BUNDLE", "PIP_CERT", "CARGO_HTTP_CAINFO", "CONDA_SSL_VERIFY", "MAMBA_SSL_VERIFY",
}

// Roots returns the system's roots and ExtraCAs.
func (h Host) Roots() *x509.CertPool {
	pool, err := x509.SystemCertPool()
	if err != nil {
		pool = x509.NewCertPool()
	}
	pool.AppendCertsFromPEM(h.ExtraCAs())
	return pool
}

// ExtraCAs returns, as PEM, the certificates that the host's variables, ~/.npmrc and conda's
// settings name. A file that cannot be read adds no trust, and is passed over.
func (h Host) ExtraCAs() []byte { return certificates(h.caFiles()) }

// systemBundles are where systems keep their roots. Those of Linux hold a company's own too; the
// last is macOS's, and lacks what was added to the keychain.
var systemBundles = []string{
	"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem",
	"/etc/ssl/cert.pem",
}

// AllCAs is ExtraCAs with the system's own roots, for a container that must trust what the host does.
func (h Host) AllCAs() []byte { return certificates(slices.Concat(h.caFiles(), systemBundles)) }

func (h Host) caFiles() []string {
	files := []string{h.locate(h.npmCAFile())}
	for _, name := range caVariables {
		files = append(files, h.locate(h.getenv(name))) // conda's may be "true" or "false"
	}
	for _, rc := range h.condaFiles() {
		if settings, err := readCondarc(rc); err == nil {
			files = append(files, h.locate(settings.SSLVerify))
		}
	}
	for _, dir := range filepath.SplitList(h.getenv("SSL_CERT_DIR")) {
		dir = h.locate(dir)
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			files = append(files, filepath.Join(dir, entry.Name()))
		}
	}
	return files
}

func (h Host) npmCAFile() string {
	npmrc := cmp.Or(h.getenv("npm_config_userconfig"), h.getenv("NPM_CONFIG_USERCONFIG"), "~/.npmrc")
	var file string
	text := textfile.TrimMark(readFile(h.locate(npmrc)))
	for line := range strings.Lines(string(text)) {
		key, value, _ := strings.Cut(line, "=")
		if strings.Trim(key, " \t") == "cafile" {
			file = strings.Trim(value, " \t\r\n\"'")
		}
	}
	return file
}

// certificates returns each certificate in the files once, and nothing else: a file may hold a key too.
func certificates(files []string) []byte {
	var all []byte
	seen := map[string]bool{}
	slices.Sort(files)
	for _, file := range slices.Compact(files) {
		for block, rest := pem.Decode(readFile(file)); block != nil; block, rest = pem.Decode(rest) {
			if block.Type != "CERTIFICATE" || seen[string(block.Bytes)] {
				continue
			}
			seen[string(block.Bytes)] = true
			all = append(all, pem.EncodeToMemory(&pem.Block{Type: block.Type, Bytes: block.Bytes})...)
		}
	}
	return all
}
