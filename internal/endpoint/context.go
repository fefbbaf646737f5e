package endpoint

import (
	"bytes"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/text/textfile"
)

func currentContext(configDir string) (string, error) {
	if configDir == "" {
		return "", nil
	}
	var config struct{ CurrentContext string }
	err := readJSON(filepath.Join(configDir, "config.json"), &config)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", hint.Errorf("repair that file, or set DOCKER_HOST", "Docker's configuration: %w", err)
	}
	return config.CurrentContext, nil
}

func (e Endpoint) fromContext(name, source string) (Endpoint, error) {
	e.context = name
	e.Source = fmt.Sprintf("the Docker context %q, from %s", name, source)
	fail := func(err error) (Endpoint, error) {
		return Endpoint{}, hint.Errorf("pick another from `docker context ls`, or set DOCKER_HOST",
			"%s: %w", e.Source, err)
	}
	if e.configDir == "" {
		return fail(errors.New("neither HOME nor DOCKER_CONFIG is set"))
	}
	id := fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
	var meta struct {
		Endpoints struct {
			Docker struct {
				Host          string
				SkipTLSVerify bool
			}
		}
	}
	err := readJSON(filepath.Join(e.configDir, "contexts", "meta", id, "meta.json"), &meta)
	if err != nil {
		return fail(err)
	}
	docker := meta.Endpoints.Docker
	if docker.Host == "" {
		return fail(errors.New("it names no engine"))
	}
	certDir := filepath.Join(e.configDir, "contexts", "tls", id, "docker")
	files, err := os.ReadDir(certDir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fail(err)
	}
	secure := len(files) > 0 || docker.SkipTLSVerify
	e.Host, err = normalise(docker.Host, secure)
	if err != nil {
		return fail(err)
	}
	if secure && strings.HasPrefix(e.Host, "tcp://") {
		e.tls, err = loadTLS(certDir, !docker.SkipTLSVerify, false)
		if err != nil {
			return fail(err)
		}
	}
	return e, nil
}

// readJSON decodes a file, and takes an empty one for an empty object.
func readJSON[T any](path string, into *T) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	data = bytes.TrimSpace(textfile.TrimMark(data))
	if len(data) == 0 {
		return nil
	}
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// loadTLS reads ca.pem, cert.pem and key.pem. The client's pair is optional, and
// unless needCA is set the system's roots stand in for a missing ca.pem.
func loadTLS(dir string, verify, needCA bool) (*tls.Config, error) {
	if dir == "" {
		return nil, errors.New("no folder is named")
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12, InsecureSkipVerify: !verify}
	caFile := filepath.Join(dir, "ca.pem")
	switch ca, err := os.ReadFile(caFile); {
	case err == nil:
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(ca) {
			return nil, fmt.Errorf("%s holds no certificate", caFile)
		}
	case needCA || !errors.Is(err, fs.ErrNotExist):
		return nil, err
	}
	certFile := filepath.Join(dir, "cert.pem")
	keyFile := filepath.Join(dir, "key.pem")
	if absent(certFile) && absent(keyFile) {
		return config, nil
	}
	pair, err := tls.LoadX509KeyPair(certFile, keyFile)
	if err != nil {
		return nil, fmt.Errorf("the client certificate in %s: %w", dir, err)
	}
	config.Certificates = []tls.Certificate{pair}
	return config, nil
}

func absent(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}
