package login

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/ralph-box/ralph-box/internal/hint"
)

// Source is where a credential is read from.
type Source struct {
	Name string // for the operator
	Fix  string // what to do when it fails, or its credential is refused

	read     func(context.Context) ([]byte, error)
	install  string        // what to do when its program is missing
	lifetime time.Duration // of a token that does not tell its own; 0 is unknown
	once     bool          // it cannot be read again
}

// Read gets the credential as it is now. The error carries its fix.
func (s Source) Read(ctx context.Context) (Token, error) {
	var t Token
	data, err := s.read(ctx)
	now := wallClock()
	if err == nil {
		t, err = parse(data, now)
	}
	switch {
	case errors.Is(err, ErrNotInstalled):
		return t, hint.Errorf(s.install, "reading %s: %w", s.Name, err)
	case err != nil:
		return t, hint.Errorf(s.Fix, "reading %s: %w", s.Name, err)
	case t.Expires.IsZero() && s.lifetime > 0:
		t.Expires = now.Add(s.lifetime)
	}
	return t, nil
}

// Stored is what the user's configuration says of a credential. The zero Stored says nothing.
type Stored struct{ File, Command string }

// On reads the file or, if none is named, runs the command.
func (s Stored) On(h Host) Source {
	if s.File == "" {
		return Source{
			Name: "a command in your configuration",
			Fix:  "sign in again, or correct the command in config.toml: its first line must be the credential",
			read: func(ctx context.Context) ([]byte, error) { return h.Run(ctx, "/bin/sh", "-c", s.Command) },
		}
	}
	info, err := os.Stat(s.File)
	return Source{
		Name: s.File,
		Fix:  "correct the file, or its name in config.toml: its first line must be the credential",
		read: func(context.Context) ([]byte, error) { return readFile(s.File) },
		once: err == nil && !info.Mode().IsRegular(), // a named pipe would wait for ever
	}
}

// readFile reads enough to tell that a file is too large.
func readFile(name string) ([]byte, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, maxOutput+1))
}

// withoutMetadata keeps the clouds' CLIs from falling back on the role of the machine or the container, or prompting.
func (h Host) withoutMetadata() Host {
	isContainerRole := func(pair string) bool { return strings.HasPrefix(pair, "AWS_CONTAINER_") }
	h.Env = append(slices.DeleteFunc(slices.Clone(h.Env), isContainerRole),
		"AWS_EC2_METADATA_DISABLED=true", "AWS_CLI_AUTO_PROMPT=off", "AWS_PAGER=",
		"NO_GCE_CHECK=true", "CLOUDSDK_CORE_CHECK_GCE_METADATA=false", "CLOUDSDK_CORE_DISABLE_PROMPTS=1")
	return h
}

// cli is a Source that runs a cloud's CLI. The command's words hold no spaces.
func (h Host) cli(command, flags, fix, install string) Source {
	words := strings.Fields(command + " " + flags)
	return Source{
		Name: "`" + command + "`", Fix: fix, install: install,
		read: func(ctx context.Context) ([]byte, error) {
			return h.withoutMetadata().Run(ctx, words[0], words[1:]...)
		},
	}
}

// AWS asks the AWS CLI for the access key of the current profile, however that signs in.
func AWS(h Host) Source {
	fix := "run `aws sso login`"
	if profile := h.Get("AWS_PROFILE"); profile != "" {
		fix = "run `aws sso login --profile " + profile + "`"
	}
	return h.cli("aws configure export-credentials", "--format process",
		fix+" (without single sign-on: `aws login` or `aws configure`)",
		"install version 2 of the AWS CLI, or set AWS_BEARER_TOKEN_BEDROCK, "+
			"or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
}

// Google asks gcloud for a token of the application default credentials.
func Google(h Host) Source {
	s := h.cli("gcloud auth application-default print-access-token", "",
		"run `gcloud auth application-default login`",
		"install gcloud, or give key_command under [providers.vertex] in your config.toml")
	s.lifetime = 45 * time.Minute // it makes a new one, which lasts an hour
	return s
}

// GoogleProject is the project in gcloud's configuration, or "".
func GoogleProject(ctx context.Context, h Host) string {
	out, _ := h.withoutMetadata().Run(ctx, "gcloud", "config", "get-value", "project") // the caller asks for one
	return strings.TrimSuffix(strings.TrimSpace(string(out)), "(unset)")
}

// Azure asks the Azure CLI for a token. keyVariable is the other way to sign in.
func Azure(h Host, scope, keyVariable string) Source {
	return h.cli("az account get-access-token", "--scope "+scope+" --output json",
		"run `az login`", "install the Azure CLI, or set "+keyVariable)
}
