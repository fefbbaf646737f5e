package loop

import (
	"bytes"
	"context"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/ralph-box/ralph-box/internal/git"
	"github.com/ralph-box/ralph-box/policy"
)

const (
	maxGiftSecrets = 1000
	// A shorter value, such as "postgres", has honest uses in code and logs.
	shortestGiftSecret = 12

	rulePassedIn policy.GateRule = "passed_in"
)

var (
	assignment  = regexp.MustCompile(`([\w.-]+)["']?[ \t]*[=:][ \t]*(?:"([^"\n]*)"|'([^'\n]*)'|([^\s"',]+))`)
	urlPassword = regexp.MustCompile(`://[^\s/:@]*:([^\s/@]+)@`)
	privateKey  = regexp.MustCompile(`PRIVATE KEY[A-Z ]*-----([^-]+)-----END`)
	notASecret  = regexp.MustCompile(`^(?:[/~$]|\.\.?/|\w+://)`) // a path, a reference or an address
)

// secretsOf returns what is to be kept secret of a setting, judging by its name and its form.
func secretsOf(name, value string) (found []string) {
	for _, m := range urlPassword.FindAllStringSubmatch(value, -1) {
		found = append(found, m[1])
	}
	for _, m := range privateKey.FindAllStringSubmatch(value, -1) {
		found = append(found, strings.Fields(strings.ReplaceAll(m[1], `\n`, "\n"))...)
	}
	if found == nil && secretName.MatchString(name) && !notASecret.MatchString(value) {
		found = []string{strings.TrimSpace(value)}
	}
	return slices.DeleteFunc(found, func(s string) bool { return len(s) < shortestGiftSecret })
}

// secretsIn reads a file as settings in any usual syntax, or as one bare token.
func secretsIn(data []byte) []string {
	if bytes.IndexByte(data, 0) >= 0 {
		return nil
	}
	text := string(data)
	found := secretsOf("", text)
	settings := assignment.FindAllStringSubmatch(text, -1)
	for _, m := range settings {
		found = append(found, secretsOf(m[1], m[2]+m[3]+m[4])...)
	}
	if words := strings.Fields(text); len(words) == 1 && len(text) < 4<<10 && !strings.ContainsAny(strings.TrimRight(words[0], "="), "=:{") {
		found = append(found, secretsOf("token", words[0])...)
	}
	return found
}

// leakedGifts refuses each changed file that has gained a secret that the operator passed in.
// It catches a mistake, not an agent that encodes the value.
func (r *run) leakedGifts(ctx context.Context, id git.ID, changes []git.Change) (refusals []policy.Refusal, err error) {
	if len(r.gifts.secrets) == 0 || len(changes) == 0 {
		return nil, nil
	}
	tree, err := r.private.Tree(ctx, id)
	if err != nil {
		return nil, err
	}
	defer tree.Close()
	absent := func(secrets []string, mode uint32, blob git.ID) ([]string, error) {
		if mode == 0 || mode == git.ModeSubmodule {
			return secrets, nil
		}
		content, err := tree.Open(blob)
		if err != nil {
			return nil, err
		}
		defer content.Close()
		return absentFrom(content, secrets)
	}
	for _, c := range changes {
		after, err := absent(r.gifts.secrets, c.New.Mode, c.New.ID)
		if err != nil {
			return nil, err
		}
		if len(after) == len(r.gifts.secrets) {
			continue
		}
		before, err := absent(r.gifts.secrets, c.Old.Mode, c.Old.ID)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(before, func(s string) bool { return !slices.Contains(after, s) }) {
			refusals = append(refusals, policy.Refusal{Rule: rulePassedIn, Path: c.Path, Reason: "it holds a secret that came from --env or --copy-in; read that from where it is"})
		}
	}
	return refusals, nil
}

// absentFrom returns the secrets that a stream of any length does not hold.
func absentFrom(content io.Reader, secrets []string) ([]string, error) {
	secrets = slices.Clone(secrets)
	overlap := len(slices.MaxFunc(secrets, func(a, b string) int { return len(a) - len(b) }))
	var window bytes.Buffer
	for {
		_, err := io.CopyN(&window, content, 1<<20)
		secrets = slices.DeleteFunc(secrets, func(s string) bool { return bytes.Contains(window.Bytes(), []byte(s)) })
		if errors.Is(err, io.EOF) {
			return secrets, nil
		} else if err != nil {
			return nil, err
		}
		window.Next(max(0, window.Len()-overlap))
	}
}
