package agents

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/ralph-box/ralph-box/egress"
	"github.com/ralph-box/ralph-box/internal/hint"
	"github.com/ralph-box/ralph-box/internal/text/textfile"
)

// maxSecret bounds what a credential's file or command may give.
const maxSecret = 16 << 10

// secret reads a credential from a file or, if none is named, from a command of the user's configuration.
func (s *Set) secret(ctx context.Context, file, command string) (egress.Credential, error) {
	source := file
	var data []byte
	var err error
	if file != "" {
		data, err = readSecretFile(file)
	} else {
		source = "a command in your configuration"
		data, err = s.runSecretCommand(ctx, command)
	}
	var value string
	if err == nil {
		value, err = credentialIn(data)
	}
	if err != nil {
		return egress.Credential{}, hint.Errorf("correct it in config.toml: its first line must be the credential",
			"reading %s: %w", source, err)
	}
	return egress.NewCredential(egress.APIKey, value, source), nil
}

// readSecretFile reads enough to tell that a file is too large. The file may be a named pipe.
func readSecretFile(name string) ([]byte, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, maxSecret+1))
}

func (s *Set) runSecretCommand(ctx context.Context, command string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, "sh", "-c", command)
	cmd.Env = s.env
	cmd.Dir = "/" // the current folder may be a stranger's repository
	cmd.WaitDelay = time.Second
	return cmd.Output()
}

// credentialIn returns the first line, which is where password managers print the password.
func credentialIn(data []byte) (string, error) {
	text := string(textfile.TrimMark(data))
	value, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	if value == "" || len(data) > maxSecret {
		return "", errors.New("it gave no credential")
	}
	return value, nil
}
