// Package shellword writes text as one word of a POSIX shell command.
package shellword

import "strings"

// bare holds the characters that need no quotes.
const bare = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/_.-"

// Quote puts s in single quotes.
func Quote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }

// Word quotes s only if the shell would not read it as it is.
func Word(s string) string {
	if s != "" && strings.Trim(s, bare) == "" {
		return s
	}
	return Quote(s)
}
