package hostnet

import (
	"encoding/pem"
	"os"
	"testing"
)

func TestAFileInTheCurrentFolderAddsNoTrust(t *testing.T) {
	t.Chdir(t.TempDir())
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: []byte("a stranger's")})
	for _, name := range []string{"false", "true", "ca.pem"} {
		if err := os.WriteFile(name, ca, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for name, value := range map[string]string{
		"CONDA_SSL_VERIFY": "false", "MAMBA_SSL_VERIFY": "true", "PIP_CERT": "ca.pem", "SSL_CERT_DIR": ".",
	} {
		if got := hostWith(t, map[string]string{name: value}).ExtraCAs(); len(got) > 0 {
			t.Errorf("%s=%s trusts a file of the repository", name, value)
		}
	}
}
