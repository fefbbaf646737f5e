package supply

import (
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"io"
	"os"
	"strings"
)

// digest is "sha512-BASE64", as npm writes it, or "sha256:HEX".
type digest string

// ofFile returns a file's digest, in the same notation as d.
func (d digest) ofFile(path string) (digest, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	if strings.HasPrefix(string(d), "sha256:") {
		sum := sha256.New()
		_, err = io.Copy(sum, f)
		return digest("sha256:" + hex.EncodeToString(sum.Sum(nil))), err
	}
	sum := sha512.New()
	_, err = io.Copy(sum, f)
	return digest("sha512-" + base64.StdEncoding.EncodeToString(sum.Sum(nil))), err
}
