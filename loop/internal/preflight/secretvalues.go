package preflight

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
)

const (
	maxInputSecrets = 1000
	// A shorter value, such as "postgres", has honest uses in code and logs.
	// A shorter key, such as the "x" that local servers take, would be found in every text.
	shortestSecret = 12
)

var (
	secretName  = regexp.MustCompile(`(?i)key|token|secret|pass|credential|auth|dsn`)
	assignment  = regexp.MustCompile(`([\w.-]+)["']?[ \t]*[=:][ \t]*(?:"([^"\n]*)"|'([^'\n]*)'|([^\s"',]+))`)
	urlPassword = regexp.MustCompile(`://[^\s/:@]*:([^\s/@]+)@`)
	privateKey  = regexp.MustCompile(`PRIVATE KEY[A-Z ]*-----([^-]+)-----END`)
	notASecret  = regexp.MustCompile(`^(?:[/~$]|\.\.?/|\w+://)`) // a path, a reference or an address
)

func tooShort(secret string) bool { return len(secret) < shortestSecret }

// namedSecret reports a setting whose name says that it is secret, and whose value could be.
func namedSecret(name, value string) bool {
	return secretName.MatchString(name) && value != "" && !notASecret.MatchString(value)
}

// secretsOf returns what is to be kept secret of a setting, judging by its name and its form.
func secretsOf(name, value string) (found []string) {
	for _, m := range urlPassword.FindAllStringSubmatch(value, -1) {
		found = append(found, m[1])
	}
	for _, m := range privateKey.FindAllStringSubmatch(value, -1) {
		found = append(found, strings.Fields(strings.ReplaceAll(m[1], `\n`, "\n"))...)
	}
	if found == nil && namedSecret(name, value) {
		found = []string{strings.TrimSpace(value)}
	}
	return slices.DeleteFunc(found, tooShort)
}

// secretsIn reads a file as settings in any usual syntax, or as one bare token.
func secretsIn(data []byte) []string {
	if bytes.IndexByte(data, 0) >= 0 {
		return nil
	}
	text := string(data)
	found := secretsOf("", text)
	for _, m := range assignment.FindAllStringSubmatch(text, -1) {
		found = append(found, secretsOf(m[1], m[2]+m[3]+m[4])...)
	}
	if words := strings.Fields(text); len(words) == 1 && len(text) < 4<<10 {
		isSetting := strings.ContainsAny(strings.TrimRight(words[0], "="), "=:{") // base64 ends in "="
		if !isSetting {
			found = append(found, secretsOf("token", words[0])...)
		}
	}
	return found
}
